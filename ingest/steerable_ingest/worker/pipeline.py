"""Bring a sink up to date with a feed."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import TypeVar

from steerable_ingest.download import Downloader
from steerable_ingest.feeds.row import Feed, Rejection, Row
from steerable_ingest.job import IngestOptions, IngestSummary
from steerable_ingest.worker.ledger import Entry, Ledger
from steerable_ingest.worker.loader import PhotoLoader
from steerable_ingest.worker.merger import Merger
from steerable_ingest.worker.protocols import Encoder, Sink
from steerable_ingest.worker.prune import prune
from steerable_ingest.worker.writer import BatchWriter

# Rows are looked up in the sink a chunk at a time. A chunk ends at the first of these.
CHUNK_ROWS = 500
CHUNK_BYTES = 32 * 2**20
CHUNK_SECONDS = 0.5
POLL_SECONDS = 0.1

T = TypeVar("T", bound=Row | Rejection | Entry)


def ingest(
    feed: Feed,
    sink: Sink,
    encoder: Encoder | None,
    options: IngestOptions,
    downloader: Downloader,
    *,
    on_progress: Callable[[IngestSummary], None] | None = None,
    on_rejection: Callable[[Rejection], None] | None = None,
    stop: threading.Event | None = None,
) -> IngestSummary:
    """Merge the feed's rows into the sink; with no encoder, they bring their own vectors.

    The callbacks run in the calling thread. However the run ends, what is done is written;
    `stop` and KeyboardInterrupt end it with `stopped` set.
    """
    stop = stop or threading.Event()
    with closing(Ledger()) as ledger:
        run = _Run(
            feed, sink, encoder, options, downloader, ledger, on_progress, on_rejection, stop
        )
        try:
            run.merge_feed()
            if options.prune:
                prune(sink, ledger, options, run.summary, run.doubt())
        except (_Stopped, KeyboardInterrupt):
            run.summary.stopped = True
        finally:
            run.report()
    return run.summary


class _Stopped(Exception):
    pass


class _Run:
    def __init__(
        self,
        feed: Feed,
        sink: Sink,
        encoder: Encoder | None,
        options: IngestOptions,
        downloader: Downloader,
        ledger: Ledger,
        on_progress: Callable[[IngestSummary], None] | None,
        on_rejection: Callable[[Rejection], None] | None,
        stop: threading.Event,
    ) -> None:
        self._feed, self._sink, self._options, self._ledger = feed, sink, options, ledger
        self._on_progress, self._on_rejection, self._stop = on_progress, on_rejection, stop
        self.summary = IngestSummary(dry_run=options.dry_run)
        self._writer = writer = BatchWriter(sink, self.summary)
        self._loader = None
        if encoder is not None:
            self._loader = PhotoLoader(
                sink, encoder, downloader, ledger, writer.add_embedded, options.dry_run
            )
        self._merger = Merger(options, self._loader, writer, self._reject)
        self._rows_read, self._garbled = 0, ""
        self._started = time.monotonic()

    def merge_feed(self) -> None:
        try:
            for records in self._chunks(self._feed):
                self._merge(self._admit(records), more_may_come=True)
            self._finish_pending()
            # Rows that complete one another come last, on top of what the first pass wrote.
            for entries in self._chunks(self._ledger.deferred_entries()):
                self._merge(entries, more_may_come=False)
            self._finish_pending()
        finally:
            try:
                if self._loader:
                    self._loader.close()
            finally:
                self._writer.write()
        if self._feed.cut_short:
            self.summary.notes.append(f"The feed seems cut short: {self._feed.cut_short}")

    def doubt(self) -> str:
        """Say why an item that the feed did not name may still be in the shop."""
        if self._feed.cut_short:
            return f"the feed seems cut short ({self._feed.cut_short})"
        return self._garbled and f"a row that may name one cannot be read ({self._garbled})"

    def report(self) -> None:
        summary = self.summary
        summary.format, summary.total = self._feed.format, self._feed.size
        waiting = self._loader.waiting_rows if self._loader else 0
        summary.rows = self._rows_read - waiting - self._ledger.deferred
        summary.seconds = time.monotonic() - self._started
        self._writer.update_summary()
        if self._on_progress:
            self._on_progress(summary)

    def _chunks(self, records: Iterable[T]) -> Iterator[list[T]]:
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

    def _admit(self, records: list[Row | Rejection]) -> list[Entry]:
        """Every shard notes every row, so that all agree on duplicates and on what has left."""
        self._rows_read += len(records)
        entries, conflicts = self._ledger.admit([row for row in records if isinstance(row, Row)])
        for rejection in [row for row in records if isinstance(row, Rejection)] + conflicts:
            self._ledger.note_rejected(rejection.id)
            if rejection.garbled:
                self._garbled = self._garbled or rejection.place
            if self._options.in_shard(rejection.id or rejection.place):
                self._reject(rejection)
        return entries

    def _merge(self, entries: list[Entry], more_may_come: bool) -> None:
        brings_photo, in_shard = self._merger.brings_photo, self._options.in_shard
        # A row of fields alone goes to its stored item's shard, which takes a lookup to know.
        entries = [e for e in entries if not brings_photo(e.row) or in_shard(_shard_key(e.row))]
        items = self._sink.get([entry.row.id for entry in entries]) if entries else {}
        for entry in entries:
            row, stored = entry.row, items.get(entry.row.id)
            if not brings_photo(row):
                if stored is None and more_may_come:
                    self._ledger.defer(entry)
                    continue
                if stored is None and self._writer.has_added(entry.number):
                    continue  # in a dry run, which does not store what it adds
                if not in_shard(_shard_key(row, stored.group if stored else "")):
                    continue
            self.summary.unused_photos += row.extra_photos
            self._merger.merge(entry, stored)
        self._advance(timeout=0)
        while self._loader and self._loader.full:
            self._advance(POLL_SECONDS)

    def _finish_pending(self) -> None:
        while self._loader and self._loader.waiting_rows:
            self._advance(POLL_SECONDS)
        self._writer.write()
        self._end_if_stopped()

    def _advance(self, timeout: float) -> None:
        self._end_if_stopped()
        if self._loader:
            self._loader.advance(timeout)
        self._writer.write_if_due()
        self.report()

    def _end_if_stopped(self) -> None:
        if self._stop.is_set():
            raise _Stopped

    def _reject(self, rejection: Rejection) -> None:
        self.summary.count_rejected(rejection)
        if self._on_rejection:
            self._on_rejection(rejection)


def _shard_key(row: Row, stored_group: str = "") -> str:
    return str(row.fields.get("group", stored_group) or row.id)
