"""The points of a search collection. A listing is one photo, with the items that it shows.

A product in twelve sizes is one listing: identical vectors would crowd a page and damage HNSW.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np

from steerable_ingest.item import Fields, Item
from steerable_probes.arrays import Matrix, Vector
from steerable_search.model.version import Reading, Version
from steerable_search.storage.codec import point_id, reader, to_text
from steerable_search.storage.fields import (
    EXACT_FIELDS,
    ITEMS,
    field_indexes,
    field_key,
    filter_view,
)
from steerable_search.storage.items import TapRows, listing_key
from steerable_search.storage.paging import pages
from steerable_search.storage.qdrant.interface import IndexSpec, Json, Point

SHOWN = "shown"  # the payload key of a Listing, as JSON text: the only one that a search reads
STATED = "stated"  # the payload key that lists the attributes whose value is stated
STANDARD_FIELDS = (*EXACT_FIELDS, "price")
MAX_ITEMS = 100  # in one point, so that a placeholder photo cannot outgrow a request
# A point without a vector, present while its collection is not live. It lets a search learn of a
# new version from the request that looks up the query item.
RETIRED = point_id("retired")


class Listing(msgspec.Struct, gc=False):
    photo: str
    attributes: dict[str, Reading]
    shared: Fields  # what all its items have alike
    own: dict[str, msgspec.Raw]  # the rest, by item id, in order; most are never decoded

    @property
    def group(self) -> str:
        return str(self.shared.get("group", ""))

    def fields(self, id: str) -> Fields:
        return self.shared | _read_fields(self.own[id])

    def items(self) -> Iterator[tuple[str, Fields]]:
        return ((id, self.fields(id)) for id in self.own)


read_listing = reader(Listing)
_read_fields = reader(Fields)


@dataclass(frozen=True)
class Photos:
    """Some photos, as one version sees them."""

    keys: Sequence[str]
    taps: TapRows
    identity: Matrix
    hubs: Vector


def value_key(attribute: str) -> str:
    """Return the payload key of an attribute's value, stated or else predicted."""
    return field_key("value", attribute)


def listing_indexes(version: Version, fields: Iterable[str]) -> dict[str, IndexSpec]:
    indexes = dict.fromkeys(["listing", "photo"], IndexSpec("keyword"))
    for name, probe in version.probes.items():
        indexes[STATED] = IndexSpec("keyword", on_heap=True)
        # Links among the items of one value lead a steered query to them, with or without a filter.
        named = IndexSpec("keyword", links=True, on_heap=True)
        indexes[value_key(name)] = IndexSpec("float") if probe.attribute.edges else named
    learned = [probe.recipe.column for probe in version.probes.values() if probe.recipe.column]
    for name in (*STANDARD_FIELDS, *learned, *fields):
        indexes |= field_indexes(name)
    return indexes


def listing_points(version: Version, items: Iterable[Item], photos: Photos) -> list[Point]:
    """Make the points of whole listings. Items of one photo with other labels get their own."""
    recipes = [probe.recipe for probe in version.probes.values()]
    alike = defaultdict(list)
    for item in sorted(items, key=lambda item: item.id):
        alike[listing_key(item), tuple([recipe.stated(item) for recipe in recipes])].append(item)
    parts = [(*key, part) for key, same in alike.items() for part in pages(same, MAX_ITEMS)]

    row_of = {key: row for row, key in enumerate(photos.keys)}
    rows = np.array([row_of[part[0].photo] for _, _, part in parts], np.intp)
    taps = {name: tap[rows] for name, tap in photos.taps.items()}
    stated = {name: [part[1][n] for part in parts] for n, name in enumerate(version.probes)}
    evidence, readings = version.read(taps, stated)
    vectors = version.vectors(taps, photos.identity[rows], photos.hubs[rows], evidence)

    points, made = [], defaultdict[str, int](int)
    for row, (key, _, part) in enumerate(parts):
        attributes = {name: each[row] for name, each in readings.items()}
        payload = _payload(key, part, attributes) | {"hub": float(photos.hubs[rows[row]])}
        id = point_id("listing", key, str(made[key]))
        points.append(Point(id, payload, {name: matrix[row] for name, matrix in vectors.items()}))
        made[key] += 1
    return points


def _payload(key: str, items: Sequence[Item], attributes: Mapping[str, Reading]) -> Json:
    first, others = items[0], items[1:]
    shared = {n: v for n, v in first.fields.items() if all(o.fields.get(n) == v for o in others)}
    own = {
        item.id: msgspec.Raw(to_text({n: v for n, v in item.fields.items() if n not in shared}))
        for item in items
    }
    payload: Json = {
        "listing": key,
        "photo": first.photo,
        ITEMS: [filter_view(item.id, item.fields) for item in items],
        STATED: [name for name, reading in attributes.items() if reading.stated],
        SHOWN: to_text(Listing(first.photo, dict(attributes), shared, own)),
    }
    for name, reading in attributes.items():
        value = reading.value
        payload[value_key(name)] = list(value) if isinstance(value, tuple) else value
    return payload
