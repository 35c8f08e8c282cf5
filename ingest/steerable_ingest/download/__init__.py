"""Downloads of images and feeds, from public addresses only, and limited in size and time."""

import io
import re
import threading
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Self

from steerable_ingest.errors import IngestError, RowError

if TYPE_CHECKING:
    from steerable_ingest.download.client import Client

FETCH_THREADS = 32
# The seconds are for one whole attempt, redirects included.
IMAGE_BYTES, IMAGE_SECONDS = 50 * 2**20, 60
FEED_BYTES, FEED_SECONDS = 4 * 2**30, 3600


class Downloader:
    """Safe to share among threads. Only hosts in `allow_hosts` may have a private address."""

    def __init__(self, allow_hosts: Sequence[str] = ()) -> None:
        self._allow_hosts = allow_hosts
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

    def fetch(self, url: str, stamp: str = "") -> tuple[bytes | None, str]:
        """Return an image, or None if `stamp` still holds, and its stamp. Raises RowError."""
        body = io.BytesIO()
        new_stamp = self._open().get(url, body, IMAGE_BYTES, IMAGE_SECONDS, stamp)
        return (None, stamp) if new_stamp is None else (body.getvalue(), new_stamp)

    def to_file(self, url: str) -> Path:
        """Download a whole feed to a temporary file."""
        path = Path(self._cleanup.enter_context(TemporaryDirectory(prefix="steer-")), "download")
        try:
            with path.open("wb") as file:
                self._open().get(url, file, FEED_BYTES, FEED_SECONDS)
        except (RowError, OSError) as error:
            raise IngestError(f'feed "{without_secrets(url)}": {error}') from None
        return path

    def _open(self) -> "Client":
        # Loading httpx and the TLS certificates would take longer than a small write does.
        from steerable_ingest.download.client import Client

        with self._lock:
            if self._client is None:
                self._client = Client(self._allow_hosts, self._closed)
                self._cleanup.enter_context(self._client.transport)
            return self._client


def is_url(text: str) -> bool:
    return text[:8].lower().startswith(("http://", "https://"))


def without_secrets(url: str) -> str:
    """Drop a URL's user name and password, and its query, where tokens and signatures go."""
    # A password typed with a bare "/" or "?" in it still ends at the last "@".
    url = re.sub(r"://([^/?#@:]*:(?!\d+/).*|[^/?#]*)@", "://", url, count=1, flags=re.DOTALL)
    return re.sub(r"[?#].*", "?...", url, flags=re.DOTALL)
