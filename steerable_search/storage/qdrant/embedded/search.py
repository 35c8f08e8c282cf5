"""One query to a shard: how Edge should look for its points, and reading their payloads.

Edge parses a point's whole payload to return one key of it, which for a page of hits takes as long
as the search. So payloads are read only as far as they are used, and remembered until a write.
"""

import sys
from collections.abc import Iterator, Sequence
from typing import Any

import qdrant_edge as edge
from qdrant_edge import EdgeShard

from steerable_search.storage.qdrant.embedded.faults import Stored
from steerable_search.storage.qdrant.embedded.filters import edge_filter
from steerable_search.storage.qdrant.embedded.shard import Memo, Shard
from steerable_search.storage.qdrant.hnsw import ACORN, GRAPH
from steerable_search.storage.qdrant.interface import Answer, Json, Point, Query
from steerable_search.storage.qdrant.request import selector
from steerable_search.storage.qdrant.rules import check_vector

# For each unit of ef, ACORN takes as long as scanning this many points that pass the filter.
SCANNED_PER_EF = 200
_ACORN = edge.AcornSearchParams(**ACORN)
READ_AT_ONCE = 12  # payloads: a page of ten, the query's own, and one to tell whether it ties
MAX_REMEMBERED = 128 * 2**20  # bytes
_ENTRY_BYTES = 450  # beside the payload's values


def search(shard: Shard, queries: Sequence[Query]) -> list[Answer]:
    answers, last = [], None
    for query in queries:
        if last is None or query.vector is not last.vector or query.using != last.using:
            check_vector(query.using, query.vector)
            nearest, last = edge.Query.Nearest(query.vector.tolist(), query.using), query
        matching, memo = edge_filter(query.filter), shard.memo
        request = edge.SearchRequest(
            nearest, query.limit, None, matching, _params(shard, query, matching), False, False
        )
        hits = shard.read(EdgeShard.search, request)
        answers.append(Answer([hit.score for hit in hits], _points(shard, query, hits, memo)))
    shard.count_search()
    return answers


def _params(shard: Shard, query: Query, matching: edge.Filter | None) -> edge.SearchParams:
    if matching is None or query.exact:
        return edge.SearchParams(query.ef, query.exact)
    linked_from = GRAPH["full_scan_threshold"] * 1024 / query.vector.nbytes
    if query.along and _about(shard, edge_filter({"must": [query.along]})) > linked_from:
        return edge.SearchParams(query.ef)
    passing = _about(shard, matching)
    few = passing <= SCANNED_PER_EF * max(query.ef or 0, GRAPH["ef_construct"])
    scan = few and passing <= ACORN["max_selectivity"] * _about(shard, None)
    return edge.SearchParams(query.ef, scan, acorn=_ACORN)


def _about(shard: Shard, matching: edge.Filter | None) -> int:
    return shard.read(EdgeShard.count, edge.CountRequest(False, matching))


def _points(shard: Shard, query: Query, hits: list[Any], memo: Memo | None) -> Iterator[Point]:
    """`memo` is the shard's from before the search."""
    known = memo.payloads.setdefault(query.payload, {}) if memo else {}
    for start in range(0, len(hits), READ_AT_ONCE):
        batch = hits[start : start + READ_AT_ONCE]
        ids = [hit.id for hit in batch]
        records: list[Any] = []
        if memo and (unread := [id for id in ids if id.int not in known]):
            records = shard.read(EdgeShard.retrieve, unread, selector(query.payload), False)
        if memo is None or memo is not shard.memo:
            known, memo, records = {}, None, _still_matching(shard, query, ids)
        for record in records:
            id, payload = record.id, record.payload or Stored()
            known[id.int] = str(id), payload
            if memo:
                memo.size += _ENTRY_BYTES + sum(map(sys.getsizeof, payload.values()))
        if memo and memo.size > MAX_REMEMBERED:
            memo.payloads, memo.size = {}, 0
        for id, hit in zip(ids, batch, strict=True):
            if found := known.get(id.int):
                yield Point(*found, {}, hit.score)


def _still_matching(shard: Shard, query: Query, ids: list[Any]) -> list[Any]:
    """Read points that a write may have changed or removed since they were found."""
    conditions: list[Json] = [{"has_id": ids}, *([query.filter] if query.filter else [])]
    matching = edge_filter({"must": conditions})
    request = edge.ScrollRequest(None, len(ids), matching, selector(query.payload), False)
    return shard.read(EdgeShard.scroll, request)[0]
