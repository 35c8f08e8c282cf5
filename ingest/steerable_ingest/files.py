"""Write a file whole, or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft that then takes the file's place. A failure or a crash keeps the old file."""
    target = path.resolve()
    if path.exists() and not (path.is_file() and os.access(target.parent, os.W_OK)):
        yield path  # such as /dev/stdout, which cannot be replaced
        return
    draft = target.with_name(f".steer-{os.urandom(6).hex()}{path.suffix}")
    try:
        if path.exists():
            draft.touch()
            shutil.copymode(path, draft)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
