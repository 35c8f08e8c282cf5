"""Run the ingestion worker against a catalog."""

import os
import shlex
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from steerable_ingest.download import Downloader
from steerable_ingest.encoders import EncoderChoice
from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_ingest.feeds.reader import Feed, Source
from steerable_ingest.feeds.rejects import rejects_file
from steerable_ingest.item import RAW, Edit, Item, Photo
from steerable_ingest.job import IngestOptions, IngestSummary
from steerable_ingest.values import field_name
from steerable_ingest.worker.pipeline import Worker
from steerable_search.errors import IngestError, UsageError, did_you_mean
from steerable_search.jobs.ingest.placeholders import PlaceholderNotes
from steerable_search.model.summaries import IngestResult
from steerable_search.storage import changes
from steerable_search.storage.connection import Connection
from steerable_search.storage.indexing import index_live
from steerable_search.storage.records import Records

MAX_INDEXED_FIELDS = 30  # each takes two of the 100 indexes that Qdrant's strict mode allows
SMALL_WRITE = 1000  # rows
RETRAIN_SHARE = 0.2  # of the items that a probe was trained among
# New photos look up their neighbors, which slows down as unindexed points pile up.
INDEX_EVERY = 25_000


def run_ingest(
    connection: Connection,
    feed: Source | Iterable[Source] | Iterable[Mapping[str, Any]],
    options: IngestOptions,
    *,
    mapping: Mapping[str, str] | None,
    images: str | Path | None,
    vectors: str | Path | NDArray[Any] | None,
    encoder: str | None,
    quality: str | None,
    index: Sequence[str],
    rejects: Path | None,
    allow_hosts: Sequence[str],
    on_progress: Callable[[IngestSummary], None] | None,
    stop: threading.Event | None,
) -> IngestResult:
    """Open the feed, ready the catalog, run the worker, and tidy up."""
    _check_arguments(feed, options.local_files)
    with ExitStack() as stack:
        downloader = stack.enter_context(Downloader(allow_hosts))
        rows = Feed(feed, downloader.to_file, mapping, images, vectors)
        if options.prune and rows.is_partial:
            raise UsageError("rejected rows are only part of a feed. Ingest them without --prune.")
        model = _encoder_for(connection, rows, encoder, quality)

        if not options.dry_run:
            connection.store(create=True)  # a busy or unusable store is refused before any work
        records = connection.existing()
        unindexed = _checked_index(records, index)
        connection.ingests.add(rows)  # before `recover`, which waits for a sweep under way
        stack.callback(connection.ingests.discard, rows)
        if records:
            options = replace(options, dimension=records.manifest.taps[RAW])
            if not options.dry_run:
                changes.recover(records)
                records.add_indexes(unindexed)

        sink = CatalogSink(connection, model, () if records else unindexed)
        rejects = None if options.dry_run else rejects
        on_rejection = stack.enter_context(rejects_file(rejects)) if rejects else None
        placeholders = PlaceholderNotes()
        worker = Worker(
            rows,
            sink,
            model,
            options,
            downloader,
            on_progress,
            on_rejection,
            stop,
            placeholders.see,
        )
        result = IngestResult(**vars(worker.run()))

    result.rejects_file = str(rejects) if rejects and result.rejected else None
    records = connection.existing()
    result.items = records.items.count() if records else 0
    if result.dry_run:
        result.notes += placeholders.of_dry_run()
    elif records and not result.stopped:
        sweep_if_alone(connection)
        result.notes += placeholders.of_stored(records, result.rows)
        result.notes += [*_retraining_notes(records), *_index_notes(records, index)]
        if result.rows >= result.items / 2:
            result.groups_with_two_photos = _count_groups_with_two_photos(records)
        # A program waits for its write of a few rows. Nobody waits for a file's ingest.
        if not rows.is_from_python or result.rows > SMALL_WRITE:
            index_live(records)
    return result


def sweep_if_alone(connection: Connection) -> None:
    """Delete unused photos, unless another ingest may be counting on one of them."""
    records = connection.records()
    with records.writing:
        if not connection.ingests:
            changes.sweep_photos(records)


class CatalogSink:
    """Makes the catalog at the first write, so that a run which stores nothing leaves none."""

    def __init__(
        self, connection: Connection, encoder: ImageEncoder | None, index: Sequence[str]
    ) -> None:
        self._connection, self._encoder, self._index = connection, encoder, index
        self._unindexed = 0

    def get(self, ids: Collection[str]) -> dict[str, Item]:
        return records.items.get(ids) if (records := self._connection.existing()) else {}

    def scan(self) -> Iterator[Item]:
        return records.items.scan() if (records := self._connection.existing()) else iter(())

    def known_photos(self, keys: Collection[str]) -> set[str]:
        return records.photos.known(keys) if (records := self._connection.existing()) else set()

    def write(self, edits: Sequence[Edit], photos: Sequence[Photo]) -> None:
        records = self._records_for(photos[0]) if photos else self._connection.records()
        changes.write(records, edits, photos)
        self._unindexed += len(photos)
        live = records.manifest.live
        if self._unindexed >= INDEX_EVERY and records.version(live).identity.hub.weight:
            records.search(live).optimize()
            self._unindexed = 0

    def delete(self, ids: Collection[str]) -> None:
        changes.delete(self._connection.records(), ids)

    def _records_for(self, photo: Photo) -> Records:
        fingerprint = self._encoder.fingerprint if self._encoder else None
        taps = {name: len(tap) for name, tap in photo.taps.items()}
        records = self._connection.existing() or self._connection.create(fingerprint, taps)
        # Another worker may have made the catalog since this run began.
        theirs = records.manifest.encoder
        if (
            taps != records.manifest.taps
            or bool(theirs) != bool(fingerprint)
            or (theirs and fingerprint and theirs.difference(fingerprint))
        ):
            raise IngestError(
                "another worker made this catalog with another encoder. Use the same."
            )
        records.add_indexes(self._index)
        self._index = ()
        return records


def _check_arguments(feed: object, local_files: object) -> None:
    if hasattr(feed, "columns"):  # going through it would give its columns, not its rows
        raise UsageError(
            'pass a table as a list of dicts: frame.to_dict("records") in pandas,'
            " frame.to_dicts() in Polars, or table.to_pylist() in Arrow."
        )
    is_feed = isinstance(feed, os.PathLike | Iterable) or hasattr(feed, "__getitem__")
    if not is_feed or isinstance(feed, bytes):
        raise UsageError(
            f"the feed must be a path, a URL, or a list of these or of dicts, not {feed!r:.50}."
        )
    # A bare text would be a list of its characters, and "/" among them opens every folder.
    if not isinstance(local_files, bool) and (
        isinstance(local_files, str)
        or not isinstance(local_files, Collection)
        or not all(isinstance(folder, str | os.PathLike) for folder in local_files)
    ):
        raise UsageError('local_files must be True, False or a list of folders, as in ["photos"].')


def _checked_index(records: Records | None, index: Sequence[str]) -> list[str]:
    """Return the fields that are not indexed yet."""
    known = set(records.names("index")) if records and index else set()
    new = sorted(set(map(field_name, index)) - known)
    if len(known) + len(new) > MAX_INDEXED_FIELDS:
        raise UsageError(f"a catalog indexes at most {MAX_INDEXED_FIELDS} fields.")
    return new


def _encoder_for(
    connection: Connection, feed: Feed, names: str | None, quality: str | None
) -> ImageEncoder | None:
    records = connection.existing()
    if records is None:
        if not (names or quality) and feed.has_vectors():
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


def _count_groups_with_two_photos(records: Records) -> int:
    listings = (payload["listing"].partition(":") for payload in records.items.scan_keys("listing"))
    first: dict[int, int] = {}  # hashes, which take less memory
    pairs = ((hash(group), hash(photo)) for photo, _, group in listings if group)
    return len({group for group, photo in pairs if first.setdefault(group, photo) != photo})


def _retraining_notes(records: Records) -> Iterator[str]:
    for name, probe in records.version(records.manifest.live).probes.items():
        changed = records.items.count(changed_after=probe.report.trained_at)
        if changed > RETRAIN_SHARE * probe.report.items and not probe.recipe.imported:
            refit = " --refit" if changed > probe.report.items else ""
            yield (
                f"{changed:,} items are new, or have a new photo or label, since {name} was trained"
                f" on {probe.report.items:,}. Train it again:"
                f" steer probe train {shlex.quote(name)}{refit}"
            )


def _index_notes(records: Records, index: Sequence[str]) -> Iterator[str]:
    for name in set(map(field_name, index)) - records.fields(fresh=True):
        hint = did_you_mean(name, records.fields())
        yield f'"{name}" is indexed, but no item has that field.{hint}'
