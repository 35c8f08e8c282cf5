"""What the product needs of Qdrant, embedded or on a server, and the checksums that it adds.

Filters are in Qdrant's JSON form.
"""

import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NoReturn, Protocol
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from steerable_search.errors import damaged

Json = dict[str, Any]
Vector = NDArray[np.float32]
IndexKind = Literal["keyword", "float", "bool"]
# True for the whole payload, False for none, or the top-level keys to return.
PayloadKeys = bool | list[str]

# Fewer points than this are scanned, which misses nothing and takes at most twice as long as HNSW.
INDEXED_FROM = 10_000
# Qdrant's defaults but for the last two. A value gets links of its own from the size (in KB) at
# which a filter on it is no longer scanned, so that size is low.
HNSW: Json = {"m": 16, "ef_construct": 100, "full_scan_threshold": 1000, "payload_m": 8}
# Deleted points leave holes in HNSW. ACORN looks past them, but runs only under a filter.
EVERY_POINT: Json = {"must_not": [{"has_id": ["00000000-0000-0000-0000-000000000000"]}]}
FAILS = -1e9  # added to the score of a point of the pool that fails the filter
FLOAT16_MAX = 65504.0
CHECKSUMS = "checksums"  # a payload key

# Edge holds the GIL, so bulk work in one thread can starve searches in another. A thread that sets
# this has it called before each of its reads and writes.
give_way: ContextVar[Callable[[], None]] = ContextVar("give_way", default=lambda: None)


def is_storable(vector: Vector) -> bool:
    # Qdrant Edge stores NaN without complaint, and float16 turns a larger number into infinity.
    return float(np.abs(vector).max(initial=0)) <= FLOAT16_MAX


def any_of(key: str, values: Iterable[str]) -> Json:
    return {"key": key, "match": {"any": list(values)}}


class Stored(dict[str, Any]):
    """The payload or vectors of a point that was read. Qdrant leaves out what a file has lost."""

    def __missing__(self, key: str) -> NoReturn:
        raise damaged("The store", f'a point has lost its "{key}"')


@dataclass(slots=True)
class Point:
    id: str  # a UUID with hyphens
    payload: Json = field(default_factory=dict)
    vectors: Mapping[str, Vector] = field(default_factory=dict)
    score: float = 0.0


@dataclass(frozen=True)
class VectorSpec:
    """A named vector, compared by dot product.

    A searched vector is float32 under HNSW. Any other is float16, on disk and only ever scanned.
    """

    size: int
    searched: bool = False


@dataclass(frozen=True)
class IndexSpec:
    """A payload index. With `links`, HNSW adds edges that keep each value's points connected."""

    kind: IndexKind
    links: bool = False
    on_heap: bool = False  # quicker to check, for memory. On a server every index is.


@dataclass(slots=True)
class Query:
    """The best points that pass a filter: among all, or among the `pool` that HNSW finds nearest.

    A store may scan all the same, where that is quicker.
    """

    vector: Vector
    using: str
    limit: int
    filter: Json | None = None
    payload: PayloadKeys = True
    vectors: Sequence[str] = ()
    pool: int | None = None
    ef: int | None = None


@dataclass(slots=True)
class Answer:
    points: list[Point]  # best first
    is_whole: bool  # whether no other point passes the filter


class Collection(Protocol):
    """Safe to share between threads. A write is durable and visible when it returns."""

    def upsert(self, points: Sequence[Point]) -> None: ...

    def delete(self, ids: Sequence[str]) -> None: ...

    def retrieve(
        self, ids: Sequence[str], payload: PayloadKeys = True, vectors: Sequence[str] = ()
    ) -> list[Point]:
        """Return the points that exist, in any order."""

    def scroll(
        self,
        filter: Json | None = None,
        payload: PayloadKeys = True,
        vectors: Sequence[str] = (),
        limit: int | None = None,
        start: str | None = None,
    ) -> Iterator[Point]:
        """Yield matching points in id order, from the id `start` on, fetched a page at a time."""

    def count(self, filter: Json | None = None) -> int: ...

    def query(self, queries: Sequence[Query]) -> list[Answer]:
        """Answer each query, in one round trip."""

    def index(self, key: str, spec: IndexSpec) -> None:
        """Index a payload key. Doing so twice is harmless."""

    def optimize(self) -> None:
        """Return once HNSW covers what needs it. Other threads read and write meanwhile."""


class Store(Protocol):
    location: str  # the folder or the URL, without credentials
    shared: bool  # whether other processes may be writing too

    def names(self) -> list[str]: ...

    def create(
        self, name: str, vectors: Mapping[str, VectorSpec], indexes: Mapping[str, IndexSpec]
    ) -> Collection:
        """Make a collection, which may have no vectors. It is an error if the name is taken."""

    def collection(self, name: str) -> Collection:
        """Return a handle at no cost. Using it may raise MissingCollectionError."""

    def drop(self, name: str) -> None:
        """Remove a collection, if it exists."""

    def close(self) -> None: ...


class CheckedCollection(Collection):
    """Writes a checksum for each payload key and vector of a point, and verifies what it reads."""

    def __init__(self, unchecked: Collection) -> None:
        self.unchecked = unchecked

    def upsert(self, points: Sequence[Point]) -> None:
        self.unchecked.upsert(list(map(_with_checksums, points)))

    def delete(self, ids: Sequence[str]) -> None:
        self.unchecked.delete(ids)

    def retrieve(
        self, ids: Sequence[str], payload: PayloadKeys = True, vectors: Sequence[str] = ()
    ) -> list[Point]:
        return list(map(verified, self.unchecked.retrieve(ids, _keys(payload, vectors), vectors)))

    def scroll(
        self,
        filter: Json | None = None,
        payload: PayloadKeys = True,
        vectors: Sequence[str] = (),
        limit: int | None = None,
        start: str | None = None,
    ) -> Iterator[Point]:
        keys = _keys(payload, vectors)
        return map(verified, self.unchecked.scroll(filter, keys, vectors, limit, start))

    def count(self, filter: Json | None = None) -> int:
        return self.unchecked.count(filter)

    def query(self, queries: Sequence[Query]) -> list[Answer]:
        answers = self.unchecked.query(
            [replace(query, payload=_keys(query.payload, query.vectors)) for query in queries]
        )
        for answer in answers:
            for point in answer.points:
                verified(point)
        return answers

    def index(self, key: str, spec: IndexSpec) -> None:
        self.unchecked.index(key, spec)

    def optimize(self) -> None:
        self.unchecked.optimize()


def verified(point: Point) -> Point:
    """Take the checksums out of a point that was read. One of format 1 has none, and passes."""
    if (checksums := point.payload.pop(CHECKSUMS, None)) is not None:
        for parts in (point.payload, point.vectors):
            for name, value in parts.items():
                if _checksum(point.id, name, value) not in checksums:
                    raise damaged("The store", f'the "{name}" of a point fails its checksum')
    return point


def _with_checksums(point: Point) -> Point:
    parts = [*point.payload.items(), *point.vectors.items()]
    checksums = " ".join([_checksum(point.id, name, value) for name, value in parts])
    return Point(point.id, point.payload | {CHECKSUMS: checksums}, point.vectors)


def _checksum(id: str, name: str, value: object) -> str:
    """It covers the point's id too, so that another point's whole value does not pass."""
    if isinstance(value, str):
        content = value.encode(errors="replace")
    elif isinstance(value, np.ndarray):
        content = value.astype("<f2").tobytes()  # some vectors are stored as float16
    elif isinstance(value, float | int):
        content = struct.pack("<f", value)  # Qdrant may parse a float64's last digit differently
    else:
        content = b""  # lists are there for filters, which Qdrant evaluates
    return crc32(content, crc32((id + name).encode())).to_bytes(4).hex()


def _keys(payload: PayloadKeys, vectors: Sequence[str]) -> PayloadKeys:
    """Ask for the checksums too, unless only ids are wanted."""
    if payload is True or not (payload or vectors):
        return payload
    return [*(payload or ()), CHECKSUMS]
