"""Put a new version beside the live one, and switch between versions in one write."""

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from steerable_probes.arrays import Vector
from steerable_probes.hub import hub_term, nearest_similarities
from steerable_search.errors import MissingCollectionError, SteerError, StoreBusyError, UsageError
from steerable_search.records.listings import RETIRED, Photos, listing_points
from steerable_search.records.manifest import Building, Manifest, Slot
from steerable_search.records.records import Records
from steerable_search.store.interface import Collection, Point
from steerable_search.version import STEER, Version
from steerable_search.writing import changes
from steerable_search.writing.indexing import calibrate_breadths, index_live
from steerable_search.writing.publish import publish

OnStep = Callable[[str], None]
HubsOf = Callable[[list[str]], Vector]  # the hub terms of some photos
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
        fill(records, version, search, _hub_lookup(records, version))
        on_step("Building the index")
        search.optimize()
        slot = replace(slot, breadths=calibrate_breadths(search, version))
        on_step("Switching")
        caught_up = _catch_up(records, slot, set())
        with records.writing:
            caught_up = _catch_up(records, slot, caught_up)
            for name in set(records.names("index")).difference(indexed):
                records.index_field(slot, name)
            _switch(records, _unchanged(records, base, slot), slot, building=None)
            _catch_up(records, slot, caught_up)  # workers elsewhere that wrote just now
            records.journal.strike(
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
        if manifest.previous is None:
            raise UsageError("there is no previous version: this catalog has not been trained.")
        _switch(records, manifest, manifest.previous, manifest.building)
    index_live(records)
    return manifest.previous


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


def fill(records: Records, version: Version, search: Collection, hubs_of: HubsOf) -> None:
    """Write every listing to an empty search collection."""
    for keys, taps in records.photos.scan_taps():
        if items := records.items.having("photo", keys):
            photos = Photos(keys, taps, version.identity(taps), hubs_of(keys))
            search.upsert(listing_points(version, items, photos))


def _hub_lookup(records: Records, version: Version) -> HubsOf:
    """Compute every photo's hub term, with the vectors in a file rather than in memory."""
    hub, found = version.identity.hub, [np.zeros(0, np.uint64)]
    with tempfile.TemporaryFile() as file:
        for keys, taps in records.photos.scan_taps() if hub.weight else ():
            file.write(version.identity(taps).data)
            found.append(_numbers(keys))
        numbers = np.concatenate(found)
        if not len(numbers):
            return lambda keys: np.zeros(len(keys), np.float32)
        file.flush()
        size = version.vector_sizes(records.manifest.taps)[STEER] - len(version.fold.center)
        vectors = np.memmap(file, np.float32, "r", shape=(len(numbers), size))
        hubs = hub_term(nearest_similarities(vectors, hub.neighbors), hub)
    order = np.argsort(numbers)
    numbers, hubs, usual = numbers[order], hubs[order], hubs.mean()

    def hubs_of(keys: list[str]) -> Vector:
        wanted = _numbers(keys)
        rows = np.searchsorted(numbers, wanted).clip(max=len(numbers) - 1)
        known = numbers[rows] == wanted  # the others came just now
        return np.asarray(np.where(known, hubs[rows], usual), np.float32)

    return hubs_of


def _numbers(keys: list[str]) -> NDArray[np.uint64]:
    return np.array([int(key[:16], 16) for key in keys], np.uint64)
