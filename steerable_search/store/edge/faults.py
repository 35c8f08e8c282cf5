"""What the disk and the engine can do wrong, as this library's errors."""

import errno
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from json import JSONDecodeError
from pathlib import Path
from typing import NoReturn

from steerable_search.errors import SteerError, StoreError, UsageError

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
