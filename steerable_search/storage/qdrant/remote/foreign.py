"""Reading a collection that someone else made, in order to import it."""

import os
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from steerable_search.errors import UsageError, did_you_mean
from steerable_search.storage.qdrant.interface import Json, Vector
from steerable_search.storage.qdrant.remote.endpoint import Endpoint
from steerable_search.storage.qdrant.remote.store import ServerCollection

_UNNAMED = ""


def read_points(
    url: str, name: str, vector: str | None, api_key: str | None
) -> Iterator[tuple[str, Json, Vector]]:
    # Never the default key, which belongs to the store's server.
    key = os.environ.get("QDRANT_SOURCE_API_KEY", "") if api_key is None else api_key
    with closing(Endpoint(url, key)) as endpoint:
        vectors = endpoint.call("GET", name)["config"]["params"].get("vectors") or {}
        chosen = _choose(name, vectors, vector)
        wanted = True if chosen == _UNNAMED else [chosen]
        for record in ServerCollection(endpoint, name).records(None, True, wanted):
            values = record.get("vector") or []
            if isinstance(values, dict):
                values = values.get(chosen, [])
            yield str(record["id"]), record.get("payload") or {}, np.array(values, np.float32)


def _choose(collection: str, vectors: Json, wanted: str | None) -> str:
    if isinstance(vectors.get("size"), int):
        vectors = {_UNNAMED: vectors}
    dense = sorted(name for name, params in vectors.items() if not params.get("multivector_config"))
    if not dense:
        raise UsageError(
            f'The collection "{collection}" has no dense vector to import. Ingest its photos.'
        )
    if wanted is None and len(dense) == 1:
        return dense[0]
    if wanted is not None and wanted in dense:
        return wanted
    names = ", ".join(f'"{name}"' if name else "one with no name" for name in dense)
    if wanted is None:
        raise UsageError(
            f'The collection "{collection}" has several vectors: {names}. Name the one to import.'
        )
    raise UsageError(
        f'The collection "{collection}" has no dense vector "{wanted}"; it has {names}.'
        + did_you_mean(wanted, dense)
    )
