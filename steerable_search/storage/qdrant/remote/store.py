"""The collections of a Qdrant server."""

from collections.abc import Mapping
from contextlib import suppress

from steerable_search.errors import MissingCollectionError, SteerError
from steerable_search.storage.qdrant.interface import HNSW, IndexSpec, Json, VectorSpec
from steerable_search.storage.qdrant.remote.collection import ServerCollection
from steerable_search.storage.qdrant.remote.endpoint import SLOW, Endpoint
from steerable_search.storage.qdrant.rules import check_name


class ServerStore:
    shared = True

    def __init__(self, url: str, api_key: str | None) -> None:
        self._endpoint = Endpoint(url, api_key)
        self.location = self._endpoint.location

    def names(self) -> list[str]:
        return sorted(entry["name"] for entry in self._endpoint.call("GET", None)["collections"])

    def collection(self, name: str) -> ServerCollection:
        return ServerCollection(self._endpoint, check_name(name))

    def create(
        self, name: str, vectors: Mapping[str, VectorSpec], indexes: Mapping[str, IndexSpec]
    ) -> ServerCollection:
        collection = self.collection(name)
        params = {vector: _vector_params(spec) for vector, spec in vectors.items()}
        self._endpoint.call("PUT", name, "", {"vectors": params, "on_disk_payload": True}, SLOW)
        try:
            for key, spec in indexes.items():
                collection.index(key, spec)
        except BaseException:
            with suppress(SteerError):
                self.drop(name)
            raise
        return collection

    def drop(self, name: str) -> None:
        with suppress(MissingCollectionError):
            self._endpoint.call("DELETE", check_name(name), timeout=SLOW)

    def close(self) -> None:
        self._endpoint.close()


def _vector_params(spec: VectorSpec) -> Json:
    params: Json = {"size": spec.size, "distance": "Dot"}
    if spec.searched:
        return params | {"hnsw_config": HNSW}
    return params | {
        "datatype": "float16",
        "on_disk": True,
        "hnsw_config": {"m": 0, "payload_m": 0},
    }
