"""What the disk and the engine can do wrong, as this library's errors."""

import errno
import mmap
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path
from typing import NoReturn

from steerable_search.errors import SteerError, StoreError, UsageError, damaged

MB = 2**20
_WRONG_REQUEST = ("Vector dimension error", "Not existing vector name", "Wrong input")


def reraise(error: BaseException, folder: Path) -> NoReturn:
    """Raise what came from using `folder` as one of this library's errors."""
    # Edge raises Exception itself, or panics with a class that cannot be imported.
    engine = type(error) is Exception or type(error).__name__ == "PanicException"
    # Any other kind is a fault of this program, and says nothing about the store.
    if not (engine or isinstance(error, OSError | TypeError | ValueError)):
        raise error
    raise _explain(error, folder) from error


def _explain(error: BaseException, folder: Path) -> SteerError:
    cause = str(error).strip().split("\n")[0][:300]

    def is_os_error(*codes: int) -> bool:
        return any(f"[Errno {code}]" in cause or f"(os error {code})" in cause for code in codes)

    unparsable = isinstance(error, JSONDecodeError | UnicodeDecodeError)  # a file of the store
    wrong = isinstance(error, TypeError | ValueError) and not unparsable
    if wrong or cause.startswith(_WRONG_REQUEST):
        return UsageError(f"The store refused the request: {cause}")
    if is_os_error(errno.ENOSPC, errno.EDQUOT):
        return StoreError(f"The disk that holds {folder} is full. Free some space and try again.")
    if is_os_error(errno.EACCES, errno.EPERM, errno.EROFS):
        return StoreError(
            f"{folder} is read-only, and an embedded store is written to even by a search. "
            "Allow writing there, or copy the store to a folder of your own."
        )
    if is_os_error(errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EFBIG):
        return StoreError(f"Cannot use {folder}: {cause}. Raise the limit (see ulimit).")
    if is_os_error(errno.ENOTDIR, errno.ENAMETOOLONG, errno.ELOOP):
        return StoreError(f"Cannot use {folder}: {cause}. Check the path.")
    return damaged(folder, cause)


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        reraise(error, folder)


def require_space(folder: Path, needed: int = 64 * MB) -> None:
    """Refuse in good time: Edge maps sparse files, so on a full disk a write kills the process."""
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise StoreError(
            f"The disk that holds {folder} is full ({free // MB} MB free, {needed // MB} MB "
            "needed). Free some space and try again."
        )


def require_space_to_load(shard: Path) -> None:
    """Edge reads all of each payload index. On a tmpfs, that fills the holes of its files."""
    needed = MB
    if shutil.disk_usage(shard).free < 4096 * MB and _reading_fills_holes(shard):
        stats = [path.stat() for path in shard.glob("segments/*/payload_index/**/*")]
        needed += sum(max(0, stat.st_size - stat.st_blocks * 512) for stat in stats)
    require_space(shard, needed)


def _reading_fills_holes(folder: Path) -> bool:
    if sys.platform != "linux":
        return False
    from tempfile import TemporaryFile

    require_space(folder, MB)
    with TemporaryFile(dir=folder) as file:
        file.truncate(mmap.PAGESIZE)
        with mmap.mmap(file.fileno(), 0) as hole:
            hole.read(1)
        return os.fstat(file.fileno()).st_blocks > 0
