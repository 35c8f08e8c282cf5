"""Services on a Qdrant server, played by the stand-in in strict mode."""

import pytest

from steerable_search import Catalog
from steerable_search.storage.qdrant.remote import endpoint
from tests.server.shop import ADMIN, ITEM, finished, message, stock
from tests.store.stand_in import StandIn

SEARCH = f"/search?item={ITEM}&away=color"


@pytest.fixture
def qdrant(monkeypatch):
    monkeypatch.setattr(endpoint, "RETRY_WINDOW", 0)
    with StandIn() as server:
        yield server


def test_it_starts_before_qdrant_and_outlives_an_outage(qdrant, serve):
    qdrant.down = True
    with Catalog.open(qdrant.url) as served, Catalog.open(qdrant.url) as worker:
        client = serve(served)
        assert client.get("/healthz").status_code == 200
        assert qdrant.url not in message(client.get("/readyz"), 503)
        qdrant.down = False
        assert client.get("/readyz").status_code == 503
        assert "no catalog" in message(client.get(SEARCH), 503)
        stock(worker, products=12)
        assert client.get("/readyz").status_code == 200
        before = client.get(SEARCH).raise_for_status().json()

        qdrant.down = True
        assert "Qdrant" in message(client.get(SEARCH), 503)
        batch = {"searches": [{"item": ITEM}]}
        assert client.post("/search/batch", json=batch).headers["Retry-After"]
        assert client.get("/readyz").status_code == 503
        assert "steer_ready 0.0" in client.get("/metrics").text
        qdrant.down = False
        assert client.get(SEARCH).json() == before
        assert len(client.get("/items?limit=5").json()["items"]) == 5


def test_one_service_picks_up_what_another_has_trained(qdrant, serve):
    with Catalog.open(qdrant.url) as one, Catalog.open(qdrant.url) as other:
        stock(one, products=16)
        trainer, bystander = serve(one), serve(other)
        assert bystander.get(SEARCH).json()["version"] == 1
        qdrant.requests.clear()
        bystander.get(SEARCH)
        assert len(qdrant.requests) <= 2

        finished(trainer, trainer.post("/jobs/train", json={"name": "material"}, headers=ADMIN))
        answer = bystander.get(f"{SEARCH}&toward=material=wool&where=material=wool")
        assert answer.json()["version"] == 2 and answer.headers["Steer-Version"] == "2"
        assert answer.json()["hits"][0]["fields"]["material"] == "wool"

        trainer.post("/rollback", headers=ADMIN)
        answer = bystander.get(SEARCH).json()
        assert answer["version"] == 1 and "material" not in answer["hits"][0]["fields"]
        first = bystander.get("/items?limit=5").json()
        second = bystander.get("/items", params={"limit": 5, "cursor": first["next"]}).json()
        assert len({item["id"] for item in first["items"] + second["items"]}) == 10


def test_a_service_that_slept_through_two_trainings_still_searches(qdrant, serve):
    with Catalog.open(qdrant.url) as worker, Catalog.open(qdrant.url) as served:
        stock(worker, products=12)
        client = serve(served)
        client.get(f"/thumbnails/{ITEM}")  # reads the manifest, and loads no version
        worker.train("color")
        worker.train("color")
        assert client.get(SEARCH).raise_for_status().json()["version"] == 3
