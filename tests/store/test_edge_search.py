"""The embedded store reads payloads late and remembers them, and must never show a stale one."""

from contextlib import closing

import pytest

from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.embedded import search
from steerable_search.storage.qdrant.interface import Query
from tests.store.points import VECTORS, numbers, point, point_id, vector

CHEAP = {"must": [{"key": "price", "range": {"lt": 10}}]}


@pytest.fixture
def collection(tmp_path):
    with closing(open_store(tmp_path, create=True)) as store:
        collection = store.create("c", VECTORS, {})
        collection.upsert([point(n, price=1) for n in range(40)])
        yield collection


def found(collection, filter=None, keys=("price",)):
    return collection.query([Query(vector(1, 0, 0, 0), "search", 40, filter, keys)])[0].points


def test_a_write_shows_in_the_next_search(collection):
    assert {p.payload["price"] for p in found(collection)} == {1}
    collection.upsert([point(n, price=2) for n in range(40)])
    assert {p.payload["price"] for p in found(collection)} == {2}


def test_each_choice_of_keys_is_remembered_by_itself(collection):
    for keys in [("price",), ("n",), ("price",)]:
        assert {tuple(p.payload) for p in found(collection, keys=keys)} == {keys}


@pytest.mark.parametrize("remembered", [False, True])
@pytest.mark.parametrize("read_before", [0, search.READ_AT_ONCE])
def test_points_that_a_write_takes_out_of_the_filter_are_left_out(
    collection, remembered, read_before
):
    *rest, dear, gone = numbers(found(collection, CHEAP, ("price",) if remembered else False))
    points = found(collection, CHEAP)
    first = [next(points) for _ in range(read_before)]
    collection.upsert([point(dear, price=99)])
    collection.delete([point_id(gone)])
    assert numbers([*first, *points]) == rest


def test_what_is_remembered_is_bounded(collection, monkeypatch):
    def remembered():
        assert len(list(found(collection))) == 40
        return sum(map(len, collection.shard.memo.payloads.values()))

    assert remembered() == 40  # control
    collection.upsert([point(0, price=1)])
    monkeypatch.setattr(search, "MAX_REMEMBERED", 10_000)
    assert remembered() < 20
