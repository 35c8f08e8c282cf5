"""Queries as bodies of POST /collections/{name}/points/query, which any client can send."""

from steerable_search.storage.qdrant.interface import EVERY_POINT, FAILS, Json, Query

# Plain HNSW found 14% of the top 10 under a filter that keeps 6% of the points. ACORN, which looks
# past the neighbors that fail the filter, found 98%. An unindexed filter is taken to keep half.
_ACORN = {"enable": True, "max_selectivity": 0.6}


def request_json(query: Query) -> Json:
    """Leave out the pool: HNSW searches under the filter or, without an ef, all is scanned."""
    params = {"hnsw_ef": query.ef, "acorn": _ACORN} if query.ef else {"exact": True}
    body = {"query": query.vector.tolist(), "using": query.using, "limit": query.limit}
    body |= {"filter": query.filter} if query.filter else {}
    body |= {"with_vector": list(query.vectors)} if query.vectors else {}
    return body | {"with_payload": query.payload, "params": params}


def pool_request_json(query: Query) -> Json:
    """A filter would be handed down to the prefetch, so a formula sinks the points that fail."""
    pool = {
        "query": query.vector.tolist(),
        "using": query.using,
        "limit": query.pool,
        "filter": EVERY_POINT,
        "params": {"hnsw_ef": query.ef, "acorn": _ACORN | {"max_selectivity": 1}},
    }
    penalty = [{"mult": [FAILS, {"must_not": [query.filter]}]}] if query.filter else []
    return {
        "prefetch": pool,
        "query": {"formula": {"sum": ["$score", *penalty]}},
        "score_threshold": FAILS / 2,
        "limit": query.limit,
        "with_payload": query.payload,
        "with_vector": list(query.vectors) or False,
    }
