"""Write a result's file whole, or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from steerable_search.cli.faults import Fault


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield the file to write. If that fails, what `path` held before is kept."""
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
        draft.replace(target)
    except OSError as error:
        raise Fault(f"cannot write {path}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)
