"""A collection of the embedded store: points and queries, to and from Qdrant Edge's objects."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import qdrant_edge as edge
from qdrant_edge import EdgeShard, UpdateOperation

from steerable_search.errors import UsageError
from steerable_search.storage.qdrant.embedded.faults import Stored
from steerable_search.storage.qdrant.embedded.filters import edge_filter
from steerable_search.storage.qdrant.embedded.schema import PLACEHOLDER, index_operation
from steerable_search.storage.qdrant.embedded.search import search
from steerable_search.storage.qdrant.embedded.shard import BATCH, Shard
from steerable_search.storage.qdrant.interface import (
    Answer,
    IndexSpec,
    Json,
    PayloadKeys,
    Point,
    Query,
)
from steerable_search.storage.qdrant.request import selector
from steerable_search.storage.qdrant.rules import check_points, damaged, is_storable, not_json

# Points read in one call to Edge, during which no other thread runs.
PAGE = 256
PAGE_WITH_VECTORS = 64
_ABSURD_SCORE = 1e15  # beyond the dot product of any vectors that can be stored


class EdgeCollection:
    def __init__(self, shard: Shard) -> None:
        self.shard = shard

    def upsert(self, points: Sequence[Point]) -> None:
        check_points(points)
        # Edge logs an operation before it checks it, and then fails halfway through.
        sizes = self.shard.vector_sizes()
        filler = {PLACEHOLDER: [0.0]} if sizes.pop(PLACEHOLDER, None) else {}
        for point in points:
            for name, vector in point.vectors.items():
                if vector.shape != (sizes.get(name),):
                    raise UsageError(
                        f'The vector "{name}" of shape {vector.shape} does not fit the collection '
                        f'"{self.shard.folder.name}", whose vectors have the sizes {sizes}.'
                    )
        batches = (points[start : start + BATCH] for start in range(0, len(points), BATCH))
        self.shard.write(([p.id for p in batch], _upsert(batch, filler)) for batch in batches)

    def delete(self, ids: Sequence[str]) -> None:
        batches = (list[Any](ids[start : start + PAGE]) for start in range(0, len(ids), PAGE))
        self.shard.write((batch, UpdateOperation.delete_points(batch)) for batch in batches)

    def index(self, key: str, spec: IndexSpec) -> None:
        self.shard.write([((), index_operation(key, spec))])

    def optimize(self) -> None:
        self.shard.optimize()

    def retrieve(
        self, ids: Sequence[str], payload: PayloadKeys = True, vectors: Sequence[str] = ()
    ) -> list[Point]:
        unique = list(dict.fromkeys(ids))
        points: list[Point] = []
        size = PAGE_WITH_VECTORS if vectors else PAGE
        for start in range(0, len(unique) or 1, size):
            page = unique[start : start + size]
            records = self.shard.read(
                EdgeShard.retrieve, page, selector(payload), selector(vectors)
            )
            points += map(_point, records)
        return points

    def scroll(
        self,
        filter: Json | None = None,
        payload: PayloadKeys = True,
        vectors: Sequence[str] = (),
        limit: int | None = None,
        start: str | None = None,
    ) -> Iterator[Point]:
        matching = edge_filter(filter)
        offset: Any = start
        left = sys.maxsize if limit is None else limit
        size = PAGE_WITH_VECTORS if vectors else PAGE
        while left > 0:
            request = edge.ScrollRequest(
                offset, min(left, size), matching, selector(payload), selector(vectors)
            )
            records, offset = self.shard.read(EdgeShard.scroll, request)
            yield from map(_point, records)
            left = 0 if offset is None else left - len(records)

    def count(self, filter: Json | None = None) -> int:
        if not filter:
            return self.shard.read(EdgeShard.info).points_count
        return self.shard.read(EdgeShard.count, edge.CountRequest(True, edge_filter(filter)))

    def query(self, queries: Sequence[Query]) -> list[Answer]:
        answers = search(self.shard, queries)
        for answer in answers:  # a garbled vector comes first, with NaN or a vast score
            if answer.scores and not abs(answer.scores[0]) < _ABSURD_SCORE:
                raise damaged(self.shard.folder, "a vector is garbled")
        return answers


def _point(record: Any) -> Point:
    vectors = Stored()
    for name, values in (record.vector or {}).items():
        vectors[name] = np.fromiter(values, np.float32, len(values))
        if not is_storable(vectors[name]):
            raise damaged("The store", "a vector is garbled")
    return Point(str(record.id), Stored(record.payload or ()), vectors)


def _upsert(points: Sequence[Point], filler: Json) -> UpdateOperation:
    converted = []
    for point in points:
        vectors = filler | {name: vector.tolist() for name, vector in point.vectors.items()}
        try:
            converted.append(edge.Point(point.id, vectors, point.payload))
        except (TypeError, ValueError) as error:
            raise not_json(point) from error
    return UpdateOperation.upsert_points(converted)
