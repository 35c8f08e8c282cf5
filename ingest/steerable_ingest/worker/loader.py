"""Fetch and embed each distinct image once, in threads that overlap."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from steerable_ingest.download import FETCH_THREADS, Downloader
from steerable_ingest.errors import RowError
from steerable_ingest.feeds.row import Row
from steerable_ingest.item import Item, Photo
from steerable_ingest.originals import Original, photo_key, read_original
from steerable_ingest.worker.ledger import Ledger, Loaded
from steerable_ingest.worker.protocols import Encoder, Sink

# How far reading may run ahead of the encoder: enough to keep it busy during a write.
IMAGES_AHEAD = 256
BYTES_AHEAD = 128 * 2**20
ROWS_AHEAD = 5000
LOOKUP_SIZE = 32  # keys to gather before asking the sink, unless the encoder would wait

Waiter = Callable[[Loaded], None]
Chunk = list[tuple[str, bytes]]  # keys and image files


class PhotoLoader:
    """Used from one thread, in which it also calls back: the others only fetch and embed."""

    def __init__(
        self,
        sink: Sink,
        encoder: Encoder,
        downloader: Downloader,
        ledger: Ledger,
        on_photo: Callable[[Photo], None],
        dry_run: bool,
    ) -> None:
        self._sink, self._encoder, self._downloader = sink, encoder, downloader
        self._ledger, self._on_photo, self._dry_run = ledger, on_photo, dry_run
        self._fetchers = ThreadPoolExecutor(FETCH_THREADS, "fetch")
        # Made when first needed: a run that embeds nothing asks nothing of the encoder.
        self._embedders: ThreadPoolExecutor | None = None
        self._results: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._waiters: dict[str, list[Waiter]] = {}  # by location or key
        self._to_fetch: deque[tuple[str, Item | None]] = deque()
        self._to_embed: Chunk = []
        self._images_ahead = IMAGES_AHEAD
        self._fetching = self._chunks = self._held_images = self._held_bytes = 0
        self.waiting_rows = 0

    @property
    def full(self) -> bool:
        return (
            len(self._to_fetch) >= IMAGES_AHEAD
            or self._held_bytes >= BYTES_AHEAD
            or self.waiting_rows >= ROWS_AHEAD
        )

    def request(self, row: Row, stored: Item | None, then: Waiter) -> None:
        """Call `then` once the row's photo is stored, has gone to `on_photo`, or has failed."""

        def waiter(loaded: Loaded) -> None:
            self.waiting_rows -= 1
            then(loaded)

        self.waiting_rows += 1
        if row.image is not None:
            self._request_photo(photo_key(row.image), row.image, waiter)
        elif self._is_first_to_wait(row.location, waiter):
            self._to_fetch.append((row.location, stored))

    def advance(self, timeout: float) -> None:
        """Start what can be started, and take in the results, waiting at most so long for one."""
        self._start_work()
        with suppress(Empty):
            self._results.get(timeout=timeout)()
        self._take_results()
        self._start_work()

    def close(self) -> None:
        """Drop the work that has not begun, and take in what the encoder finishes."""
        self._fetchers.shutdown(wait=False, cancel_futures=True)
        if self._embedders:
            self._embedders.shutdown(cancel_futures=True)
        self._take_results()

    def _take_results(self) -> None:
        for _ in range(self._results.qsize()):
            self._results.get()()

    def _is_first_to_wait(self, name: str, waiter: Waiter) -> bool:
        if loaded := self._ledger.recall(name):
            waiter(loaded)
            return False
        self._waiters.setdefault(name, []).append(waiter)
        return len(self._waiters[name]) == 1

    def _finish(self, name: str, loaded: Loaded) -> None:
        self._ledger.remember(name, loaded)
        for waiter in self._waiters.pop(name):
            waiter(loaded)

    def _request_photo(self, key: str, data: bytes, waiter: Waiter) -> None:
        if self._is_first_to_wait(key, waiter):
            self._to_embed.append((key, data))
            self._held_images += 1
            self._held_bytes += len(data)

    def _finish_photo(self, key: str, data: bytes, failure: str = "") -> None:
        self._held_images -= 1
        self._held_bytes -= len(data)
        self._finish(key, Loaded(key, failure=failure))

    def _start_work(self) -> None:
        if self._to_embed and (
            len(self._to_embed) >= max(LOOKUP_SIZE, self._encoder.batch_size)
            or self._chunks < 2 * self._encoder.workers
        ):
            self._start_embedding()
        while (
            self._to_fetch
            and self._fetching < FETCH_THREADS
            and self._held_images < self._images_ahead
            and self._held_bytes < BYTES_AHEAD
        ):
            location, stored = self._to_fetch.popleft()
            self._fetching += 1
            future = self._fetchers.submit(read_original, location, stored, self._downloader)
            future.add_done_callback(partial(self._hand_over, self._fetched, location))

    def _start_embedding(self) -> None:
        images, self._to_embed = dict(self._to_embed), []
        for key in self._sink.known_photos(list(images)):
            self._finish_photo(key, images.pop(key))
        unknown, size = list(images.items()), self._encoder.batch_size
        if not self._embedders:
            self._embedders = ThreadPoolExecutor(self._encoder.workers, "embed")
            self._images_ahead = max(IMAGES_AHEAD, 2 * self._encoder.workers * size)
        for start in range(0, len(unknown), size):
            chunk = unknown[start : start + size]
            self._chunks += 1
            future = self._embedders.submit(_embed, chunk, self._encoder, self._dry_run)
            future.add_done_callback(partial(self._hand_over, self._embedded, chunk))

    def _hand_over(self, take: Callable[..., None], subject: object, future: Future[Any]) -> None:
        if not future.cancelled():
            self._results.put(partial(take, subject, future))

    def _fetched(self, location: str, future: Future[Original]) -> None:
        self._fetching -= 1
        try:
            key, stamp, data = future.result()
        except RowError as error:
            self._finish(location, Loaded(failure=str(error)))
            return
        if data is None:
            self._finish(location, Loaded(key, stamp))
        else:
            self._request_photo(
                key, data, lambda photo: self._finish(location, Loaded(key, stamp, photo.failure))
            )

    def _embedded(self, chunk: Chunk, future: Future[tuple[list[Photo], dict[str, str]]]) -> None:
        self._chunks -= 1
        photos, failures = future.result()
        for photo in photos:
            self._on_photo(photo)
        for key, data in chunk:
            self._finish_photo(key, data, failures.get(key, ""))


def _embed(chunk: Chunk, encoder: Encoder, dry_run: bool) -> tuple[list[Photo], dict[str, str]]:
    """Return the photos and, by key, why the other images are unusable."""
    from steerable_ingest.images import decode, thumbnail

    images, failures = {}, {}
    for key, data in chunk:
        try:
            images[key] = decode(data, encoder.side)
        except RowError as error:
            failures[key] = str(error)
    if dry_run or not images:
        return [Photo(key, {}) for key in images], failures
    embedded = zip(images, encoder.embed(list(images.values())), strict=True)
    return [Photo(key, taps, thumbnail(images[key])) for key, taps in embedded], failures
