"""A collection of the embedded store: points and queries, to and from Qdrant Edge's objects."""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import qdrant_edge as edge
from qdrant_edge import EdgeShard, Expression, UpdateOperation

from steerable_search.errors import UsageError, damaged
from steerable_search.storage.qdrant.embedded.schema import PLACEHOLDER, index_operation
from steerable_search.storage.qdrant.embedded.shard import BATCH, Shard
from steerable_search.storage.qdrant.interface import (
    EVERY_POINT,
    FAILS,
    Answer,
    IndexSpec,
    Json,
    PayloadKeys,
    Point,
    Query,
    Stored,
    is_storable,
)
from steerable_search.storage.qdrant.rules import check_points, not_json

# Points read in one call to Edge, during which no other thread runs.
PAGE = 256
PAGE_WITH_VECTORS = 64
# For each unit of ef, HNSW takes as long as a scan of this many points, without and with a filter.
SCANNED_PER_EF, FILTERED_PER_EF = 40, 20
_ABSURD_SCORE = 1e15  # beyond the dot product of any vectors that can be stored
_EXACT = edge.SearchParams(exact=True)
_ACORN = edge.AcornSearchParams(enable=True, max_selectivity=1)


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
                EdgeShard.retrieve, page, payload or False, list(vectors) or False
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
        matching = _filter(filter) if filter else None
        offset: Any = start
        left = sys.maxsize if limit is None else limit
        size = PAGE_WITH_VECTORS if vectors else PAGE
        while left > 0:
            request = edge.ScrollRequest(
                offset, min(left, size), matching, payload or False, list(vectors) or False
            )
            records, offset = self.shard.read(EdgeShard.scroll, request)
            yield from map(_point, records)
            left = 0 if offset is None else left - len(records)

    def count(self, filter: Json | None = None) -> int:
        if not filter:
            return self.shard.read(EdgeShard.info).points_count
        return self.shard.read(EdgeShard.count, edge.CountRequest(True, _filter(filter)))

    def query(self, queries: Sequence[Query]) -> list[Answer]:
        self.shard.count_search()
        return list(map(self._answer, queries))

    def _answer(self, query: Query) -> Answer:
        nearest = edge.Query.Nearest(query.vector.tolist(), query.using)
        matching = _filter(query.filter) if query.filter else None
        wanted: Json = {"with_payload": query.payload, "with_vector": list(query.vectors) or False}
        pool = self._pool(query, nearest, matching)
        if pool is None:
            wanted |= {"query": nearest, "filter": matching, "params": _EXACT}
        else:
            # A filter would be handed down to the prefetch, so a formula sinks what fails it.
            score = Expression.Variable("$score")
            if matching:
                fails = Expression.Condition(edge.Filter(must_not=[matching]))
                score = Expression.Sum(
                    [score, Expression.Mult([Expression.Constant(FAILS), fails])]
                )
            wanted |= {
                "prefetches": [pool],
                "query": edge.Formula(score),
                "score_threshold": FAILS / 2,
            }
        hits = self.shard.read(EdgeShard.query, edge.QueryRequest(query.limit, **wanted))
        if hits and not abs(hits[0].score) < _ABSURD_SCORE:  # a garbled vector comes first
            raise damaged(self.shard.folder, "a vector is garbled")
        points = [_point(hit, hit.score) for hit in hits]
        return Answer(points, pool is None and len(points) < query.limit)

    def _pool(
        self, query: Query, nearest: Any, matching: edge.Filter | None
    ) -> edge.Prefetch | None:
        """Return how to find the query's pool, or None if it is quicker to scan what passes."""
        if not (query.pool and query.ef):
            return None
        points = self._about(None)
        # A scan goes through all points of the narrowest condition, whatever the others leave.
        conditions = (matching.must or []) if matching else []
        scanned = min((self._about(edge.Filter([each])) for each in conditions), default=points)
        if points < query.pool or scanned < min(FILTERED_PER_EF * query.ef, points / 3):
            return None
        if points < SCANNED_PER_EF * query.ef or not self.shard.is_navigable(points):
            return edge.Prefetch(query.pool, nearest, params=_EXACT)
        params = edge.SearchParams(query.ef, acorn=_ACORN)
        return edge.Prefetch(query.pool, nearest, params=params, filter=_EVERY_POINT)

    def _about(self, matching: edge.Filter | None) -> int:
        return self.shard.read(EdgeShard.count, edge.CountRequest(False, matching))


def _filter(filter: Json) -> edge.Filter:
    """Edge takes no JSON. This knows the conditions that the product itself makes."""
    clauses: Json = {}
    for name, parts in filter.items():
        if name == "min_should":
            conditions = list(map(_condition, parts["conditions"]))
            clauses[name] = edge.MinShould(conditions, parts["min_count"])
        else:
            clauses[name] = list(map(_condition, parts))
    return edge.Filter(**clauses)


def _condition(condition: Json) -> Any:
    if test := condition.get("match"):
        values = test["any"] if "any" in test else [test["value"]]
        if len(values) != 1:  # Edge checks a single value much faster by itself
            return edge.FieldCondition(condition["key"], edge.MatchAny(values))
        # Edge reads Python's True as the integer 1, but NumPy's as a boolean.
        value: Any = np.bool_(values[0]) if isinstance(values[0], bool) else values[0]
        return edge.FieldCondition(condition["key"], edge.MatchValue(value))
    if bounds := condition.get("range"):
        return edge.FieldCondition(condition["key"], range=edge.RangeFloat(**bounds))
    if nested := condition.get("nested"):
        return edge.NestedCondition(nested["key"], _filter(nested["filter"]))
    if "has_id" in condition:
        return edge.HasIdCondition(set(condition["has_id"]))
    if "is_empty" in condition:
        return edge.IsEmptyCondition(condition["is_empty"]["key"])
    return _filter(condition)


_EVERY_POINT = _filter(EVERY_POINT)


def _point(record: Any, score: float = 0.0) -> Point:
    vectors = Stored()
    for name, values in (record.vector or {}).items():
        vectors[name] = np.fromiter(values, np.float32, len(values))
        if not is_storable(vectors[name]):
            raise damaged("The store", "a vector is garbled")
    return Point(str(record.id), Stored(record.payload or ()), vectors, score)


def _upsert(points: Sequence[Point], filler: Json) -> UpdateOperation:
    converted = []
    for point in points:
        vectors = filler | {name: vector.tolist() for name, vector in point.vectors.items()}
        try:
            converted.append(edge.Point(point.id, vectors, point.payload))
        except (TypeError, ValueError) as error:
            raise not_json(point) from error
    return UpdateOperation.upsert_points(converted)
