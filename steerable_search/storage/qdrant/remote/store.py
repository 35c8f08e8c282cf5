"""The collections of a Qdrant server: our own, and one that someone else made, to import it."""

import math
import os
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np

from steerable_search.errors import (
    MissingCollectionError,
    SteerError,
    StoreError,
    StoreUnavailableError,
    UsageError,
    did_you_mean,
)
from steerable_search.storage.qdrant.interface import (
    HNSW,
    INDEXED_FROM,
    Answer,
    IndexSpec,
    Json,
    PayloadKeys,
    Point,
    Query,
    Stored,
    Vector,
    VectorSpec,
)
from steerable_search.storage.qdrant.remote.endpoint import QUICK, SLOW, Endpoint, encode
from steerable_search.storage.qdrant.rest import pool_request_json, request_json
from steerable_search.storage.qdrant.rules import check_name, check_points, not_json

PAGE = 1000
# Well under Qdrant's limit, so that a request is quick to send again.
UPSERT_BYTES = 8 * 2**20
POLL_SECONDS = 0.5
RECOUNT_SECONDS = 60
_UNNAMED = ""  # vector


class ServerCollection:
    def __init__(self, endpoint: Endpoint, name: str) -> None:
        self._endpoint = endpoint
        self._name = name
        self._size, self._counted_at = 0, -math.inf

    def upsert(self, points: Sequence[Point]) -> None:
        check_points(points)
        for batch in _packed(map(_encode_point, points)):
            self._write("PUT", "/points", b'{"points":[%b]}' % b",".join(batch))

    def delete(self, ids: Sequence[str]) -> None:
        for start in range(0, len(ids), PAGE):
            self._write("POST", "/points/delete", {"points": list(ids[start : start + PAGE])})

    def index(self, key: str, spec: IndexSpec) -> None:
        schema = {"type": spec.kind, "enable_hnsw": spec.links}
        self._write("PUT", "/index", {"field_name": key, "field_schema": schema})

    def optimize(self) -> None:
        while (info := self._endpoint.call("GET", self._name))["status"] != "green":
            if info["status"] == "red":
                raise StoreError(
                    f'The Qdrant server failed to index "{self._name}" '
                    f"({info['optimizer_status']}). See its log."
                )
            if info["status"] == "grey":  # after a restart, work waits for an update
                self._endpoint.call("PATCH", self._name, "", {"optimizers_config": {}}, SLOW)
            time.sleep(POLL_SECONDS)

    def retrieve(
        self, ids: Sequence[str], payload: PayloadKeys = True, vectors: Sequence[str] = ()
    ) -> list[Point]:
        unique = list(dict.fromkeys(ids))
        wanted = {"with_payload": payload or False, "with_vector": list(vectors) or False}
        timeout = QUICK if len(unique) < 100 else SLOW
        points: list[Point] = []
        for start in range(0, len(unique), PAGE):
            body = {"ids": unique[start : start + PAGE], **wanted}
            records = self._endpoint.call("POST", self._name, "/points", body, timeout)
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
        return map(
            _point, self.records(filter, payload or False, list(vectors) or False, limit, start)
        )

    def records(
        self,
        filter: Json | None,
        payload: bool | list[str],
        vectors: bool | list[str],
        limit: int | None = None,
        start: str | None = None,
    ) -> Iterator[Json]:
        """Yield matching points as the server sends them."""
        body: Json = {"filter": filter or None, "with_payload": payload, "with_vector": vectors}
        body |= {"offset": start} if start else {}
        left = sys.maxsize if limit is None else limit
        timeout = QUICK if left < 100 else SLOW
        while left > 0:
            body["limit"] = min(left, PAGE)
            page = self._endpoint.call("POST", self._name, "/points/scroll", body, timeout)
            yield from page["points"]
            body["offset"] = page.get("next_page_offset")
            left = 0 if body["offset"] is None else left - len(page["points"])

    def count(self, filter: Json | None = None) -> int:
        body = {"filter": filter or None, "exact": True}
        return int(self._endpoint.call("POST", self._name, "/points/count", body, SLOW)["count"])

    def query(self, queries: Sequence[Query]) -> list[Answer]:
        if not queries:
            return []
        if time.monotonic() - self._counted_at > RECOUNT_SECONDS:
            self._size = self._endpoint.call("GET", self._name)["points_count"] or 0
            self._counted_at = time.monotonic()
        if self._size < INDEXED_FROM:  # one scan saves the round trips for wider pools
            queries = [replace(query, pool=None, ef=None) for query in queries]
        batch = {"searches": [(pool_request_json if q.pool else request_json)(q) for q in queries]}
        timeout = SLOW if len(queries) >= 100 or not all(q.pool for q in queries) else QUICK
        found = self._endpoint.call("POST", self._name, "/points/query/batch", batch, timeout)
        return [
            Answer(list(map(_point, points)), not query.pool and len(points) < query.limit)
            for query, points in zip(queries, (each["points"] for each in found), strict=True)
        ]

    def _write(self, method: str, path: str, body: Json | bytes) -> None:
        result = self._endpoint.call(method, self._name, f"{path}?wait=true", body, SLOW)
        if result["status"] != "completed":
            raise StoreUnavailableError(
                f"The Qdrant server at {self._endpoint.location} is too busy to confirm a "
                "write. Try again later."
            )


def _point(record: Json) -> Point:
    vectors = record.get("vector") or {}
    return Point(
        record["id"],
        Stored(record.get("payload") or {}),
        Stored({name: np.array(values, np.float32) for name, values in vectors.items()}),
        record.get("score", 0.0),
    )


def _encode_point(point: Point) -> bytes:
    vectors = {name: vector.tolist() for name, vector in point.vectors.items()}
    try:
        return encode({"id": point.id, "vector": vectors, "payload": point.payload})
    except (TypeError, ValueError) as error:
        raise not_json(point) from error


def _packed(points: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch: list[bytes] = []
    size = 0
    for point in points:
        if batch and size + len(point) > UPSERT_BYTES:
            yield batch
            batch, size = [], 0
        batch.append(point)
        size += len(point) + 1
    if batch:
        yield batch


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
