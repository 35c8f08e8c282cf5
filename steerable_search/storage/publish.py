"""Write listings to search collections: all of a new one, or those whose items have changed."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from collections.abc import Collection as Many
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from steerable_ingest.item import Item
from steerable_probes.arrays import Matrix, Vector
from steerable_probes.hub import highest, hub_term, nearest_similarities
from steerable_search.errors import MissingCollectionError
from steerable_search.model.placeholders import PLACEHOLDER_HUB, marks_placeholder
from steerable_search.model.version import STEER, Version
from steerable_search.storage.items import TapRows
from steerable_search.storage.listings import Photos, listing_points
from steerable_search.storage.manifest import DEFAULT_EF, Slot
from steerable_search.storage.paging import pages
from steerable_search.storage.placeholders import placeholders_among, sharing
from steerable_search.storage.qdrant.interface import Collection, Point, Query, any_of
from steerable_search.storage.records import Records

HubsOf = Callable[[list[str]], Vector]  # the hub terms of some photos


@dataclass(frozen=True)
class _Content:
    """What some listings are made from."""

    items: list[Item]
    placeholders: set[str]
    shared: set[str]  # the photos that other listings show too


def publish(records: Records, listings: Many[str], slots: Sequence[Slot]) -> None:
    """Doing so twice is harmless."""
    for keys in pages(listings):
        content = _publish_latest(records, keys, slots)
        for slot in slots:
            with _unless_retired(records, slot):
                for others in pages(_misjudged(records.search(slot), keys, content)):
                    _publish_latest(records, others, [slot])


def _publish_latest(records: Records, keys: list[str], slots: Sequence[Slot]) -> _Content:
    written, content = None, _read(records, keys)
    while content != written:
        _publish(records, keys, content, slots)
        # On a server, another worker may have changed these items and published before us.
        written, content = content, _read(records, keys) if records.store.shared else content
    return content


def _read(records: Records, keys: list[str]) -> _Content:
    items = records.items.having("listing", keys)
    photos = {key.partition(":")[0] for key in keys}  # with those that the items have given up
    others = sharing(records.items, photos, but=keys)
    return _Content(items, placeholders_among(items + others), {item.photo for item in others})


def _misjudged(search: Collection, keys: list[str], content: _Content) -> Iterator[str]:
    """Yield the other listings of each photo that has just become a placeholder, or ceased to.

    The first point speaks for them all. It comes last, so that a crash leaves it to tell.
    """
    for photo in content.shared:
        others = {"must": [any_of("photo", [photo])], "must_not": [any_of("listing", keys)]}
        for first in search.scroll(others, ["hub"], limit=1):
            if marks_placeholder(first.payload["hub"]) != (photo in content.placeholders):
                points = search.scroll(others, ["listing"])
                yield from reversed(dict.fromkeys(point.payload["listing"] for point in points))


@contextmanager
def _unless_retired(records: Records, slot: Slot) -> Iterator[None]:
    try:
        yield
    except MissingCollectionError:
        if slot in records.refresh().slots:  # otherwise a training has just retired it
            raise


def _publish(records: Records, keys: list[str], content: _Content, slots: Sequence[Slot]) -> None:
    items = content.items
    photos, taps = records.photos.taps(sorted({item.photo for item in items}))
    stored = set(photos)
    if lost := [item for item in items if item.photo and item.photo not in stored]:
        # Swept as unused just as another worker took it up. The next ingest reads it again.
        records.items.put((replace(item, photo="", stamp=""), 0.0) for item in lost)
    content = replace(content, items=[item for item in items if item.photo in stored])
    for slot in slots:
        with _unless_retired(records, slot):
            _replace(records.search(slot), records.version(slot), keys, content, photos, taps)


def _replace(
    search: Collection,
    version: Version,
    keys: list[str],
    content: _Content,
    photos: list[str],
    taps: TapRows,
) -> None:
    old = list(search.scroll({"must": [any_of("listing", keys)]}, ["photo", "hub"]))
    points = []
    if content.items:
        identity = version.identity(taps)
        known = {point.payload["photo"]: point.payload["hub"] for point in old}
        hubs = np.array([known.get(photo, 0) for photo in photos], np.float32)
        new = [row for row, photo in enumerate(photos) if photo not in known]
        if new and version.identity.hub.weight:
            hubs[new] = _new_hubs(search, version, [photos[row] for row in new], identity[new])
        seen = Photos(photos, taps, identity, hubs)
        points = _points(version, content.items, seen, content.placeholders)
        search.upsert(points)
    if stale := {point.id for point in old} - {point.id for point in points}:
        search.delete(list(stale))


def _points(
    version: Version, items: list[Item], photos: Photos, placeholders: set[str]
) -> list[Point]:
    """Make the points of whole listings, with those of placeholders far from every query."""
    was = np.array(list(map(marks_placeholder, photos.hubs)), np.float32)
    now = np.array([key in placeholders for key in photos.keys], np.float32)
    hubs = photos.hubs + PLACEHOLDER_HUB * (now - was)
    return listing_points(version, items, replace(photos, hubs=hubs))


def _new_hubs(search: Collection, version: Version, photos: list[str], identity: Matrix) -> Vector:
    """Find each new photo's neighbors in the index, and among the photos that come with it."""
    hub, batch = version.identity.hub, set(photos)
    vectors = [version.layout.query(vector) for vector in identity]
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
            search.upsert(_points(version, items, photos, placeholders_among(items)))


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
        size = version.vector_sizes(records.manifest.taps)[STEER] - version.layout.size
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
