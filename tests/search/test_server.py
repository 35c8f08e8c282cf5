"""What only matters on a Qdrant server: round trips, other processes, strict mode and explain."""

import json

import httpx
import pytest

from steerable_search import Catalog, SearchRequest, UsageError
from steerable_search.storage.qdrant.remote import store
from tests.search.shop import QUERY, UNLABELED, build, ids, photo, rows
from tests.store.stand_in import StandIn

SEARCHES = [
    {"away": "color"},
    {"toward": "color=blue@0.2"},
    {"toward": ["color=blue", "color=green@2", "material=wool"]},
    {"away": "heel_height", "where": ["price<150", "size=L"]},
    {"away": "color", "keep": "material", "other_products": True, "exclude": "P3-blue-M"},
    {"toward": "color=green", "alpha": 1},
    {"away": "color", "offset": 20, "limit": 48},
]


@pytest.mark.parametrize("options", [*SEARCHES, {"away": "color", "one_per": "group"}], ids=str)
def test_a_steered_search_by_id_takes_two_round_trips(remote_shop, strict_server, options):
    remote_shop.search("P2-red-S", **options)  # the first one also loads the version
    before = len(strict_server.requests)
    assert remote_shop.search(QUERY, **options)
    assert len(strict_server.requests) - before == 2


def test_sold_out_neighbors_cost_no_further_round_trip():
    made = [row | {"available": row["price"] > 150} for row in rows()]
    with StandIn() as server, build(server.url, made, "color") as catalog:
        catalog.search(QUERY)
        before = len(server.requests)
        assert len(catalog.search(QUERY, away="color", limit=15)) == 15
        assert len(server.requests) - before == 2


def test_another_catalog_sees_a_new_version_or_a_rollback_by_its_next_search():
    made = rows(24)
    with StandIn() as server, build(server.url, made) as writer:
        queries = [{"item": QUERY}, {"item": "P1"}, {"vector": made[0]["vector"]}]
        readers = [(Catalog.open(server.url), query) for query in queries]

        def versions(**options):
            return {reader.search(**query, **options).version for reader, query in readers}

        assert versions() == {0}
        writer.train("color")
        assert versions(away="color") == {1}
        writer.rollback()
        assert versions() == {0} and versions(version="previous") == {1}
        writer.train("color")
        writer.train("material")  # which drops the version that the readers know
        assert versions(keep="material") == {3}
        for reader, _ in readers:
            reader.close()


def test_strict_mode_names_the_field_that_lacks_an_index():
    made = [row | {"Made in": "Peru"} for row in rows(4)]
    with StandIn(strict=True) as server, build(server.url, made) as catalog:
        for options in ({"where": "made in=Peru"}, {"where": "made in<5"}, {"keep": "made in"}):
            with pytest.raises(UsageError, match=r'field "made in" has no .* --index "made in"'):
                catalog.search(QUERY, **options)
        catalog.ingest(made, index="made in")
        assert catalog.search(QUERY, where="made in=Peru")


@pytest.mark.parametrize("item", [QUERY, UNLABELED, "P1"])
@pytest.mark.parametrize("options", SEARCHES, ids=str)
def test_the_explained_request_gives_the_same_photos(remote_shop, strict_server, item, options):
    request = SearchRequest(item, **options)
    plan = remote_shop.explain(request)
    answer = httpx.request(plan["method"], strict_server.url + plan["path"], json=plan["body"])
    merged = sorted(
        (
            how["tier"],
            -point["score"] - how["shift"],
            min(json.loads(point["payload"]["shown"])["own"]),
        )
        for how, found in zip(plan["merge"], answer.json()["result"], strict=True)
        for point in found["points"]
    )
    photos = list(dict.fromkeys(photo(id) for *_, id in merged))[request.offset :][: request.limit]
    assert photos == [photo(hit.id) for hit in remote_shop.run(request)]


def test_explain_refuses_what_one_request_cannot_do(remote_shop):
    with pytest.raises(UsageError, match="several requests"):
        remote_shop.explain(SearchRequest(QUERY, one_per="color"))


@pytest.mark.parametrize("options", SEARCHES, ids=str)
def test_pools_give_the_hits_of_a_scan(remote_shop, monkeypatch, options):
    scanned = remote_shop.search(QUERY, **options)
    monkeypatch.setattr(store, "INDEXED_FROM", 0)
    assert ids(remote_shop.search(QUERY, **options)) == ids(scanned)
