"""Vector and index specifications as Qdrant Edge objects."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import qdrant_edge as edge

from steerable_search.errors import UsageError
from steerable_search.storage.qdrant.interface import HNSW, IndexSpec, VectorSpec

# A key inside the objects of an array, such as items[].id.
ARRAY_KEY = re.compile(r"(\w+)\[\]\.(.+)")
_INDEX_PARAMS: dict[str, Any] = {
    "keyword": edge.KeywordIndexParams,
    "float": edge.FloatIndexParams,
    "bool": edge.BoolIndexParams,
}
# Edge wants a vector in every shard, and seals only segments whose points have one.
PLACEHOLDER = "_placeholder"
_UNLIMITED = 2**40


def shard_config(vectors: Mapping[str, VectorSpec], *, build: bool = False) -> edge.EdgeConfig:
    """Say what Edge's optimizer does: seal new points as they are, or build one indexed segment."""
    vectors = vectors or {PLACEHOLDER: VectorSpec(1)}
    return edge.EdgeConfig(
        vectors={name: _vector_params(spec, build) for name, spec in vectors.items()},
        # Qdrant's default. Left out, it would be taken from a sealed segment, which has no links.
        hnsw_config=edge.HnswIndexConfig(16, 100, 10_000),
        optimizers=edge.EdgeOptimizersConfig(
            default_segment_number=1 if build else _UNLIMITED,
            max_segment_size=_UNLIMITED,
            vacuum_min_vector_number=1000 if build else _UNLIMITED,
            indexing_threshold=1,  # whether the work is worthwhile is decided before Edge is asked
        ),
        # With one segment of any size, more threads only add the cost of waking them.
        max_search_threads=1,
        id_tracker_memory=edge.Memory.Pinned if build and has_hnsw(vectors) else edge.Memory.Cold,
        wal_enabled=True,
    )


def has_hnsw(vectors: Mapping[str, VectorSpec]) -> bool:
    return any(spec.searched for spec in vectors.values())


def _vector_params(spec: VectorSpec, build: bool) -> edge.EdgeVectorParams:
    no_graph = edge.HnswIndexConfig(0, 100, 10_000, payload_m=0)
    if spec.searched:
        graph = edge.HnswIndexConfig(**HNSW) if build else no_graph
        return edge.EdgeVectorParams(spec.size, edge.Distance.Dot, hnsw_config=graph)
    half = edge.VectorStorageDatatype.Float16
    return edge.EdgeVectorParams(
        spec.size, edge.Distance.Dot, on_disk=True, datatype=half, hnsw_config=no_graph
    )


def vector_specs(shard: Path) -> dict[str, VectorSpec]:
    return {
        name: VectorSpec(params["size"], searched=not params.get("on_disk"))
        for name, params in _saved_config(shard)["vectors"].items()
    }


def can_seal(shard: Path) -> bool:
    """Whether Edge's optimizer would only seal. Once a shard has HNSW, it would build that."""
    return bool(_saved_config(shard)["optimizers"]["default_segment_number"] == _UNLIMITED)


def _saved_config(shard: Path) -> Any:
    return json.loads((shard / "edge_config.json").read_bytes())


def index_operation(key: str, spec: IndexSpec) -> edge.UpdateOperation:
    # Told of the array, Edge answers a nested filter from the index, not by reading each payload.
    array = ARRAY_KEY.match(key)
    memory = edge.Memory.Pinned if spec.on_heap else edge.Memory.Cold
    params = _INDEX_PARAMS[spec.kind](
        enable_hnsw=spec.links, nested=array[1] if array else None, memory=memory
    )
    try:
        return edge.UpdateOperation.create_field_index(key, params)
    except ValueError as error:
        raise UsageError(f"Cannot index {key!r}: {error}. Put odd names in quotes.") from error
