"""The points of a search collection. A listing is one photo, with the items that it shows.

A product in twelve sizes is one listing: identical vectors would crowd a page and damage HNSW.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import TypeVar

import msgspec
import numpy as np
from msgspec.json import Decoder

from steerable_ingest.item import Fields, Item, Value
from steerable_ingest.values import as_number
from steerable_probes.arrays import Matrix, Taps, Vector
from steerable_probes.score import Doubt
from steerable_search.errors import damaged
from steerable_search.model.version import Reading, Version
from steerable_search.storage.codec import point_id, to_text
from steerable_search.storage.paging import pages
from steerable_search.storage.qdrant.interface import IndexSpec, Json, Point

T = TypeVar("T")

ITEMS = "items"  # the payload key of a listing's views
IDS, GROUPS = f"{ITEMS}[].id", f"{ITEMS}[].group"
EXACT_FIELDS = ("id", "group", "available")  # filtered as they are, not as text and numbers
MAX_TEXT = 256  # filters compare this many characters
_PLAIN_NUMBER = re.compile(r"-?(?=[0-9.]{1,15}$)[0-9]+(\.[0-9]+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
SHOWN = "shown"  # the payload key of a Listing, as JSON text: the only one that a search reads
STATED = "stated"  # the payload key that lists the attributes whose value is stated
DOUBTS = "doubts"  # the payload key that says how doubtful terms on predicted attributes are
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
    category: str | None = None  # as stated

    @property
    def group(self) -> str:
        return str(self.shared.get("group", ""))

    def fields(self, id: str) -> Fields:
        return self.shared | _decoded(_FIELDS, self.own[id])

    def items(self) -> Iterator[tuple[str, Fields]]:
        return ((id, self.fields(id)) for id in self.own)


_LISTING, _FIELDS = Decoder(Listing), Decoder(Fields)


def read_listing(point: Point) -> Listing:
    return _decoded(_LISTING, point.payload[SHOWN])


def _decoded(decoder: "Decoder[T]", text: str | msgspec.Raw) -> T:
    try:
        return decoder.decode(text)
    except msgspec.DecodeError as error:
        raise damaged("The store", error) from error


def listing_key(item: Item | Listing) -> str:
    """Name the items that are searched as one: a product's sizes, which share a photo."""
    return f"{item.photo}:{item.group}"


@dataclass(frozen=True)
class Photos:
    """Some photos, as one version sees them."""

    keys: Sequence[str]
    taps: Taps
    identity: Matrix
    hubs: Vector


def value_key(attribute: str) -> str:
    """Return the payload key of an attribute's value, stated or else predicted."""
    return field_key("value", attribute)


def listing_indexes(version: Version, fields: Iterable[str]) -> dict[str, IndexSpec]:
    indexes = dict.fromkeys(["listing", "photo"], IndexSpec("keyword"))
    if version.category:
        indexes["category"] = IndexSpec("keyword", on_heap=True)
    for name, probe in version.probes.items():
        indexes[STATED] = indexes[DOUBTS] = IndexSpec("keyword", on_heap=True)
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
        labels = (version.category_of(item.fields), *(recipe.stated(item) for recipe in recipes))
        alike[listing_key(item), labels].append(item)
    parts = [(*key, part) for key, same in alike.items() for part in pages(same, MAX_ITEMS)]

    row_of = {key: row for row, key in enumerate(photos.keys)}
    rows = np.array([row_of[part[0].photo] for _, _, part in parts], np.intp)
    taps = {name: tap[rows] for name, tap in photos.taps.items()}
    firsts = [part[0] for _, _, part in parts]
    gallery, readings = version.read(taps, firsts, photos.identity[rows], photos.hubs[rows])
    vectors = version.vectors(taps, firsts, gallery)

    points, made = [], defaultdict[str, int](int)
    for row, (key, _, part) in enumerate(parts):
        attributes = {name: each[row] for name, each in readings.items()}
        payload = _payload(key, part, attributes, version.category_of(part[0].fields))
        payload["hub"] = float(gallery.hubs[row])
        payload[DOUBTS] = [
            term
            for (name, probe), doubts in zip(version.probes.items(), gallery.doubts, strict=True)
            if not attributes[name].stated
            for term in _doubted_terms(name, probe.attribute.terms, doubts[row].tolist())
        ]
        id = point_id("listing", key, str(made[key]))
        points.append(Point(id, payload, {name: matrix[row] for name, matrix in vectors.items()}))
        made[key] += 1
    return points


def _doubted_terms(name: str, values: Sequence[str], doubts: Sequence[int]) -> Iterator[str]:
    """Only the exceptions are listed: few values are likely, so few can be ruled out of "away"."""
    for value, toward, away in zip(values, doubts, doubts[len(values) :], strict=False):
        if toward < Doubt.MISS:
            yield doubted_term(name, value, True, Doubt(toward))
        if away >= Doubt.MUCH:
            yield doubted_term(name, value, False, Doubt.MISS)


def doubted_term(attribute: str, value: str, toward: bool, doubt: Doubt) -> str:
    return f"{doubt.name.lower()} {attribute}{'=' if toward else '!='}{value}"


def shade_term(family: str) -> str:
    """Return what stands beside a shade among an attribute's values."""
    return f"shade of {family}"


def _payload(
    key: str, items: Sequence[Item], attributes: Mapping[str, Reading], category: str | None
) -> Json:
    first, others = items[0], items[1:]
    shared = {n: v for n, v in first.fields.items() if all(o.fields.get(n) == v for o in others)}
    own = {
        item.id: msgspec.Raw(to_text({n: v for n, v in item.fields.items() if n not in shared}))
        for item in items
    }
    return {
        "listing": key,
        "photo": first.photo,
        "category": category or "",
        ITEMS: [item_view(item.id, item.fields) for item in items],
        SHOWN: to_text(Listing(first.photo, dict(attributes), shared, own, category)),
        **attribute_view(attributes),
    }


def attribute_view(attributes: Mapping[str, Reading]) -> Json:
    """Return a photo's attributes as filters see them."""
    view: Json = {STATED: [name for name, reading in attributes.items() if reading.stated]}
    for name, reading in attributes.items():
        value = reading.value
        view[value_key(name)] = (
            [*value, *map(shade_term, reading.families)] if isinstance(value, tuple) else value
        )
    return view


@lru_cache(maxsize=4096)
def field_key(kind: str, name: str) -> str:
    """Qdrant reads dots, brackets and quotes in a key as a path, so they are spelled in hex."""
    return f"{kind}_{re.sub('[^a-z0-9_]', lambda found: f'-{ord(found[0]):x}-', name)}"


def field_of_key(key: str) -> str:
    """Undo `field_key`."""
    return re.sub("-([0-9a-f]+)-", lambda found: chr(int(found[1], 16)), key.split("_", 1)[-1])


def field_indexes(name: str) -> dict[str, IndexSpec]:
    if name in EXACT_FIELDS:
        return {f"{ITEMS}[].{name}": IndexSpec("bool" if name == "available" else "keyword")}
    return {
        f"{ITEMS}[].{field_key('text', name)}": IndexSpec("keyword"),
        f"{ITEMS}[].{field_key('number', name)}": IndexSpec("float"),
    }


def comparable(value: str | float | bool) -> tuple[str | None, float | None]:
    """Return a value as text and as a number. A plain number is not text too: 7 equals 7.0."""
    # Cut before it is cached, so that long texts cannot fill the memory.
    return _comparable(value.strip()[:MAX_TEXT] if isinstance(value, str) else value)


@lru_cache(maxsize=65536, typed=True)
def _comparable(value: str | float | bool) -> tuple[str | None, float | None]:
    text, number = str(value).casefold(), as_number(value)
    if number is not None and (isinstance(value, float) or _PLAIN_NUMBER.fullmatch(text)):
        return None, number
    return text, _timestamp(text) if number is None and _DATE.match(text) else number


def only(fields: Fields, visible: frozenset[str] | None) -> Fields:
    return fields if visible is None else {n: v for n, v in fields.items() if n in visible}


def item_view(id: str, fields: Fields) -> Json:
    """Return an item as filters see it: under safe keys, as lower-case text and as numbers."""
    view: Json = {"id": id, "available": fields.get("available") is not False}
    for name, value in fields.items():
        if name == "group":
            view["group"] = value
        elif name != "available":
            text, number = _comparables(value)
            if text is not None:
                view[field_key("text", name)] = text
            if number is not None:
                view[field_key("number", name)] = number
    return view


def _comparables(value: Value) -> tuple[object, object]:
    if not isinstance(value, list):
        return comparable(value)
    pairs = [comparable(element) for element in value]
    texts, numbers = ([pair[side] for pair in pairs if pair[side] is not None] for side in (0, 1))
    return texts or None, numbers or None


def _timestamp(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
