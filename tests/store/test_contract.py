"""What every store does alike."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from steerable_search.errors import MissingCollectionError, StoreError, UsageError
from steerable_search.storage.qdrant.interface import (
    CheckedCollection,
    IndexSpec,
    Point,
    Query,
    VectorSpec,
)
from steerable_search.storage.qdrant.remote import store as remote
from tests.store.points import VECTORS, numbers, point, point_id, vector


@pytest.fixture
def collection(store, name):
    return store.create(name, VECTORS, {"n": IndexSpec("float")})


def test_collections_are_made_listed_and_dropped(store, name):
    handle = store.collection(name)
    assert name not in store.names()
    store.create(name, VECTORS, {}).upsert([point(1)])
    assert name in store.names()
    with pytest.raises(StoreError, match="already has"):
        store.create(name, VECTORS, {})
    assert handle.count() == 1
    store.drop(name)
    store.drop(name)
    assert name not in store.names()
    store.create(name, {}, {})
    assert handle.count() == 0


def test_every_use_of_a_dropped_collection_says_so(store, name, collection):
    collection.upsert([point(1)])
    store.drop(name)
    for use in [
        collection.count,
        collection.optimize,
        lambda: collection.upsert([point(1)]),
        lambda: collection.delete([point_id(1)]),
        lambda: collection.retrieve([point_id(1)]),
        lambda: list(collection.scroll()),
        lambda: collection.query([Query(vector(1, 0, 0, 0), "search", 1)]),
        lambda: collection.index("n", IndexSpec("float")),
    ]:
        with pytest.raises(MissingCollectionError, match=name):
            use()
    assert name not in store.names()


@pytest.mark.parametrize("bad", ["", "..", "../x", "a/b", "a?b", ".lock"])
def test_a_name_cannot_be_a_path(store, bad):
    with pytest.raises(UsageError, match="cannot name"):
        store.drop(bad)


def test_a_collection_without_vectors_keeps_any_json(store, name):
    payload = {
        "text": 'é "\n\x00 👕',
        "kinds": [True, 1, 1.5, 2.0, -3, None, [], {}],
        "a.b c": {"deep": [{"x": "007"}]},
        "large": "0123456789" * 400_000,
    }
    collection = store.create(name, {}, {})
    collection.upsert([Point(point_id(1), payload)])
    [found] = collection.retrieve([point_id(1)])
    assert found == Point(point_id(1), payload)
    assert list(map(type, found.payload["kinds"])) == list(map(type, payload["kinds"]))


def test_retrieve_returns_what_was_asked_for_and_exists(collection):
    both = {"search": vector(3, 0.1, 0, -1), "tap": vector(0.1, 2, 300)}
    collection.upsert([Point(point_id(1), {"a": 1, "b": 2}, both), Point(point_id(2))])
    [found] = collection.retrieve([point_id(n) for n in (1, 1, 9)], ["b"], ["search", "tap"])
    assert found.payload == {"b": 2}
    assert found.vectors["tap"].dtype == np.float32
    np.testing.assert_array_equal(found.vectors["search"], both["search"])
    np.testing.assert_allclose(found.vectors["tap"], both["tap"], rtol=1e-3)
    assert collection.retrieve([point_id(1)], False) == [Point(point_id(1))]
    assert collection.retrieve([point_id(1)], []) == [Point(point_id(1))]
    assert collection.retrieve([point_id(2)], True, ["tap"]) == [Point(point_id(2))]
    assert collection.retrieve([]) == []


def test_upsert_replaces_the_whole_point_and_delete_removes_it(collection):
    collection.upsert([point(1, old=True), point(2)])
    collection.upsert([Point(point_id(1), {"new": True}, {"tap": vector(1, 2, 3)})])
    [found] = collection.retrieve([point_id(1)], True, ["search", "tap"])
    assert (found.payload, list(found.vectors)) == ({"new": True}, ["tap"])
    assert numbers(collection.query([Query(vector(1, 0, 0, 0), "search", 5)])[0].points) == [2]
    collection.delete([point_id(1), point_id(9)])
    collection.upsert([])
    collection.delete([])
    assert numbers(collection.scroll()) == [2]
    assert collection.count() == 1


def test_more_than_a_page_is_read_and_deleted_whole(collection):
    collection.upsert([point(n) for n in reversed(range(1100))])
    ids = [point_id(n) for n in range(1100)]
    assert numbers(collection.scroll(vectors=["search"])) == list(range(1100))
    assert numbers(collection.scroll(limit=1050)) == list(range(1050))
    assert numbers(collection.scroll(limit=0)) == []
    late = {"must": [{"key": "n", "range": {"gte": 50}}]}
    assert numbers(collection.scroll(late, False)) == list(range(50, 1100))
    assert sorted(numbers(collection.retrieve(ids))) == list(range(1100))
    collection.delete(ids[1:])
    assert collection.count() == 1


def test_each_query_ranks_by_dot_product(collection):
    points = [point(n, other=0) for n in range(50)]
    collection.upsert(points)
    collection.optimize()
    direction = vector(2, -1, 0.5, 0)
    scores = np.array([p.vectors["search"] @ direction for p in points])
    early = {"must": [{"key": "n", "range": {"lt": 10}}]}
    answers = collection.query(
        [
            Query(direction, "search", 5, pool=20, ef=64),
            Query(-direction, "search", 1, payload=False),
            Query(direction, "search", 20, early, ["n"]),
        ]
    )
    best, worst, filtered = (answer.points for answer in answers)
    assert [answer.is_whole for answer in answers] == [False, False, True]
    assert numbers(best) == np.argsort(-scores)[:5].tolist()
    assert [hit.score for hit in best] == pytest.approx(np.sort(scores)[::-1][:5], abs=1e-5)
    assert (numbers(worst), worst[0].payload) == ([scores.argmin()], {})
    assert [hit.payload for hit in filtered] == [{"n": n} for n in np.argsort(-scores[:10])]
    assert collection.query([]) == []


def test_a_pool_is_found_first_and_then_filtered(collection, monkeypatch):
    monkeypatch.setattr(remote, "INDEXED_FROM", 0)
    collection.upsert(
        [Point(point_id(n), {"n": n}, {"search": vector(n, 0, 0, 0)}) for n in range(50)]
    )
    low = {"must": [{"key": "n", "range": {"lt": 43}}]}
    [answer] = collection.query([Query(vector(1, 0, 0, 0), "search", 5, low, pool=10, ef=64)])
    assert [(hit.payload["n"], hit.score) for hit in answer.points] == [
        (42, 42),
        (41, 41),
        (40, 40),
    ]
    assert not answer.is_whole


def test_a_vector_that_is_not_searched_can_be_scanned(collection):
    collection.upsert([Point(point_id(n), {}, {"tap": vector(n, 0, 0)}) for n in (1, 3, 2)])
    assert numbers(collection.query([Query(vector(1, 0, 0), "tap", 9)])[0].points) == [3, 2, 1]


@pytest.mark.parametrize(
    "bad",
    [
        Point(point_id(1), {}, {"search": vector(np.nan, 0, 0, 0)}),
        Point(point_id(1), {}, {"tap": vector(1e6, 0, 0)}),
        Point(point_id(1), {}, {"search": vector(1, 2)}),
        Point(point_id(1), {}, {"unknown": vector(1, 2)}),
        Point(point_id(1), {"price": float("nan")}),
        Point(point_id(1), {"title": "\ud800"}),
        Point("SKU-1"),
    ],
)
def test_a_bad_point_is_refused_and_harms_nothing(collection, bad):
    collection.upsert([point(1)])
    with pytest.raises(UsageError):
        collection.upsert([bad])
    [kept] = collection.scroll(vectors=["search"])
    assert kept.payload == {"n": 1}
    np.testing.assert_array_equal(kept.vectors["search"], point(1).vectors["search"])


def test_a_query_vector_of_another_size_is_refused(collection):
    collection.upsert([point(1)])
    with pytest.raises(UsageError):
        collection.query([Query(vector(1, 2), "search", 1)])


def test_a_key_can_be_indexed_late_and_twice(collection):
    collection.upsert([point(1, color="red"), point(2, color="blue")])
    for _ in range(2):
        collection.index("color", IndexSpec("keyword", links=True))
    assert collection.count({"must": [{"key": "color", "match": {"value": "red"}}]}) == 1


def test_threads_share_a_collection(collection):
    def write_then_read(number):
        collection.upsert([point(number)])
        return numbers(collection.retrieve([point_id(number)]))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_then_read, range(24))) == [[n] for n in range(24)]
    assert collection.count() == 24


def test_checksums_survive_what_a_store_does_to_numbers_and_text(store, name):
    chance = np.random.default_rng(0)
    specs = {"full": VectorSpec(64, searched=True), "half": VectorSpec(64)}
    checked = CheckedCollection(store.create(name, specs, {}))
    points = []
    for number in range(200):
        values = (chance.normal(size=64) * 10.0 ** chance.integers(-10, 4, 64)).astype(np.float32)
        payload = {"at": chance.uniform(1e9, 2e9), "hub": chance.random(), "text": "é\0\U0001f455"}
        points.append(Point(point_id(number), payload, dict.fromkeys(specs, values)))
    checked.upsert(points)
    assert len(list(checked.scroll(vectors=list(specs)))) == 200
    first, second = checked.unchecked.scroll(limit=2)
    checked.unchecked.upsert([Point(first.id, second.payload, points[0].vectors)])
    with pytest.raises(StoreError, match="checksum"):  # control: another point's payload
        checked.retrieve([first.id], ["hub"])
