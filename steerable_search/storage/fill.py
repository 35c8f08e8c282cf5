"""Fill a new search collection from the catalog's items and photos."""

import tempfile
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from steerable_probes.arrays import Vector
from steerable_probes.hub import hub_term, nearest_similarities
from steerable_search.model.version import STEER, Version
from steerable_search.storage.listings import Photos, listing_points
from steerable_search.storage.qdrant.interface import Collection
from steerable_search.storage.records import Records

HubsOf = Callable[[list[str]], Vector]  # the hub terms of some photos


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
