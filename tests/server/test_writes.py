import json
import threading

import pytest

from steerable_search import Catalog
from steerable_search.server.jobs import MAX_UNFINISHED
from tests.catalogs import garments, without_groups
from tests.server.shop import ADMIN_KEY, ITEM, finished, message


@pytest.fixture
def feeds(tmp_path):
    (folder := tmp_path / "feeds").mkdir()
    return folder


@pytest.fixture
def admin(serve, catalog, feeds):
    return serve(catalog, key=ADMIN_KEY, feed_folders=[feeds])


def new_item(id):
    return {"id": id, "color": "blue", "price": 1, "vector": garments(2)[-1]["vector"].tolist()}


def cheap(client):
    return [hit["id"] for hit in client.get("/search?item=P5-red-S&where=price<5").json()["hits"]]


def test_an_item_is_added_changed_and_deleted(admin):
    assert admin.post("/items", json={"items": [new_item("a/b 1")]}).json()["added"] == 1
    assert cheap(admin) == ["a/b 1"]
    assert admin.patch("/items/a%2Fb 1", json={"price": 9, "color": None}).json()["updated"] == 1
    assert admin.get("/items/a/b 1").json()["fields"] == {"price": 9} and not cheap(admin)
    assert admin.delete("/items/a/b 1").json() == {"deleted": 1}
    assert admin.patch("/items/a/b 1", json={"price": 1}).status_code == 404
    assert admin.post("/deletions", json={"ids": [ITEM, "nope"]}).status_code == 404
    assert admin.post("/deletions", json={"ids": [ITEM]}).json() == {"deleted": 1}


def test_rejected_rows_do_not_look_like_success(admin):
    partly = admin.post("/items", json={"items": [new_item("good"), {"id": "bad"}]})
    assert partly.status_code == 207 and partly.json()["rejections"][0]["id"] == "bad"
    assert "no vector" in message(admin.post("/items", json={"items": [{"id": "bad"}]}), 422)
    assert admin.post("/items", json={"items": ["feed.csv"]}).status_code == 400


def test_a_feed_is_ingested_from_an_upload_or_a_named_folder(admin, feeds):
    upload = {"feed": f"SKU;price\n{ITEM};2\n".encode()}
    job = finished(admin, admin.post("/jobs/ingest/upload", files=upload, data={"map": "id=SKU"}))
    assert (job["state"], job["result"]["updated"], cheap(admin)) == ("done", 1, [ITEM])
    (feeds / "new.jsonl").write_text(json.dumps(new_item("new")))
    assert finished(admin, admin.post("/jobs/ingest", json={"feed": "new.jsonl"}))["result"][
        "added"
    ]
    failed = finished(admin, admin.post("/jobs/ingest", json={"feed": "missing.csv"}))
    assert failed["state"] == "failed" and "not found" in failed["error"]["message"]
    assert admin.get("/jobs").json()["jobs"][0] == failed


def test_an_upload_takes_options_in_its_address_too(admin):
    upload, path = {"feed": f"id,price\n{ITEM},2\n".encode()}, "/jobs/ingest/upload"
    job = finished(admin, admin.post(f"{path}?dry_run=true", files=upload))
    assert job["result"]["updated"] == 1 and not cheap(admin)
    assert "dryrun" in message(admin.post(f"{path}?dryrun=true", files=upload), 400)
    both = admin.post(f"{path}?dry_run=true", files=upload, data={"dry_run": "false"})
    assert "twice" in message(both, 400)


@pytest.mark.parametrize("body", [b'{"price": NaN}', b'{"title": "\\ud800"}'])
def test_what_is_not_json_changes_nothing(admin, body):
    assert "JSON" in message(admin.patch(f"/items/{ITEM}", content=body), 400)


def test_an_ingest_reads_nothing_outside_the_named_folders(admin, serve, catalog, feeds):
    (outside := feeds.parent / "feeds-private.csv").write_text(f"id,price\n{ITEM},2\n")
    (feeds / "link.csv").symlink_to(outside)
    for body in (
        {"feed": str(outside)},
        {"feed": "../feeds-private.csv"},
        {"feed": "link.csv"},
        {"feed": "a.csv", "images": ".."},
        {"feed": "a.csv", "vectors": str(outside)},
    ):
        assert "--feed-folder" in message(admin.post("/jobs/ingest", json=body), 403)
    no_folders = serve(catalog, key=ADMIN_KEY)
    assert no_folders.post("/jobs/ingest", json={"feed": "a.csv"}).status_code == 403
    widened = {"feed": "a.csv", "allow_hosts": ["localhost"]}
    assert "allow_hosts" in message(admin.post("/jobs/ingest", json=widened), 400)


def test_probes_are_trained_deleted_imported_and_rolled_back(admin):
    trained = finished(admin, admin.post("/jobs/train", json={"name": "material"}))
    assert trained["result"]["name"] == "material"
    exported = admin.get("/probes/material/export").content
    assert finished(admin, admin.delete("/probes/material"))["state"] == "done"
    assert finished(admin, admin.put("/probes/cloth", content=exported))["state"] == "done"
    assert admin.get("/info").json()["probes"] == ["color", "cloth"]
    assert admin.post("/rollback").json() == {"version": 3}
    assert admin.get("/info").json()["probes"] == ["color"]
    evaluated = finished(admin, admin.post("/jobs/evaluate", json={"attribute": "color"}))
    assert evaluated["result"]["rows"][0]["cases"]["hidden away"]["wanted"]["value"] > 0.5


def test_examples_cannot_be_files(admin, feeds):
    training = {"name": "nice", "positive": str(feeds), "negative": ITEM}
    job = finished(admin, admin.post("/jobs/train", json=training))
    assert "there is no item" in job["error"]["message"]


def test_jobs_wait_their_turn_and_can_be_stopped_while_searches_go_on(admin, catalog, monkeypatch):
    train, release = catalog.train, threading.Event()
    monkeypatch.setattr(catalog, "train", lambda **given: release.wait(60) and train(**given))
    started = [admin.post("/jobs/train", json={"name": "material"}) for _ in range(MAX_UNFINISHED)]
    assert admin.post("/jobs/train", json={"name": "material"}).status_code == 429
    assert admin.get(started[1].headers["Location"]).json()["state"] == "waiting"
    for response in started[:-1]:
        admin.delete(response.headers["Location"])
    release.set()
    versions = set()
    while len(versions) < 2 and not admin.get(started[-1].headers["Location"]).json()["error"]:
        versions |= {1, admin.get(f"/search?item={ITEM}&away=color").json()["version"]}
    states = [finished(admin, response)["state"] for response in started]
    assert states == ["stopped"] * (MAX_UNFINISHED - 1) + ["done"] and versions == {1, 2}


def test_many_small_writes_bring_the_index_up_to_date(admin, catalog, monkeypatch):
    optimized = threading.Event()
    monkeypatch.setattr("steerable_search.server.service.WRITES_PER_OPTIMIZE", 2)
    monkeypatch.setattr(catalog, "optimize", optimized.set)
    admin.patch(f"/items/{ITEM}", json={"price": 1})
    assert not optimized.is_set()
    admin.patch(f"/items/{ITEM}", json={"price": 2})
    assert optimized.wait(30)


def test_a_training_with_no_name_trains_what_the_photos_show(admin):
    assert admin.post("/jobs/train", json={"field": "color"}).status_code == 400
    trained = finished(admin, admin.post("/jobs/train", json={}))["result"]
    assert trained["material"]["name"] == "material" and "price" not in trained
    assert set(admin.get("/info").json()["probes"]) == set(trained)


def test_guessed_groups_are_a_feed_for_the_admin(serve, tmp_path):
    with Catalog.open(tmp_path / "ungrouped") as catalog:
        catalog.ingest(without_groups())
        client = serve(catalog, key=ADMIN_KEY)
        assert serve(catalog).get("/groups").status_code == 403
        rows = [json.loads(line) for line in client.get("/groups").iter_lines()]
        assert client.post("/items", json={"items": rows}).json()["updated"] == 120
        assert catalog.items["P1-red-S"].group == catalog.items["P1-green-S"].group != ""
