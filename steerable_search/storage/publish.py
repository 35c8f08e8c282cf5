"""Write listings to search collections: all of a new one, or those whose items have changed."""

import tempfile
from collections.abc import Callable, Sequence
from collections.abc import Collection as Many
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from steerable_ingest.item import Item
from steerable_probes.arrays import Matrix, Vector
from steerable_probes.hub import highest, hub_term, nearest_similarities
from steerable_search.errors import MissingCollectionError
from steerable_search.model.version import STEER, Version
from steerable_search.storage.items import TapRows
from steerable_search.storage.listings import Photos, listing_points
from steerable_search.storage.manifest import DEFAULT_EF, Slot
from steerable_search.storage.paging import pages
from steerable_search.storage.qdrant.interface import Collection, Query, any_of
from steerable_search.storage.records import Records

HubsOf = Callable[[list[str]], Vector]  # the hub terms of some photos


def publish(records: Records, listings: Many[str], slots: Sequence[Slot]) -> None:
    """Doing so twice is harmless."""
    for keys in pages(listings):
        written, items = None, records.items.having("listing", keys)
        while items != written:
            _publish(records, keys, items, slots)
            # On a server, another worker may have changed these items and published before us.
            written, items = (
                items,
                records.items.having("listing", keys) if records.store.shared else items,
            )


def _publish(records: Records, keys: list[str], items: list[Item], slots: Sequence[Slot]) -> None:
    photos, taps = records.photos.taps(sorted({item.photo for item in items}))
    stored = set(photos)
    if lost := [item for item in items if item.photo and item.photo not in stored]:
        # Swept as unused just as another worker took it up. The next ingest reads it again.
        records.items.put((replace(item, photo="", stamp=""), 0.0) for item in lost)
    items = [item for item in items if item.photo in stored]
    for slot in slots:
        try:
            _replace(records.search(slot), records.version(slot), keys, items, photos, taps)
        except MissingCollectionError:
            if slot in records.refresh().slots:  # otherwise a training has just retired it
                raise


def _replace(
    search: Collection,
    version: Version,
    keys: list[str],
    items: list[Item],
    photos: list[str],
    taps: TapRows,
) -> None:
    old = list(search.scroll({"must": [any_of("listing", keys)]}, ["photo", "hub"]))
    points = []
    if items:
        identity = version.identity(taps)
        known = {point.payload["photo"]: point.payload["hub"] for point in old}
        hubs = np.array([known.get(photo, 0) for photo in photos], np.float32)
        new = [row for row, photo in enumerate(photos) if photo not in known]
        if new and version.identity.hub.weight:
            hubs[new] = _new_hubs(search, version, [photos[row] for row in new], identity[new])
        points = listing_points(version, items, Photos(photos, taps, identity, hubs))
        search.upsert(points)
    if stale := {point.id for point in old} - {point.id for point in points}:
        search.delete(list(stale))


def _new_hubs(search: Collection, version: Version, photos: list[str], identity: Matrix) -> Vector:
    """Find each new photo's neighbors in the index, and among the photos that come with it."""
    hub, batch = version.identity.hub, set(photos)
    vectors = [version.layout.query(vector, {}, hub=0) for vector in identity]
    count = 2 * hub.neighbors
    queries = [
        Query(v, STEER, count, payload=["photo"], pool=count, ef=DEFAULT_EF) for v in vectors
    ]
    found, indexed = search.query(queries), np.zeros((len(photos), count), np.float32)
    for row, answer in zip(indexed, found, strict=True):
        near = ((point.payload["photo"], point.score) for point in answer.points)
        scores = {photo: score for photo, score in near if photo not in batch}
        row[: len(scores)] = list(scores.values())
    among = identity @ identity.T
    np.fill_diagonal(among, 0)
    return hub_term(highest(np.hstack([indexed, among]), hub.neighbors), hub)


def fill(records: Records, version: Version, search: Collection, hubs_of: HubsOf) -> None:
    """Write every listing to an empty search collection."""
    for keys, taps in records.photos.scan_taps():
        if items := records.items.having("photo", keys):
            photos = Photos(keys, taps, version.identity(taps), hubs_of(keys))
            search.upsert(listing_points(version, items, photos))


def hub_lookup(records: Records, version: Version) -> HubsOf:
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
        size = version.vector_sizes(records.manifest.taps)[STEER] - len(version.layout.center)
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
