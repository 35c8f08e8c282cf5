"""Download images and feeds. No HTTP library is imported until the first download."""

from __future__ import annotations

import io
import re
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple, Self
from urllib.parse import unquote

from steerable_ingest.errors import IngestError, RowError

if TYPE_CHECKING:
    from steerable_ingest.download.client import Transfers

FETCH_THREADS = 32
MAX_IMAGE_BYTES = 50 * 2**20

Resolver = Callable[[str], list[str]]  # a host's name to its addresses


@dataclass(frozen=True)
class DownloadLimits:
    per_host: int = 16  # requests at once
    timeout: float = 15  # seconds to connect, and of silence after that
    image_seconds: float = 60  # for one whole attempt, redirects included
    image_bytes: int = MAX_IMAGE_BYTES
    feed_seconds: float = 3600
    feed_bytes: int = 4 * 2**30
    redirects: int = 10
    attempts: int = 4
    backoff: float = 0.5  # seconds before the second attempt; doubles with each
    longest_wait: float = 120  # for a Retry-After; a host that asks for more is left alone
    failures_per_host: int = 20  # URLs in a row, after which the host gets no retries
    down_seconds: float = 60  # for which its URLs then fail at once, if it does not answer


class Download(NamedTuple):
    data: bytes
    stamp: str  # for the next fetch of this URL; "" if the server offers none


def system_resolver(host: str) -> list[str]:
    return [str(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


class Downloader:
    """Safe to share among threads. Only hosts in `allow_hosts` may have a private address."""

    def __init__(
        self,
        allow_hosts: Iterable[str] = (),
        limits: DownloadLimits | None = None,
        resolve: Resolver = system_resolver,
    ) -> None:
        self._allow_hosts = [allow_hosts] if isinstance(allow_hosts, str) else list(allow_hosts)
        self._limits, self._resolve = limits or DownloadLimits(), resolve
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self._cleanup = ExitStack()
        self._transfers: Transfers | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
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

    def _open(self) -> Transfers:
        with self._lock:
            if self._transfers is None:
                from steerable_ingest.download.client import Transfers

                self._transfers = Transfers(
                    self._allow_hosts, self._resolve, self._limits, self._closed
                )
                self._cleanup.callback(self._transfers.close)
            return self._transfers


def is_url(text: str) -> bool:
    return text[:8].lower().startswith(("http://", "https://"))


def without_secrets(url: str) -> str:
    """Drop a URL's user name and password, and its query, where tokens and signatures go."""
    # A password typed with a bare "/" or "?" in it still ends at the last "@".
    url = re.sub(r"://([^/?#@:]*:(?!\d+/).*|[^/?#]*)@", "://", url, count=1, flags=re.DOTALL)
    return re.sub(r"[?#].*", "?...", url, flags=re.DOTALL)


def too_large(limit: int) -> str:
    return f"it is larger than the limit of {limit / 2**20:,g} MB"


def _file_name(url: str) -> str:
    name = unquote(without_secrets(url).partition("?")[0].rpartition("/")[2])
    return re.sub(r"[^\w. -]", "_", name)[-60:].strip(". ") or "feed"
