"""Every store reads a filter alike, and so does Edge without indexes and after a rebuild."""

from contextlib import closing
from dataclasses import replace

import pytest

from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.embedded import collection as edge
from steerable_search.storage.qdrant.embedded import shard
from steerable_search.storage.qdrant.interface import IndexSpec, Query
from steerable_search.storage.qdrant.remote import store as remote
from tests.store.points import VECTORS, numbers, point, point_id, vector

POINTS = [
    point(
        1,
        color="red",
        sale=True,
        items=[{"id": "a", "price": 5}, {"id": "b", "price": 50, "note": "x"}],
    ),
    point(2, color="blue", sale=False, items=[{"id": "a", "price": 50.5, "sale": True}]),
    point(3, color=["red", "green"], sale=1, items=[], fields={"a.b c": "x"}),
    point(4, color=None, sale=0),
    point(5),
]
INDEXES = {
    "color": IndexSpec("keyword", links=True),
    "sale": IndexSpec("bool"),
    "n": IndexSpec("float"),
    "items[].id": IndexSpec("keyword"),
    "items[].price": IndexSpec("float"),
    "items[].note": IndexSpec("keyword"),
    "items[].sale": IndexSpec("bool"),
    'fields."a.b c"': IndexSpec("keyword"),
}


def equals(key, value):
    return {"key": key, "match": {"value": value}}


def must(*conditions):
    return {"must": list(conditions)}


def one_item(filter):
    return must({"nested": {"key": "items", "filter": filter}})


RED, ON_SALE = equals("color", "red"), equals("sale", True)
DEAR = {"key": "price", "range": {"gt": 10}}
CASES = [
    ({}, [1, 2, 3, 4, 5]),
    (must(RED), [1, 3]),
    ({"must_not": [RED]}, [2, 4, 5]),
    ({"should": [ON_SALE, equals("color", "blue")]}, [1, 2]),
    (
        {"min_should": {"conditions": [RED, ON_SALE, equals("color", "green")], "min_count": 2}},
        [1, 3],
    ),
    (must(RED, {"must_not": [ON_SALE]}), [3]),
    (must(ON_SALE), [1]),
    (must(equals("sale", False)), [2]),
    (must({"key": "color", "match": {"any": ["blue", "green"]}}), [2, 3]),
    (must({"key": "color", "match": {"any": []}}), []),
    (must({"key": "n", "range": {"gt": 1, "lte": 3}}), [2, 3]),
    (must({"is_empty": {"key": "color"}}), [4, 5]),
    (must({"has_id": [point_id(2), point_id(9)]}), [2]),
    (must(equals('fields."a.b c"', "x")), [3]),
    (must(equals("items[].id", "a"), {**DEAR, "key": "items[].price"}), [1, 2]),
    (one_item(must(equals("id", "a"), DEAR)), [2]),
    (one_item(must(ON_SALE)), [2]),
    (one_item({"must_not": [equals("id", "a")]}), [1]),
    (one_item({"must_not": [DEAR]}), [1]),
    (one_item({"must": [equals("id", "a")], "must_not": [DEAR]}), [1]),
    (one_item(must({"is_empty": {"key": "sale"}})), [1]),
    ({"must_not": [one_item(must(equals("id", "a"), DEAR))]}, [1, 3, 4, 5]),
]


@pytest.fixture(autouse=True)
def pools_at_any_size(monkeypatch):
    monkeypatch.setattr(remote, "INDEXED_FROM", 0)
    monkeypatch.setattr(edge, "FILTERED_PER_EF", 0)


def check_every_case(collection):
    for filter, expected in CASES:
        assert numbers(collection.scroll(filter)) == expected, filter
        assert collection.count(filter) == len(expected), filter
        scan = Query(vector(1, 0, 0, 0), "search", 9, filter)
        for hits in collection.query([scan, replace(scan, pool=5, ef=64)]):
            assert sorted(numbers(hits.points)) == expected, filter


def test_filters_match_the_same_points(store, name):
    collection = store.create(name, VECTORS, INDEXES)
    collection.upsert(POINTS)
    check_every_case(collection)


@pytest.mark.parametrize("indexes", [{}, INDEXES], ids=["unindexed", "indexed"])
def test_edge_matches_the_same_points_before_and_after_a_rebuild(tmp_path, monkeypatch, indexes):
    monkeypatch.setattr(shard, "MAX_UNINDEXED", 1)
    with closing(open_store(tmp_path, create=True)) as store:
        collection = store.create("c", VECTORS, indexes)
        # Edge leaves a segment of under 1 KB alone.
        padding = [point(n) for n in range(10, 200)]
        collection.upsert(POINTS)
        check_every_case(collection)
        collection.upsert(padding)
        collection.optimize()
        collection.delete([extra.id for extra in padding])
        check_every_case(collection)
