"""What only a server can do wrong, played by the stand-in."""

import traceback
from contextlib import closing

import httpx
import pytest
from qdrant_client import models

from steerable_search.errors import (
    MissingCollectionError,
    StoreError,
    StoreUnavailableError,
    UsageError,
)
from steerable_search.storage.qdrant import open_store, read_collection
from steerable_search.storage.qdrant.interface import IndexSpec, Query
from steerable_search.storage.qdrant.remote import endpoint
from steerable_search.storage.qdrant.remote import store as server_collection
from tests.store.points import VECTORS, point, point_id, vector
from tests.store.stand_in import description

QUERY = Query(vector(1, 0, 0, 0), "search", 3, pool=32, ef=64)


class Clock:
    """Stands in for the time module, so that no test waits."""

    def __init__(self):
        self.pauses = []
        self.sleep = self.pauses.append

    def monotonic(self):
        return sum(self.pauses)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(endpoint, "time", clock)
    monkeypatch.setattr(server_collection, "time", clock)
    monkeypatch.delenv("QDRANT_API_KEY", raising=False)
    return clock


@pytest.fixture
def collection(server):
    with closing(open_store(server.url)) as store:
        collection = store.create("c", VECTORS, {})
        server.requests.clear()
        yield collection


def test_a_search_is_one_request_and_a_small_collection_is_scanned(server, collection, monkeypatch):
    collection.query([QUERY])  # the first one also asks for the size
    server.requests.clear()
    collection.query([QUERY, QUERY])
    monkeypatch.setattr(server_collection, "INDEXED_FROM", 0)
    collection.query([QUERY])
    small, large = (request.body["searches"] for request in server.requests)
    assert [each["params"] for each in small] == 2 * [{"exact": True}]
    assert (large[0]["prefetch"]["limit"], large[0]["prefetch"]["params"]["hnsw_ef"]) == (32, 64)


@pytest.mark.parametrize("status", [429, 500, 503])
def test_a_passing_failure_is_retried(server, collection, status):
    server.fail(status, times=2)
    collection.upsert([point(1)])
    assert len(server.requests) == 3
    assert collection.count() == 1


def test_retry_after_is_obeyed_for_as_long_as_the_caller_can_wait(server, collection, clock):
    server.fail(429, retry_after=20)
    collection.upsert([point(1)])
    server.fail(429, retry_after=20)
    with pytest.raises(StoreUnavailableError, match="429"):
        collection.query([QUERY])
    assert clock.pauses == [20]


def test_an_outage_surfaces_soon_and_ends_by_itself(server, collection, clock):
    server.down = True
    with pytest.raises(StoreUnavailableError, match=server.url):
        collection.count()
    assert 0 < sum(clock.pauses) <= 3
    server.down = False
    assert collection.count() == 0


def test_the_key_comes_from_the_environment(server, monkeypatch):
    server.api_key = "right"
    with (
        closing(open_store(server.url)) as store,
        pytest.raises(StoreError, match="QDRANT_API_KEY"),
    ):
        store.names()
    monkeypatch.setenv("QDRANT_API_KEY", "right\n")
    with closing(open_store(server.url)) as store:
        assert store.names() == []


@pytest.mark.parametrize("status", [400, 403, 500])
def test_no_error_shows_a_credential(server, status):
    key, password = "hidden-key", "hidden-password"
    server.fail(status, times=9, message=f"Bad key {key}")
    with closing(open_store(server.url.replace("//", f"//me:{password}@"), api_key=key)) as store:
        assert store.location == server.url
        with pytest.raises((StoreError, UsageError)) as caught:
            store.collection("c").count()
    assert "hidden" not in "".join(traceback.format_exception(caught.value))


def test_a_wrong_address_is_named_as_such(server):
    with closing(open_store(f"{server.url}/dashboard")) as store:
        for use in (store.names, store.collection("c").count):
            with pytest.raises(StoreError, match="does not answer like Qdrant"):
                use()
    for url in ("grpc://127.0.0.1:6334", "http://", "http://127.0.0.1:port"):
        with pytest.raises(UsageError, match="URL is not valid"):
            open_store(url)


def test_strict_mode_names_the_key_that_lacks_an_index(collection):
    inner = {"must": [{"key": "brand", "match": {"value": "x"}}]}
    filter = {"must": [{"nested": {"key": "items", "filter": inner}}]}
    with pytest.raises(UsageError, match=r"items\[\]\.brand.*--index"):
        collection.count(filter)
    collection.index("items[].brand", IndexSpec("keyword"))
    assert collection.count(filter) == 0


def test_a_failed_create_leaves_no_collection(server):
    with closing(open_store(server.url)) as store:
        with pytest.raises(UsageError, match="maximum number"):
            store.create("c", {}, {f"k{n}": IndexSpec("bool") for n in range(101)})
        assert store.names() == []


def test_requests_stay_under_the_size_limit(server, collection):
    collection.upsert([point(n, text="x" * 3_000_000) for n in range(12)])
    assert sum(request.size for request in server.requests) > server.max_bytes
    with pytest.raises(UsageError, match="32 MB"):
        collection.upsert([point(99, text="x" * server.max_bytes)])
    assert collection.count() == 12


def test_optimize_waits_for_green(server, collection):
    server.qdrant.statuses += ["grey", "yellow"]
    collection.optimize()
    assert [request.method for request in server.requests] == ["GET", "PATCH", "GET", "GET"]
    server.qdrant.statuses += ["red"]
    with pytest.raises(StoreError, match="failed to index"):
        collection.optimize()


def test_the_stand_in_checks_requests_against_the_api_description(server):
    if description() is None:
        pytest.skip("STEER_TEST_DATA is not set")
    httpx.put(f"{server.url}/collections/c", json={"vectors": {}}).raise_for_status()
    misspelled = {"field_name": "a", "field_schema": {"type": "bool", "enable_hsnw": True}}
    answer = httpx.put(f"{server.url}/collections/c/index", json=misspelled)
    assert "Not in the API description" in answer.text


def own_collection(server, config, points):
    server.qdrant.client.create_collection("my shop", config)
    structs = [
        models.PointStruct(id=id, vector=vectors, payload={"a": 1}) for id, vectors in points
    ]
    server.qdrant.client.upsert("my shop", structs)


def read(server, vector=None):
    return [(id, p, v.tolist()) for id, p, v in read_collection(server.url, "my shop", vector)]


PLANE = models.VectorParams(size=2, distance="Dot")


def test_reading_an_unnamed_vector_sends_no_write(server):
    own_collection(server, PLANE, [(n, [n, 1]) for n in range(1001)])
    assert read(server) == [(str(n), {"a": 1}, [n, 1]) for n in range(1001)]
    assert {(request.method, request.path) for request in server.requests} == {
        ("GET", "/collections/my%20shop"),
        ("POST", "/collections/my%20shop/points/scroll"),
    }


def test_one_of_several_vectors_must_be_named(server):
    with pytest.raises(MissingCollectionError):
        read(server)
    points = [(point_id(1), {"image": [1, 2], "size": [3, 4]}), (point_id(2), {"size": [5, 6]})]
    own_collection(server, {"image": PLANE, "size": PLANE}, points)
    with pytest.raises(UsageError, match='several vectors: "image", "size"'):
        read(server)
    with pytest.raises(UsageError, match='Did you mean "image"'):
        read(server, "imgae")
    assert read(server, "image") == [(point_id(1), {"a": 1}, [1, 2]), (point_id(2), {"a": 1}, [])]
