"""Read an image's bytes from a path or a URL, unless they are known not to have changed."""

import hashlib
import os
import stat
from pathlib import Path
from typing import NamedTuple

from steerable_ingest.download import IMAGE_BYTES, Downloader, is_url
from steerable_ingest.errors import RowError, too_large
from steerable_ingest.item import Item


class Original(NamedTuple):
    key: str
    stamp: str
    data: bytes | None  # None: it is the photo that the stored item already has


def photo_key(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def is_unchanged_file(item: Item) -> bool:
    try:
        return not is_url(item.location) and _stamp(os.stat(item.location)) == item.stamp
    except (OSError, ValueError):
        return False


def read_original(location: str, stored: Item | None, downloader: Downloader) -> Original:
    """Raises RowError."""
    if not is_url(location):
        data, stamp = read_file(Path(location))
        return Original(photo_key(data), stamp, data)
    stamp = stored.stamp if stored and stored.location == location else ""
    body, stamp = downloader.fetch(location, stamp)
    key = stored.photo if stored and body is None else photo_key(body or b"")
    return Original(key, stamp, body)


def read_file(path: Path) -> tuple[bytes, str]:
    try:
        # Stamped before it is read, so that a file which changes meanwhile is read again.
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise RowError("it is not a file")
        if status.st_size > IMAGE_BYTES:
            raise RowError(too_large(IMAGE_BYTES))
        return path.read_bytes(), _stamp(status)
    except FileNotFoundError:
        raise RowError(
            "not found; correct the path (for a feed, --images names the folder)"
        ) from None
    except OSError as error:
        raise RowError(f"cannot be read ({error.strerror})") from None
    except ValueError:
        raise RowError("it is not a valid path") from None


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"
