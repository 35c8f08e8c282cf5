"""A query as the body of Qdrant's REST request, which a client in any language can send."""

from steerable_search.storage.qdrant.hnsw import ACORN
from steerable_search.storage.qdrant.interface import Json, PayloadKeys, Query
from steerable_search.storage.qdrant.rules import check_vector


def request_json(query: Query) -> Json:
    """Return the body of POST /collections/{name}/points/query."""
    check_vector(query.using, query.vector)
    body: Json = {
        "query": query.vector.tolist(),
        "using": query.using,
        "limit": query.limit,
        "with_payload": selector(query.payload),
    }
    if query.filter:
        body["filter"] = query.filter
    params: Json = {} if query.ef is None else {"hnsw_ef": query.ef}
    if query.filter:
        params["acorn"] = ACORN
    if query.exact or params:
        body["params"] = {"exact": True} if query.exact else params
    return body


def selector(keys: PayloadKeys) -> bool | list[str]:
    """Spell a choice of payload keys, or of vectors, as Qdrant takes it."""
    return keys if isinstance(keys, bool) else list(keys) or False
