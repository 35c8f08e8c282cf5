"""Bring a catalog of format 1 to the current format. Nothing is embedded.

Until one write of the manifest switches over, the catalog stays whole in format 1: records only
gain a payload key, and the new search collections are built beside the old ones.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

from steerable_probes.codes import PATCHY_FROM
from steerable_probes.score import Calibration
from steerable_search.errors import MissingCollectionError, SteerError, StoreBusyError, StoreError
from steerable_search.model.category import find_category
from steerable_search.model.families import natural_families
from steerable_search.model.version import Category, TrainedProbe, Version
from steerable_search.storage import changes
from steerable_search.storage.codec import point_id
from steerable_search.storage.indexing import calibrated
from steerable_search.storage.listings import RETIRED
from steerable_search.storage.manifest import (
    FORMAT,
    LM,
    LM_KIND,
    MIGRATION,
    Slot,
    collection_name,
    collections_of,
)
from steerable_search.storage.paging import pages
from steerable_search.storage.qdrant.interface import CHECKSUMS, CheckedCollection, Point, any_of
from steerable_search.storage.records import Records
from steerable_search.storage.switch import copy_version
from steerable_search.storage.versions import delete_version

# On a server, the holder of the lock beats this often, and is taken for dead after so many misses.
BEAT_SECONDS, SILENT_BEATS = 2.0, 15
SAMPLE = 5000  # items, in the order of their hashes
_log = logging.getLogger(__name__)


class OldRecords(Records):
    """A catalog of format 1, for reading."""

    def version(self, slot: Slot) -> Version:
        return _upgraded(super().version(slot), self)


def _upgraded(version: Version, records: Records) -> Version:
    """Return a version of format 1 with all that it can gain without a training."""
    if not version.identity_summary:  # untrained
        return version
    items = list(records.items.scan(limit=SAMPLE))
    keys, taps = records.photos.taps({item.photo for item in items})
    field = find_category(items)
    # Until a training learns to predict the missing ones, holding would bury their items.
    if field and sum(field.read(item.fields) is None for item in items) <= PATCHY_FROM * len(items):
        version = replace(version, category=Category(field))
    version = replace(version, probes={n: upgraded_probe(p) for n, p in version.probes.items()})
    by_photo = {item.photo: item for item in items}
    return version.laid_out(taps, [by_photo[key] for key in keys])


def upgraded_probe(probe: TrainedProbe) -> TrainedProbe:
    """Format 1 knew no shades, and calibrated one τ: that of the first places."""
    old, new = probe.calibration, Calibration()
    toward, away = (
        replace(new.curve(side), lead_tau=old.curve(side).tau) for side in (True, False)
    )
    names = probe.report.rare | {each.value: each.photos for each in probe.report.values}
    recipe = replace(
        probe.recipe, shades_of=() if probe.recipe.families else natural_families(names)
    )
    attribute = replace(probe.attribute, shades=recipe.shades_among(probe.attribute.values))
    report = replace(probe.report, calibration=Calibration(toward, away))
    return replace(
        probe, model=replace(probe.model, attribute=attribute), recipe=recipe, report=report
    )


def migrate(records: Records) -> Records:
    """Migrate the catalog, wait for the process that does, or tidy up after one that was killed."""
    if (old := records.manifest.format) < FORMAT:
        _log.warning(
            f'Migrating the catalog "{records.catalog}" from format {old} to {FORMAT}. This'
            " happens once, and takes minutes for a large catalog."
        )
        try:
            while records.refresh().format < FORMAT:
                if lock := _try_lock(records):
                    with _holding(records, lock):
                        _convert(records, lock)
        except StoreError as error:
            raise type(error)(
                f'cannot migrate the catalog "{records.catalog}" from format {old}. {error} It'
                " keeps that format, and its next use tries again. A migration must be able to"
                " write and to make collections, and needs room for a second copy. To migrate it"
                " elsewhere, run: steer copy NEW_STORE"
            ) from error
    with suppress(SteerError):  # the next to open it tidies up otherwise
        records.drop_unused_versions()
        changes.recover(records)
        for lock in _locks(records):
            records.store.drop(lock)
    return records


def _convert(records: Records, lock: str) -> None:
    if (manifest := records.refresh()).format == FORMAT:  # another process has just finished
        return
    old = OldRecords(records.store, records.catalog, manifest)
    _require_lock(records, lock)
    records.drop_unused_versions()  # what an earlier try left
    with ExitStack() as undo:
        slots = []
        for slot in manifest.slots:
            new = records.new_slot(slot.number)
            undo.callback(_discard, records, new)
            search = copy_version(old, slot, records, new)
            search.optimize()
            slots.append(calibrated(new, search, records.version(new)))
        live, previous = slots[0], slots[1] if slots[1:] else None
        _add_checksums(records, lock)
        if previous:
            records.search(previous).upsert([Point(RETIRED)])
        records.search(live).count()  # fails if a process that took over for a while dropped it
        _require_lock(records, lock)
        undo.pop_all()  # a write that seems to fail may have been made
    records.write_manifest(
        replace(manifest, live=live, previous=previous, building=None, format=FORMAT)
    )


def _add_checksums(records: Records, lock: str) -> None:
    """Rewrite the records that stay where they are. Those of an earlier try are skipped."""
    names_and_journal = any_of("kind", ["field", "index", "unpublished", "published", "unused"])
    parts = {"items": None, "photos": None, "probes": {"must": [names_and_journal]}, LM: None}
    for part, filter in parts.items():
        for name in collections_of(records.store, records.catalog, part):
            collection = records.store.collection(name)
            points = (p for p in collection.scroll(filter) if CHECKSUMS not in p.payload)
            ours = (p for p in points if part != LM or p.payload.get("kind") == LM_KIND)
            for page in pages(ours):
                _require_lock(records, lock)
                CheckedCollection(collection).upsert(page)
            if part != LM:
                collection.optimize()  # frees the space of what was overwritten


def _discard(records: Records, slot: Slot) -> None:
    with suppress(SteerError):  # the next try tidies up otherwise
        records.store.drop(slot.collection)  # first, since on a full disk nothing else works
        delete_version(records.probes, slot.collection)


def _locks(records: Records) -> list[str]:
    """Return the `migration.N` collections, in order. Whoever made the last one holds the lock."""
    return sorted(collections_of(records.store, records.catalog, MIGRATION), key=_number)


def _number(lock: str) -> int:
    return int(lock.rpartition(".")[2])


def _try_lock(records: Records) -> str | None:
    """Take the lock if it is free or its holder is dead. Only one can make a collection."""
    store, locks = records.store, _locks(records)
    if locks and store.shared and not _is_silent(records, locks[-1]):
        return None
    lock = collection_name(records.catalog, f"migration.{_number(locks[-1]) + 1 if locks else 0}")
    try:
        store.create(lock, {}, {})
    except StoreError:
        if lock in store.names() or records.refresh().format == FORMAT:
            return None
        raise
    return lock


def _is_silent(records: Records, lock: str) -> bool:
    """Wait for the holder's next beat. No clocks are compared, since machines' clocks differ."""
    beats = records.store.collection(lock)
    with suppress(MissingCollectionError):  # released
        last = list(beats.scroll())
        for _ in range(SILENT_BEATS):
            time.sleep(BEAT_SECONDS)
            if list(beats.scroll()) != last:
                return False
        return True
    return False


@contextmanager
def _holding(records: Records, lock: str) -> Iterator[None]:
    """After a success the lock stays, as the sign that there is still something to tidy up."""
    done, beats = threading.Event(), records.store.collection(lock)

    def beat() -> None:
        while records.store.shared and not done.wait(BEAT_SECONDS):
            with suppress(SteerError):
                beats.upsert([Point(point_id("beat"), {"at": time.time()})])

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    except BaseException as error:
        was_taken_over = False
        with suppress(SteerError):
            was_taken_over = _locks(records)[-1:] != [lock]
            records.store.drop(lock)
        if not (was_taken_over and isinstance(error, StoreError)):  # else wait for the other one
            raise
    finally:
        done.set()


def _require_lock(records: Records, lock: str) -> None:
    if _locks(records)[-1:] != [lock]:
        raise StoreBusyError("another process took over, since this one had stalled.")
