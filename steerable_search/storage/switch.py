"""Put a new version beside the live one, and switch between versions in one write."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import numpy as np

from steerable_probes.arrays import Vector
from steerable_search.errors import MissingCollectionError, SteerError, StoreBusyError
from steerable_search.model.summaries import OnStep
from steerable_search.model.version import Version
from steerable_search.storage import changes
from steerable_search.storage.indexing import calibrated, index_live
from steerable_search.storage.listings import RETIRED
from steerable_search.storage.manifest import Building, Manifest, Slot
from steerable_search.storage.publish import fill, hub_lookup, publish
from steerable_search.storage.qdrant.interface import Collection, Point, any_of
from steerable_search.storage.records import Records

_OVERTAKEN = "another process trained or rolled back this catalog meanwhile. Run this again."


@contextmanager
def changing_version(records: Records) -> Iterator[Slot]:
    """Yield the live slot, to the one thread that may replace it."""
    changes.recover(records)
    if not records.training.acquire(blocking=False):
        raise StoreBusyError("this catalog is being trained. Try again when that has finished.")
    try:
        yield records.refresh().live
    finally:
        records.training.release()


def install(records: Records, base: Slot, version: Version, on_step: OnStep) -> Slot:
    """Build `version` and make it live. Searches and crashes see the old one or the new."""
    with records.writing:
        manifest, slot = _unchanged(records, base), records.next_slot()
        # Taking over from an earlier build, dead or alive, makes that one fail.
        records.write_manifest(replace(manifest, building=Building(slot.collection, time.time())))
    try:
        records.drop_unused_versions()
        on_step("Writing the search collection")
        indexed = records.names("index")
        search = records.add_version(slot, version)
        fill(records, version, search, hub_lookup(records, version))
        on_step("Building the index")
        search.optimize()
        slot = calibrated(slot, search, version)
        on_step("Switching")
        caught_up = _catch_up(records, slot, set())
        with records.writing:
            caught_up = _catch_up(records, slot, caught_up)
            for name in set(records.names("index")).difference(indexed):
                records.index_field(slot, name)
            _switch(records, _unchanged(records, base, slot), slot, building=None)
            _catch_up(records, slot, caught_up)  # workers elsewhere that wrote just now
            records.journal.mark_done(
                e for e in records.journal.entries("published") if e.id in caught_up
            )
    except MissingCollectionError:
        _unchanged(records, base, slot)
        raise
    finally:
        with suppress(SteerError), records.writing:  # the next write tidies up otherwise
            manifest = records.refresh()
            if manifest.building and manifest.building.collection == slot.collection:
                records.write_manifest(replace(manifest, building=None))
            records.drop_unused_versions()
    return slot


def roll_back(records: Records) -> Slot:
    """Swap the live and the previous version. Writes keep both up to date."""
    with changing_version(records), records.writing:
        manifest = records.refresh()
        previous = manifest.require_previous()
        _switch(records, manifest, previous, manifest.building)
    index_live(records)
    return previous


def copy_version(source: Records, slot: Slot, target: Records, copy: Slot) -> Collection:
    """Build a version anew, with listings made from the target's items."""
    version = source.version(slot)
    search = target.add_version(copy, version)
    fill(target, version, search, partial(_stored_hubs, source.search(slot)))
    return search


def _stored_hubs(search: Collection, photos: list[str]) -> Vector:
    """Read the hub terms. They depend on when a photo came, so new ones would change results."""
    points = search.scroll({"must": [any_of("photo", photos)]}, ["photo", "hub"])
    known = {point.payload["photo"]: point.payload["hub"] for point in points}
    usual = np.median(list(known.values()) or 0)  # for a photo that is not published yet
    return np.array([known.get(photo, usual) for photo in photos], np.float32)


def _unchanged(records: Records, base: Slot, building: Slot | None = None) -> Manifest:
    manifest = records.refresh()
    builder = manifest.building.collection if manifest.building else None
    if manifest.live != base or (building and builder != building.collection):
        raise StoreBusyError(_OVERTAKEN)
    return manifest


def _switch(records: Records, manifest: Manifest, slot: Slot, building: Building | None) -> None:
    records.search(manifest.live).upsert([Point(RETIRED)])
    records.write_manifest(replace(manifest, live=slot, previous=manifest.live, building=building))
    records.search(slot).delete([RETIRED])


def _catch_up(records: Records, slot: Slot, done: set[str]) -> set[str]:
    """Publish the journal's listings. Return the ids of the notes that cannot change again."""
    entries = records.journal.entries("unpublished", "published")
    publish(
        records, {key for entry in entries if entry.id not in done for key in entry.keys}, [slot]
    )
    return {entry.id for entry in entries if entry.kind == "published"}
