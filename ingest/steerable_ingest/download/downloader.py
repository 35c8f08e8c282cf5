"""Download images and feeds."""

import io
import re
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple, Self
from urllib.parse import unquote

from steerable_ingest.download.limits import DownloadLimits
from steerable_ingest.errors import IngestError, RowError

if TYPE_CHECKING:
    from steerable_ingest.download.client import Client

FETCH_THREADS = 32


class Download(NamedTuple):
    data: bytes
    stamp: str  # for the next fetch of this URL; "" if the server offers none


class Downloader:
    """Safe to share among threads. Only hosts in `allow_hosts` may have a private address."""

    def __init__(self, allow_hosts: Sequence[str] = (), limits: DownloadLimits | None = None):
        self._allow_hosts, self._limits = allow_hosts, limits or DownloadLimits()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._cleanup = ExitStack()
        self._client: Client | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """End the downloads under way, and remove the files that `to_file` made."""
        self._closed.set()
        with self._lock:
            self._cleanup.close()

    def fetch(self, url: str, stamp: str = "") -> Download | None:
        """Download an image, or return None if it still matches the stamp. Raises RowError."""
        body, limits = io.BytesIO(), self._limits
        new_stamp = self._open().get(url, body, limits.image_bytes, limits.image_seconds, stamp)
        return None if new_stamp is None else Download(body.getvalue(), new_stamp)

    def to_file(self, url: str) -> Path:
        """Download a whole feed to a temporary file with the URL's file name."""
        folder = self._cleanup.enter_context(TemporaryDirectory(prefix="steer-feed-"))
        path, limits = Path(folder, _file_name(url)), self._limits
        try:
            with path.open("wb") as file:
                self._open().get(url, file, limits.feed_bytes, limits.feed_seconds)
        except (RowError, OSError) as error:
            raise IngestError(f'feed "{without_secrets(url)}": {error}') from None
        return path

    def _open(self) -> "Client":
        # Loading httpx and the TLS certificates would take longer than a small write does.
        from steerable_ingest.download.client import Client

        with self._lock:
            if self._client is None:
                self._client = Client(self._allow_hosts, self._limits, self._closed)
                self._cleanup.enter_context(self._client.transport)
            return self._client


def is_url(text: str) -> bool:
    return text[:8].lower().startswith(("http://", "https://"))


def without_secrets(url: str) -> str:
    """Drop a URL's user name and password, and its query, where tokens and signatures go."""
    # A password typed with a bare "/" or "?" in it still ends at the last "@".
    url = re.sub(r"://([^/?#@:]*:(?!\d+/).*|[^/?#]*)@", "://", url, count=1, flags=re.DOTALL)
    return re.sub(r"[?#].*", "?...", url, flags=re.DOTALL)


def _file_name(url: str) -> str:
    name = unquote(without_secrets(url).partition("?")[0].rpartition("/")[2])
    return re.sub(r"[^\w. -]", "_", name)[-60:].strip(". ") or "feed"
