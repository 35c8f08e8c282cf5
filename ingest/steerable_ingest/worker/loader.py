"""Fetch and embed each distinct image once, in threads that overlap."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from steerable_ingest.download import FETCH_THREADS, Downloader
from steerable_ingest.errors import RowError
from steerable_ingest.item import Item, Photo, Taps
from steerable_ingest.originals import Original, photo_key, read_original
from steerable_ingest.worker.ledger import Entry, Ledger, Loaded
from steerable_ingest.worker.writer import BatchWriter

if TYPE_CHECKING:
    from PIL.Image import Image

# How far reading may run ahead of the encoder: enough to keep it busy during a write.
IMAGES_AHEAD = 256
BYTES_AHEAD = 128 * 2**20
ROWS_AHEAD = 5000
LOOKUP_SIZE = 32  # images to gather before asking the sink, unless the encoder would wait


class Encoder(Protocol):
    """Loads its model at the first `embed`, which `workers` threads may call at once."""

    side: int  # images need no more pixels than this on their longer side

    @property
    def batch_size(self) -> int: ...

    @property
    def workers(self) -> int: ...

    def embed(self, images: Sequence["Image"]) -> list[Taps]:
        """Embed upright RGB images of any size."""


class _Image(NamedTuple):
    data: bytes
    stamps: dict[str, str]  # by each name that led to it


class PhotoLoader:
    """Gives new photos to the writer, and then each row that waited for one to `on_loaded`.

    An image's name is its location, or its key if the row holds its bytes. Only fetching and
    embedding happen in other threads.
    """

    def __init__(
        self,
        encoder: Encoder,
        downloader: Downloader,
        ledger: Ledger,
        writer: BatchWriter,
        on_loaded: Callable[[Entry, Loaded], None],
    ) -> None:
        self._encoder, self._downloader, self._ledger = encoder, downloader, ledger
        self._writer, self._on_loaded = writer, on_loaded
        self._waiting: dict[str, list[Entry]] = {}  # by name
        self.waiting_rows = 0
        self._to_fetch: deque[tuple[str, Item | None]] = deque()
        self._fetchers = ThreadPoolExecutor(FETCH_THREADS, "fetch")
        self._fetching: dict[Future[Original], str] = {}  # with the location
        self._images: dict[str, _Image] = {}  # by key, from when they are read until embedded
        self._to_embed: list[str] = []
        # Made when first needed: a run that embeds nothing asks nothing of the encoder.
        self._embedders: ThreadPoolExecutor | None = None
        self._embedding: deque[Future[dict[str, Photo | str]]] = deque()  # oldest first
        self._images_ahead = IMAGES_AHEAD

    @property
    def is_full(self) -> bool:
        backlog = len(self._to_fetch) >= IMAGES_AHEAD or self.waiting_rows >= ROWS_AHEAD
        return backlog or self._room() <= 0

    def request(self, entry: Entry) -> None:
        image = entry.row.image
        name = entry.row.location if image is None else photo_key(image)
        if loaded := self._ledger.images.get(name):
            self._on_loaded(entry, loaded)
            return
        self.waiting_rows += 1
        self._waiting.setdefault(name, []).append(entry)
        if len(self._waiting[name]) > 1:
            return
        if image is None:
            self._to_fetch.append((name, entry.stored))
        else:
            self._take_original(name, Original(name, "", image))

    def advance(self, timeout: float) -> None:
        """Take in the results, waiting at most so long for one, and start what can be started."""
        running: list[Future[Any]] = [*self._fetching, *islice(self._embedding, 1)]
        wait(running, timeout, FIRST_COMPLETED)
        self._take_fetched()
        self._take_embedded()
        self._start_embedding()
        self._start_fetching()

    def close(self) -> None:
        """Drop the work that has not begun, and take in what the encoder finishes."""
        self._fetchers.shutdown(wait=False, cancel_futures=True)
        if self._embedders:
            self._embedders.shutdown(cancel_futures=True)
        self._embedding = deque(future for future in self._embedding if not future.cancelled())
        self._take_embedded()

    def _room(self) -> int:
        """Count the further images that may be held in memory."""
        if sum(len(image.data) for image in self._images.values()) >= BYTES_AHEAD:
            return 0
        return self._images_ahead - len(self._images)

    def _start_fetching(self) -> None:
        idle = FETCH_THREADS - len(self._fetching)
        for _ in range(min(len(self._to_fetch), idle, self._room())):
            location, stored = self._to_fetch.popleft()
            future = self._fetchers.submit(read_original, location, stored, self._downloader)
            self._fetching[future] = location

    def _take_fetched(self) -> None:
        for future in [future for future in self._fetching if future.done()]:
            location = self._fetching.pop(future)
            try:
                self._take_original(location, future.result())
            except RowError as error:
                self._finish(location, Loaded(failure=str(error)))

    def _take_original(self, name: str, original: Original) -> None:
        key, stamp, data = original
        if data is None:
            self._finish(name, Loaded(key, stamp))
        elif loaded := self._ledger.images.get(key):
            self._finish(name, loaded._replace(stamp=stamp))
        elif key in self._images:
            self._images[key].stamps[name] = stamp
        else:
            self._images[key] = _Image(data, {name: stamp})
            self._to_embed.append(key)

    def _start_embedding(self) -> None:
        if not self._to_embed:
            return
        size, workers = self._encoder.batch_size, self._encoder.workers
        if len(self._embedding) >= 2 * workers and len(self._to_embed) < max(LOOKUP_SIZE, size):
            return
        if not self._embedders:
            self._embedders = ThreadPoolExecutor(workers, "embed")
            self._images_ahead = max(IMAGES_AHEAD, 2 * workers * size)
        keys, self._to_embed = self._to_embed, []
        for key in self._writer.sink.known_photos(keys):
            self._finish_image(key)
        unknown = [key for key in keys if key in self._images]
        for start in range(0, len(unknown), size):
            batch = {key: self._images[key].data for key in unknown[start : start + size]}
            future = self._embedders.submit(_embed, batch, self._encoder, self._writer.dry_run)
            self._embedding.append(future)

    def _take_embedded(self) -> None:
        while self._embedding and self._embedding[0].done():
            for key, outcome in self._embedding.popleft().result().items():
                if isinstance(outcome, Photo):
                    self._writer.add_embedded(outcome)
                self._finish_image(key, outcome if isinstance(outcome, str) else "")

    def _finish_image(self, key: str, failure: str = "") -> None:
        self._ledger.images[key] = Loaded(key, failure=failure)
        for name, stamp in self._images.pop(key).stamps.items():
            self._finish(name, Loaded(key, stamp, failure))

    def _finish(self, name: str, loaded: Loaded) -> None:
        self._ledger.images[name] = loaded
        for entry in self._waiting.pop(name):
            self.waiting_rows -= 1
            self._on_loaded(entry, loaded)


def _embed(files: dict[str, bytes], encoder: Encoder, dry_run: bool) -> dict[str, Photo | str]:
    """Return, by key, each image's photo or why it is unusable."""
    from steerable_ingest.images import decode, thumbnail  # an unchanged rerun needs no Pillow

    outcomes: dict[str, Photo | str] = {}
    images = {}
    for key, data in files.items():
        try:
            images[key] = decode(data, encoder.side)
        except RowError as error:
            outcomes[key] = str(error)
    if dry_run or not images:
        return outcomes | {key: Photo(key, {}) for key in images}
    embedded = zip(images, encoder.embed(list(images.values())), strict=True)
    return outcomes | {key: Photo(key, taps, thumbnail(images[key])) for key, taps in embedded}
