"""What the disk and the engine can do wrong, as this library's errors."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from steerable_search.errors import SteerError, StoreError, UsageError

MB = 2**20
_WRONG_REQUEST = ("Vector dimension error", "Not existing vector name", "Wrong input")


def reraise(error: BaseException, folder: Path) -> NoReturn:
    """Raise what came from using `folder` as one of this library's errors."""
    # A Rust panic is a BaseException of a class that cannot be imported.
    panic = type(error).__name__ == "PanicException"
    if isinstance(error, SteerError) or not (panic or isinstance(error, Exception)):
        raise error
    raise _explain(error, folder) from error


def _explain(error: BaseException, folder: Path) -> SteerError:
    cause = str(error).strip().split("\n")[0][:300]

    def is_os_error(*codes: int) -> bool:
        return any(f"[Errno {code}]" in cause or f"(os error {code})" in cause for code in codes)

    if type(error) in (TypeError, ValueError) or cause.startswith(_WRONG_REQUEST):
        return UsageError(f"The store refused the request: {cause}")
    if is_os_error(errno.ENOSPC, errno.EDQUOT):
        return StoreError(f"The disk that holds {folder} is full. Free some space and try again.")
    if is_os_error(errno.EACCES, errno.EPERM, errno.EROFS):
        return StoreError(
            f"{folder} is read-only, and an embedded store is written to even by a search. "
            "Allow writing there, or copy the store to a folder of your own."
        )
    if is_os_error(errno.EMFILE, errno.ENFILE, errno.ENOMEM):
        return StoreError(f"Cannot use {folder}: {cause}. Raise the limit (see ulimit).")
    return StoreError(
        f"{folder} is damaged or cannot be read ({cause}). "
        "Restore the store from a backup, or run steer ingest with a new --store."
    )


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


def closed(location: str) -> StoreError:
    return StoreError(f"The store {location} was closed. Open it again.")
