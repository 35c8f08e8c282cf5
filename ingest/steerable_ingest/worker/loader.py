"""Fetch and embed each distinct image once, in threads that overlap."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any, NamedTuple

from steerable_ingest.disk_dict import DiskDict
from steerable_ingest.download import FETCH_THREADS, Downloader
from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_ingest.errors import RowError
from steerable_ingest.images import decode, thumbnail
from steerable_ingest.item import Photo
from steerable_ingest.originals import Original, photo_key, read_original
from steerable_ingest.worker.ledger import Entry
from steerable_ingest.worker.writer import BatchWriter

# How far reading may run ahead of the encoder: enough to keep it busy during a write.
IMAGES_AHEAD = 256
BYTES_AHEAD = 128 * 2**20
ROWS_AHEAD = 5000
LOOKUP_SIZE = 32  # images to gather before asking the sink, unless the encoder would wait


class Loaded(NamedTuple):
    """What came of reading an image or a vector: a photo's key, or a failure."""

    key: str = ""
    stamp: str = ""
    failure: str = ""


class PhotoLoader:
    """Gives new photos to the writer, and then each row that waited for one to `on_loaded`.

    A row waits first for its location to be read, and then for that content to be embedded.
    Only reading and embedding happen in other threads.
    """

    def __init__(
        self,
        encoder: ImageEncoder,
        downloader: Downloader,
        writer: BatchWriter,
        on_loaded: Callable[[Entry, Loaded], None],
    ) -> None:
        self._encoder, self._downloader = encoder, downloader
        self._writer, self._on_loaded = writer, on_loaded
        self.waiting_rows = 0
        self._done: DiskDict[Loaded] = DiskDict()  # the locations read, and the keys embedded
        self._unread: dict[str, list[Entry]] = {}  # by location
        self._to_fetch: deque[Entry] = deque()
        self._fetchers = ThreadPoolExecutor(FETCH_THREADS, "fetch")
        self._fetching: dict[Future[Original], str] = {}  # with the location
        self._unembedded: dict[str, tuple[bytes, list[tuple[Entry, Loaded]]]] = {}  # by key
        self._to_embed: list[str] = []
        self._embedders = ThreadPoolExecutor(encoder.workers, "embed")
        self._embedding: deque[Future[dict[str, Photo | str]]] = deque()  # oldest first

    @property
    def is_full(self) -> bool:
        backlog = len(self._to_fetch) >= IMAGES_AHEAD or self.waiting_rows >= ROWS_AHEAD
        return backlog or not self._has_room()

    def request(self, entry: Entry) -> None:
        self.waiting_rows += 1
        image, location = entry.row.image, entry.row.location
        if image is not None:
            self._take_read(entry, Loaded(photo_key(image)), image)
        elif loaded := self._done.get(location):
            self._take_read(entry, loaded, None)
        elif location in self._unread:
            self._unread[location].append(entry)
        else:
            self._unread[location] = [entry]
            self._to_fetch.append(entry)

    def advance(self, timeout: float) -> None:
        """Take in the results, waiting at most so long for one, and start what can be started."""
        running: list[Future[Any]] = [*self._fetching, *islice(self._embedding, 1)]
        for future in wait(running, timeout, FIRST_COMPLETED).done & self._fetching.keys():
            self._take_fetched(self._fetching.pop(future), future)
        self._take_embedded()
        if self._to_embed:
            self._start_embedding()
        room = FETCH_THREADS - len(self._fetching) if self._has_room() else 0
        for _ in range(min(len(self._to_fetch), room)):
            entry = self._to_fetch.popleft()
            job = entry.row.location, entry.stored, self._downloader
            self._fetching[self._fetchers.submit(read_original, *job)] = entry.row.location

    def close(self) -> None:
        """Drop the work that has not begun, and take in what the encoder finishes."""
        self._fetchers.shutdown(wait=False, cancel_futures=True)
        self._embedders.shutdown(cancel_futures=True)
        self._embedding = deque(future for future in self._embedding if not future.cancelled())
        self._take_embedded()
        self._done.close()

    def _has_room(self) -> bool:
        """Whether more images may be held in memory."""
        sizes, encoder = [len(data) for data, _ in self._unembedded.values()], self._encoder
        few = len(sizes) < IMAGES_AHEAD or len(sizes) < 2 * encoder.workers * encoder.batch_size
        return few and sum(sizes) < BYTES_AHEAD

    def _take_fetched(self, location: str, future: Future[Original]) -> None:
        try:
            key, stamp, data = future.result()
            loaded = Loaded(key, stamp)
        except RowError as error:
            loaded, data = Loaded(failure=str(error)), None
        self._done[location] = loaded
        for entry in self._unread.pop(location):
            self._take_read(entry, loaded, data)

    def _take_read(self, entry: Entry, loaded: Loaded, data: bytes | None) -> None:
        """Without `data`, the image failed, is stored, or was read earlier in this run."""
        done = self._done.get(loaded.key)
        if loaded.key in self._unembedded:
            self._unembedded[loaded.key][1].append((entry, loaded))
        elif data is not None and not done:
            self._unembedded[loaded.key] = data, [(entry, loaded)]
            self._to_embed.append(loaded.key)
        else:
            self.waiting_rows -= 1
            self._on_loaded(entry, loaded._replace(failure=done.failure) if done else loaded)

    def _start_embedding(self) -> None:
        size, workers = self._encoder.batch_size, self._encoder.workers
        if len(self._embedding) >= 2 * workers and len(self._to_embed) < max(LOOKUP_SIZE, size):
            return
        keys, self._to_embed = self._to_embed, []
        for key in self._writer.sink.known_photos(keys):
            self._finish(key)
        unknown = [key for key in keys if key in self._unembedded]
        for start in range(0, len(unknown), size):
            batch = {key: self._unembedded[key][0] for key in unknown[start : start + size]}
            future = self._embedders.submit(_embed, batch, self._encoder, self._writer.dry_run)
            self._embedding.append(future)

    def _take_embedded(self) -> None:
        while self._embedding and self._embedding[0].done():
            for key, outcome in self._embedding.popleft().result().items():
                if isinstance(outcome, Photo):
                    self._writer.add_photo(outcome, embedded=True)
                self._finish(key, outcome if isinstance(outcome, str) else "")

    def _finish(self, key: str, failure: str = "") -> None:
        self._done[key] = Loaded(key, failure=failure)
        for entry, loaded in self._unembedded.pop(key)[1]:
            self._take_read(entry, loaded, None)


def _embed(files: dict[str, bytes], encoder: ImageEncoder, dry_run: bool) -> dict[str, Photo | str]:
    """Return, by key, each image's photo or why it is unusable."""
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
