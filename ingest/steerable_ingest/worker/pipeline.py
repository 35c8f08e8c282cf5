"""Bring a sink up to date with a feed: admit, look up, load, merge, and at the end prune."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from typing import TypeVar

from steerable_ingest.download import Downloader, is_url, without_secrets
from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_ingest.errors import IngestError, RowError
from steerable_ingest.feeds.reader import Feed
from steerable_ingest.feeds.row import Row
from steerable_ingest.item import Item
from steerable_ingest.job import IngestOptions, IngestSummary, Rejection
from steerable_ingest.originals import is_unchanged_file
from steerable_ingest.vectors import photo_of_vector
from steerable_ingest.worker.ledger import Entry, Ledger
from steerable_ingest.worker.loader import Loaded, PhotoLoader
from steerable_ingest.worker.writer import BatchWriter, Sink

# Rows are looked up in the sink a chunk at a time. A chunk ends at the first of these.
CHUNK_ROWS = 500
CHUNK_BYTES = 32 * 2**20
CHUNK_SECONDS = 0.5
POLL_SECONDS = 0.1

T = TypeVar("T", bound=Row | Rejection | Entry)


class Worker:
    """One run over one feed. With no encoder, the rows bring their own vectors.

    The callbacks run in the calling thread. However the run ends, what is done is written;
    `stop` and KeyboardInterrupt end it with `stopped` set.
    """

    def __init__(
        self,
        feed: Feed,
        sink: Sink,
        encoder: ImageEncoder | None,
        options: IngestOptions,
        downloader: Downloader,
        on_progress: Callable[[IngestSummary], None] | None = None,
        on_rejection: Callable[[Rejection], None] | None = None,
        stop: threading.Event | None = None,
        on_item: Callable[[Item], None] = lambda item: None,  # changed or not
    ) -> None:
        self._feed, self._sink, self._options = feed, sink, options
        self._on_progress, self._on_rejection, self._stop = on_progress, on_rejection, stop
        self._on_item = on_item
        self._summary = IngestSummary(feed.format, feed.size, dry_run=options.dry_run)
        self._ledger = Ledger()
        self._writer = BatchWriter(sink, self._summary)
        self._loader = encoder and PhotoLoader(encoder, downloader, self._writer, self._merge)
        self._dimension = options.dimension
        self._rows_read = 0
        self._doubt = ""  # why an item that the feed did not name may still be in the shop
        self._started = time.monotonic()

    def run(self) -> IngestSummary:
        with closing(self._ledger):
            try:
                self._merge_feed()
                if cause := self._feed.cut_short:
                    self._summary.notes.append(f"The feed seems cut short: {cause}")
                    self._doubt = f"the feed seems cut short ({cause})"
                if self._options.prune:
                    self._writer.prune(self._options, self._ledger.is_named, self._doubt)
            except KeyboardInterrupt:
                self._summary.stopped = True
            finally:
                self._report()
        return self._summary

    def _merge_feed(self) -> None:
        with ExitStack() as ending:
            ending.callback(self._writer.write)
            if self._loader:
                ending.callback(self._loader.close)
            for rows in _chunks(self._feed):
                self._load(self._look_up(self._admit(rows), may_defer=True))
            self._drain()
            # Rows that complete one another come last, on top of what the first pass wrote.
            for entries in _chunks(self._ledger.deferred_entries()):
                self._load(self._look_up(entries, may_defer=False))
            self._drain()

    def _admit(self, rows: list[Row | Rejection]) -> Iterator[Entry]:
        """Yield the first row of each id, and report the rejected and the contradicting ones.

        Every shard notes every row, so that all agree on duplicates and on what has left.
        """
        self._rows_read += len(rows)
        for row in rows:
            if isinstance(row, Row):
                try:
                    if entry := self._ledger.admit(row):
                        yield entry
                    continue
                except RowError as error:
                    row = row.with_availability(None).rejection(str(error))
            self._ledger.rejected[row.id] = True
            if row.garbled and not self._doubt:
                self._doubt = f"a row that may name one cannot be read ({row.place})"
            if self._options.in_shard(row.id or row.place):
                self._reject(row)

    def _look_up(self, entries: Iterable[Entry], may_defer: bool) -> Iterator[Entry]:
        """Yield the entries of this shard, each with its stored item."""
        # A row of fields alone goes to its stored item's shard, which takes a lookup to know.
        entries = [e for e in entries if not self._brings_photo(e.row) or self._in_shard(e.row)]
        items = self._sink.get([entry.row.id for entry in entries]) if entries else {}
        for entry in entries:
            entry.stored = stored = items.get(entry.row.id)
            if not self._brings_photo(entry.row):
                if stored is None and may_defer:  # a later row may bring the photo
                    self._ledger.defer(entry)
                    continue
                if stored is None and self._writer.has_added(entry):
                    continue  # in a dry run, which does not store what it adds
                if not self._in_shard(entry.row, stored.group if stored else ""):
                    continue
            entry.row = entry.row.with_availability(stored)
            yield entry

    def _load(self, entries: Iterable[Entry]) -> None:
        """Find each entry's photo and merge it: at once, or when the loader has the photo."""
        source = self._options.source
        for entry in entries:
            if source and entry.stored and entry.stored.source not in ("", source):
                cause = f'id "{entry.row.id}" belongs to the source "{entry.stored.source}"'
                cause += "; use another id, or delete that item first"
                self._reject(entry.row.rejection(cause))
            elif self._loader:
                self._load_image(entry, self._loader)
            else:
                self._load_vector(entry)
        self._advance(timeout=0)
        while self._loader and self._loader.is_full:
            self._advance(POLL_SECONDS)

    def _load_image(self, entry: Entry, loader: PhotoLoader) -> None:
        row, stored = entry.row, entry.stored
        if row.vector is not None:
            raise IngestError(
                f"{row.place} has a vector, but this catalog embeds its own images. "
                "Ingest vectors into a new catalog (--catalog NAME), or leave them out of the feed."
            )
        if row.image is not None:
            loader.request(entry)
        elif not row.location and stored and "image" not in row.fields:
            self._merge(entry, None)
        elif not row.location:
            self._merge(entry, Loaded(failure="no image is given; name a file or a URL"))
        elif not is_url(row.location) and not self._options.may_read(row.location):
            self._reject(row.rejection("local files are not accepted here; give the image's URL"))
        elif stored and stored.location == row.location and is_unchanged_file(stored):
            self._merge(entry, None)
        else:
            loader.request(entry)

    def _load_vector(self, entry: Entry) -> None:
        vector, stored = entry.row.vector, entry.stored
        if vector is None:
            cause = "no vector is given, and this catalog has no encoder to embed an image"
            self._merge(entry, None if stored else Loaded(failure=cause))
            return
        try:
            photo = photo_of_vector(vector, self._dimension)
        except RowError as error:
            self._merge(entry, Loaded(failure=str(error)))
            return
        self._dimension = len(vector)
        if not stored or stored.photo != photo.key:
            self._writer.add_photo(photo, embedded=False)
        self._merge(entry, Loaded(photo.key))

    def _merge(self, entry: Entry, loaded: Loaded | None) -> None:
        """Lay the row over its stored item. With nothing loaded, the item keeps its photo."""
        row, stored = entry.row, entry.stored
        cells = row.fields
        location = row.location if self._loader and row.image is None else ""
        if loaded and loaded.failure:
            shown = without_secrets(location) if is_url(location) else location
            cause = f'image "{shown}": {loaded.failure}' if shown else loaded.failure
            cause += " (the item keeps its earlier photo)" if stored else ""
            self._reject(row.rejection(cause))
            # A stored item still takes the other fields, and `image` goes on naming its photo.
            cells = {name: value for name, value in cells.items() if name != "image"}
        if loaded and not loaded.failure:
            photo, stamp = loaded.key, loaded.stamp
        elif stored:
            photo, location, stamp = stored.photo, stored.location, stored.stamp
        else:
            return
        cells = stored.fields | cells if stored else cells
        fields = {name: value for name, value in cells.items() if value is not None}
        if row.stands_alone:  # a stored group stays: the file may lack the product's other rows
            fields.setdefault("group", row.id)
        source = self._options.source or (stored.source if stored else "")
        item = Item(row.id, fields, photo, source, location, stamp)
        self._writer.add(entry, item)
        self._on_item(item)

    def _advance(self, timeout: float) -> None:
        if self._stop and self._stop.is_set():
            raise KeyboardInterrupt  # which `run` catches: a stop ends it just as Ctrl-C does
        if self._loader:
            self._loader.advance(timeout)
        self._writer.write_if_due()
        self._report()

    def _drain(self) -> None:
        while self._loader and self._loader.waiting_rows:
            self._advance(POLL_SECONDS)
        self._writer.write()
        self._advance(timeout=0)

    def _brings_photo(self, row: Row) -> bool:
        return row.vector is not None or (self._loader is not None and row.has_image)

    def _in_shard(self, row: Row, stored_group: str = "") -> bool:
        return self._options.in_shard(str(row.fields.get("group", stored_group) or row.id))

    def _reject(self, rejection: Rejection) -> None:
        self._summary.count_rejected(rejection)
        if self._on_rejection:
            self._on_rejection(rejection)

    def _report(self) -> None:
        summary, waiting = self._summary, self._loader.waiting_rows if self._loader else 0
        summary.rows = self._rows_read - waiting - self._ledger.deferred_rows
        summary.unused_photos = self._feed.unused_photos
        summary.seconds = time.monotonic() - self._started
        self._writer.update_summary()
        if self._on_progress:
            self._on_progress(summary)


def _chunks(records: Iterable[T]) -> Iterator[list[T]]:
    chunk: list[T] = []
    size, due = 0, time.monotonic() + CHUNK_SECONDS
    for record in records:
        chunk.append(record)
        row = record.row if isinstance(record, Entry) else record
        if isinstance(row, Row) and row.image:
            size += len(row.image)
        if len(chunk) == CHUNK_ROWS or size >= CHUNK_BYTES or time.monotonic() >= due:
            yield chunk
            chunk, size, due = [], 0, time.monotonic() + CHUNK_SECONDS
    if chunk:
        yield chunk
