"""Vector and index specifications as Qdrant Edge objects."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import qdrant_edge as edge

from steerable_search.errors import UsageError
from steerable_search.store.interface import IndexSpec, VectorSpec

# A key inside the objects of an array, such as items[].id.
ARRAY_KEY = re.compile(r"(\w+)\[\]\.(.+)")
_INDEX_PARAMS: dict[str, Any] = {
    "keyword": edge.KeywordIndexParams,
    "float": edge.FloatIndexParams,
    "bool": edge.BoolIndexParams,
}
# Edge wants a vector in every shard. A sparse one that no point has costs nothing per point.
_PLACEHOLDER = {"unused": edge.EdgeSparseVectorParams()}


def shard_config(vectors: Mapping[str, VectorSpec]) -> edge.EdgeConfig:
    return edge.EdgeConfig(
        vectors={name: _vector_params(spec) for name, spec in vectors.items()},
        sparse_vectors=None if vectors else _PLACEHOLDER,
        # Whether a build is worthwhile is decided before Edge is asked.
        optimizers=edge.EdgeOptimizersConfig(default_segment_number=1, indexing_threshold=1),
        # With one segment of any size, more threads only add the cost of waking them.
        max_search_threads=1,
        wal_enabled=True,
    )


def _vector_params(spec: VectorSpec) -> edge.EdgeVectorParams:
    if spec.searched:
        return edge.EdgeVectorParams(spec.size, edge.Distance.Dot)
    return edge.EdgeVectorParams(
        spec.size,
        edge.Distance.Dot,
        on_disk=True,
        datatype=edge.VectorStorageDatatype.Float16,
        hnsw_config=edge.HnswIndexConfig(0, 100, 10_000, payload_m=0),
    )


def vector_sizes(shard: Path) -> dict[str, int]:
    config = json.loads((shard / "edge_config.json").read_bytes())
    return {name: params["size"] for name, params in config["vectors"].items()}


def index_operation(key: str, spec: IndexSpec) -> edge.UpdateOperation:
    # Told of the array, Edge answers a nested filter from the index, not by reading each payload.
    array = ARRAY_KEY.match(key)
    params = _INDEX_PARAMS[spec.kind](enable_hnsw=spec.links, nested=array[1] if array else None)
    try:
        return edge.UpdateOperation.create_field_index(key, params)
    except ValueError as error:
        raise UsageError(f"Cannot index {key!r}: {error}. Put odd names in quotes.") from error
