"""Run the ingestion worker against a catalog."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from steerable_ingest.download import Downloader
from steerable_ingest.encoders import EncoderChoice
from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_ingest.feeds.formats.rejected import RejectedRows
from steerable_ingest.feeds.reader import Source, read_feed
from steerable_ingest.feeds.row import Feed, Rejection, Row
from steerable_ingest.feeds.tables.objects import Mappings
from steerable_ingest.item import RAW
from steerable_ingest.job import IngestOptions, IngestSummary
from steerable_ingest.rejects import RejectsFile
from steerable_ingest.values import field_name
from steerable_ingest.worker import pipeline as worker
from steerable_search.errors import IngestError, UsageError, did_you_mean
from steerable_search.jobs.ingest.sink import CatalogSink
from steerable_search.jobs.ingest.summary import count_groups_with_two_photos, retraining_notes
from steerable_search.model.summaries import IngestResult
from steerable_search.storage import changes
from steerable_search.storage.connection import Connection
from steerable_search.storage.indexing import index_live
from steerable_search.storage.records import Records

MAX_INDEXED_FIELDS = 30  # each takes two of the 100 indexes that Qdrant's strict mode allows
LOOK_AHEAD = 100  # rows, not counting those that are rejected
MAX_LOOK_AHEAD = 10_000
SMALL_WRITE = 1000  # rows


def run_ingest(
    connection: Connection,
    feed: Source | Iterable[Source] | Iterable[Mapping[str, Any]],
    options: IngestOptions,
    *,
    mapping: Mapping[str, str] | None,
    images: str | Path | None,
    vectors: str | Path | NDArray[Any] | None,
    allow_hosts: Sequence[str],
    **rest: Any,
) -> IngestResult:
    if hasattr(feed, "columns"):  # going through it would give its columns, not its rows
        raise UsageError(
            'pass a table as a list of dicts: frame.to_dict("records") in pandas,'
            " frame.to_dicts() in Polars, or table.to_pylist() in Arrow."
        )
    with Downloader(allow_hosts) as downloader:
        rows = read_feed(
            feed, mapping=mapping, images=images, vectors=vectors, fetch=downloader.to_file
        )
        return _ingest(connection, rows, downloader, options, **rest)


def _ingest(
    connection: Connection,
    feed: Feed,
    downloader: Downloader,
    options: IngestOptions,
    *,
    encoder: str | None,
    quality: str | None,
    index: Sequence[str],
    rejects: Path | None,
    on_progress: Callable[[IngestSummary], None] | None,
    stop: threading.Event | None,
) -> IngestResult:
    if options.prune and feed.format.rpartition(" (")[0] == RejectedRows.title:
        raise UsageError("rejected rows are only part of a feed. Ingest them without --prune.")
    feed = _Peeked(feed, look=connection.existing() is None)
    model = _encoder_for(connection, feed.has_vectors, encoder, quality)
    if not options.dry_run:
        connection.store(create=True)  # a busy or unusable store is refused before any work
    records = connection.existing()
    unindexed = _checked_index(records, index)
    with ExitStack() as stack:
        connection.ingests.add(feed)  # before `recover`, which waits for a sweep under way
        stack.callback(connection.ingests.discard, feed)
        if records:
            options = replace(options, dimension=records.manifest.taps[RAW])
            if not options.dry_run:
                changes.recover(records)
                records.add_indexes(unindexed)
        file = (
            stack.enter_context(RejectsFile(rejects)) if rejects and not options.dry_run else None
        )
        summary = worker.ingest(
            feed,
            CatalogSink(connection, model, () if records else unindexed),
            model,
            options,
            downloader,
            on_progress=on_progress,
            on_rejection=file.add if file else None,
            stop=stop,
        )
    result = IngestResult(**vars(summary))
    result.rejects_file = str(rejects) if file and summary.rejected else None
    if records := connection.existing():
        _finish(connection, records, result, index)
        if not (result.dry_run or result.stopped or _is_small_write(result)):
            index_live(records)
    return result


def sweep_if_alone(connection: Connection) -> None:
    """Delete unused photos, unless another ingest may be counting on one of them."""
    records = connection.records()
    with records.writing:
        if not connection.ingests:
            changes.sweep_photos(records)


def _finish(
    connection: Connection, records: Records, result: IngestResult, index: Sequence[str]
) -> None:
    result.items = records.items.count()
    if not result.dry_run and not result.stopped:
        sweep_if_alone(connection)
        result.notes += retraining_notes(records)
        if result.rows >= result.items / 2:
            result.groups_with_two_photos = count_groups_with_two_photos(records)
        for name in set(map(field_name, index)) - records.fields(fresh=True):
            hint = did_you_mean(name, records.fields())
            result.notes.append(f'"{name}" is indexed, but no item has that field.{hint}')


def _is_small_write(result: IngestResult) -> bool:
    """A few rows from a program, which waits for the answer. Nobody waits for a file's ingest."""
    return result.format.endswith(f"({Mappings.kind})") and result.rows <= SMALL_WRITE


def _checked_index(records: Records | None, index: Sequence[str]) -> list[str]:
    """Return the fields that are not indexed yet."""
    known = set(records.names("index")) if records and index else set()
    new = sorted(set(map(field_name, index)) - known)
    if len(known) + len(new) > MAX_INDEXED_FIELDS:
        raise UsageError(f"a catalog indexes at most {MAX_INDEXED_FIELDS} fields.")
    return new


def _encoder_for(
    connection: Connection, has_vectors: bool, names: str | None, quality: str | None
) -> ImageEncoder | None:
    records = connection.existing()
    if records is None:
        if has_vectors and not (names or quality):
            return None
        return ImageEncoder(EncoderChoice.parse(names, quality))
    stored = records.manifest.encoder
    if names or quality:
        own = stored.choice if stored else EncoderChoice()
        asked = EncoderChoice.parse(names, quality, own)
        if stored is None or asked != own:
            held = f"embeddings of {own}" if stored else "supplied vectors"
            raise IngestError(
                f"this catalog holds {held}, which cannot be mixed with those of {asked}. To change"
                f" the encoder, run: steer copy NEW_STORE --encoder {asked.names}"
                f" --quality {asked.quality}"
            )
    return connection.encoder() if stored else None


class _Peeked:
    """A feed whose first rows have been read, to see whether they bring vectors."""

    def __init__(self, feed: Feed, look: bool) -> None:
        self._feed, self._rest = feed, iter(feed)
        self._first: list[Row | Rejection] = []
        self.has_vectors, rows = False, 0
        for row in islice(self._rest, MAX_LOOK_AHEAD if look else 0):
            self._first.append(row)
            if isinstance(row, Row):
                self.has_vectors, rows = row.vector is not None, rows + 1
                if self.has_vectors or rows == LOOK_AHEAD:
                    break
        self.format, self.size, self.cut_short = feed.format, feed.size, ""

    def __iter__(self) -> Iterator[Row | Rejection]:
        yield from chain(self._first, self._rest)
        self.cut_short = self._feed.cut_short
