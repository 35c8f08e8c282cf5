import pytest

from steerable_search.search import items as finder
from steerable_search.server.routes.common import MAX_BATCH, MAX_JSON_BYTES, MAX_UPLOAD_BYTES
from tests.server.shop import ADMIN, ITEM, message


@pytest.mark.parametrize(
    "options",
    [
        {"away": "color"},
        {"toward": {"color=blue": 2, "color=green": 0.5}, "where": ["price<90"], "offset": 2},
        {"toward": ["color=blue"], "alpha": 1, "exclude": "P1-blue-S", "limit": 3},
        {"where": {"must": [{"key": "size", "match": {"value": "M"}}]}, "one_per": "color"},
        {"version": "plain", "describe": "color"},
        {"version": "previous"},
    ],
)
def test_a_search_answers_as_the_library_does(reader, shared_catalog, options):
    expected = shared_catalog.search(ITEM, **options)
    response = reader.post("/search", json={"item": ITEM, **options}, headers=ADMIN)
    assert expected.hits and response.json() == expected.to_json()
    assert response.headers["Steer-Version"] == str(expected.version)


def test_an_address_spells_the_same_search(reader):
    search = {"item": ITEM, "toward": ["color=blue@2", "color=green"], "limit": 4, "strength": 0.5}
    answer = reader.get("/search", params=search).json()
    assert len(answer["hits"]) == 4 and answer == reader.post("/search", json=search).json()


def test_a_wrong_search_does_not_fail_its_batch(reader):
    good = {"item": ITEM, "away": "color"}
    batch = {"searches": [{"item": ITEM, "toward": "color=rde"}, good]}
    wrong, right = reader.post("/search/batch", json=batch).json()["searches"]
    assert 'Did you mean "red"' in wrong["error"]["message"]
    assert right["results"] == reader.post("/search", json=good).json()


def test_a_sweep_has_a_row_for_each_strength(reader):
    search = {"item": ITEM, "toward": "color=green", "strengths": [0, 2]}
    weak, strong = reader.post("/search/sweep", json=search).json()["rows"]
    assert weak["share"] < strong["share"] == 1


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"item": "nope"}, 404, 'no item "nope"'),
        ({"item": 7}, 400, "item is not valid"),
        ({"item": ITEM, "towards": "color=red"}, 400, "towards"),
        ({"image": "/srv/photo.jpg"}, 400, "image"),
        ({"item": ITEM, "limit": 1001}, 400, "1,000"),
        ({"item": ITEM, "offset": 995}, 400, "1,000"),
        ({"item": ITEM, "away": ["color=red"] * 100}, 400, "<= 32"),
        ({"item": ITEM, "where": '{"must":' * 20 + "{}" + "}" * 20}, 400, "deep"),
        ({"item": ITEM, "where": r'{"key":"\ud800","match":{"value":1}}'}, 400, "not valid JSON"),
        ({"item": ITEM, "where": r'{"key":"title","match":{"value":"\ud800"}}'}, 400, ""),
        ({"item": "x" * MAX_JSON_BYTES}, 413, "1 MB"),
    ],
)
def test_a_bad_search_is_refused_with_its_cause(reader, body, status, cause):
    assert cause in message(reader.post("/search", json=body), status)


def test_other_limits(reader):
    batch = {"searches": [{"item": ITEM}] * (MAX_BATCH + 1)}
    assert str(MAX_BATCH) in message(reader.post("/search/batch", json=batch), 400)
    deep = b'{"item":"a","where":{"must":' + b"[" * 200_000
    assert "JSON" in message(reader.post("/search", content=deep), 400)
    unannounced = iter([b" " * MAX_JSON_BYTES, b"{}"])
    assert "1 MB" in message(reader.post("/search", content=unannounced), 413)
    photo = {"image": bytes(MAX_UPLOAD_BYTES)}
    assert "20 MB" in message(reader.post("/search/image", files=photo), 413)
    assert "image" in message(reader.post("/search/image", data={"image": "a.jpg"}), 400)
    assert "=@FILE" in message(reader.post("/search/image", files={"image": (None, "a.jpg")}), 400)
    assert "twice" in message(reader.get("/search?item=a&item=b"), 400)
    assert "cursor" in message(reader.get("/items?cursor=3"), 400)


@pytest.mark.parametrize("kind", [None, "application/x-www-form-urlencoded", "text/plain"])
def test_a_json_body_needs_no_content_type(reader, kind):
    headers = {"Content-Type": kind} if kind else {}
    found = reader.post("/search", content=b'{"item": "%s"}' % ITEM.encode(), headers=headers)
    assert found.json()["hits"]


def test_a_refused_body_keeps_the_error_shape_and_headers(reader):
    refused = reader.post("/search", content=bytes(MAX_JSON_BYTES + 1))
    assert refused.json()["error"]["code"] == "too_large"
    assert refused.headers["Steer-Version"] == "1"


@pytest.mark.parametrize("path", [f"/search?item={ITEM}&limt=1", "/items?limt=1"])
def test_an_address_with_an_unknown_option_is_refused(reader, path):
    assert "limt" in message(reader.get(path), 400)


def browsed(client, **params):
    ids, cursor = [], ""
    while cursor is not None:
        page = client.get("/items", params=params | {"cursor": cursor}).json()
        ids, cursor = ids + [item["id"] for item in page["items"]], page["next"]
    return ids


def test_browsing_shows_each_photo_once(reader, shared_catalog):
    first_sizes = [id for id in shared_catalog.items if id.endswith("-M")]
    assert sorted(browsed(reader, limit=7)) == sorted(first_sizes)


def test_finding_goes_on_where_a_bounded_page_stopped(reader, monkeypatch):
    monkeypatch.setattr(finder, "SCANNED", 5)
    assert reader.get("/items?q=nothing").json()["next"]
    assert sorted(browsed(reader, q="23 PRODUCT")) == ["P23-blue-M", "P23-green-M", "P23-red-M"]
    assert reader.get("/items?q=P7-red-S").json()["items"][0]["id"] == "P7-red-S"
    assert browsed(reader, q="P7-red-S") == ["P7-red-S"]


def test_items_by_id(reader):
    found = reader.get("/items", params={"id": ["P2-red-M", "nope", ITEM]}).json()["items"]
    assert [item["id"] for item in found] == ["P2-red-M", ITEM]
    assert reader.get(f"/items/{ITEM}").json() == found[1]


def test_probes_and_their_predictions(reader, shared_catalog):
    (report,) = reader.get("/probes").json()["probes"]
    assert report == reader.get("/probes/Color").json() and report["auc"] > 0.9
    assert '"color"' in message(reader.get("/probes/colr"), 404)
    lines = reader.get("/probes/color/predictions", headers=ADMIN).text.splitlines()
    assert len(lines) == len(shared_catalog.items)
    assert reader.get("/probes/colr/predictions", headers=ADMIN).status_code == 404


def test_every_response_names_the_version(reader):
    for path in ("/info", "/healthz", "/nowhere", "/items/nope", "/jobs"):
        assert reader.get(path).headers["Steer-Version"] == "1"


def test_metrics_count_by_route_and_hold_nothing_that_was_sent(serve, shared_catalog):
    client = serve(shared_catalog)
    client.get(f"/items/{ITEM}"), client.get("/items/nope"), client.get("/nope")
    text = client.get("/metrics").text
    assert 'steer_request_seconds_count{route="item",status="404"} 1.0' in text
    assert "steer_ready 1.0" in text and "nope" not in text
