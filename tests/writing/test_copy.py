"""Copying a catalog as it is."""

from contextlib import suppress

import pytest

from steerable_search import Catalog, NotFoundError, StoreBusyError, StoreError, UsageError
from steerable_search.jobs.copy import job
from steerable_search.storage.codec import point_id
from steerable_search.storage.qdrant.interface import CheckedCollection, Point
from tests.store.stand_in import StandIn
from tests.writing.shop import clothes, row, searchable, stored


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    with Catalog.open(tmp_path_factory.mktemp("source")) as catalog:
        catalog.ingest(clothes(), source="shop", index="material")
        catalog.train("color")
        catalog.train("sleeves")
        catalog.ingest([row("late", color="red", available=False), row("later")])
        yield catalog


def answers(catalog):
    searches = [
        {"away": "color"},
        {"toward": ["color=red", "sleeves"], "where": "material=wool"},
        {"toward": "color=red", "alpha": 1},
        {"toward": "color=red", "version": "previous", "include_unavailable": True},
    ]
    hits = [hit for each in searches for hit in catalog.search("P0-blue-S", limit=50, **each)]
    return [(hit.id, hit.fields, hit.attributes) for hit in hits], [hit.score for hit in hits]


def assert_same(copy, source):
    (hits, scores), (expected_hits, expected_scores) = answers(copy), answers(source)
    assert hits == expected_hits and scores == pytest.approx(expected_scores, abs=1e-3)
    assert list(copy.items.scan()) == list(source.items.scan())
    assert [p.report for p in copy.probes.values()] == [p.report for p in source.probes.values()]
    place = {"store": "", "catalog": ""}
    assert vars(copy.info()) | place == vars(source.info()) | place


def cut_off(step):
    if step.startswith("Copying version"):
        raise KeyboardInterrupt


def test_to_a_server_and_back(source, server, tmp_path):
    result = source.copy(server.url, name="Shop")
    assert (result.items, result.embedded, result.probes) == (50, 0, ["color", "sleeves"])
    with Catalog.open(server.url, "shop") as on_server:
        assert_same(on_server, source)
        on_server.copy(tmp_path)
    with Catalog.open(tmp_path, "shop") as restored:
        assert_same(restored, source)
        assert not restored.ingest([row("after", color="blue")]).notes
        assert "after" in searchable(restored, toward="color=blue")
        assert restored.rollback() == 1


def test_the_stores_key_goes_to_its_own_server_only(server, monkeypatch):
    server.api_key = "secret"
    monkeypatch.setenv("QDRANT_API_KEY", "secret")
    with Catalog.open(server.url) as catalog, StandIn(api_key="secret") as other:
        catalog.ingest([row("A")])
        assert catalog.copy(f"{server.url}/", name="second").items == 1
        with pytest.raises(StoreError, match="QDRANT_DESTINATION_API_KEY"):
            catalog.copy(other.url)
        assert catalog.copy(other.url, api_key="secret").items == 1


def test_within_one_folder(catalog, tmp_path):
    catalog.ingest([row("A")])
    catalog.copy(tmp_path / "store", name="backup")
    catalog.delete("A")
    catalog.close()
    with Catalog.open(tmp_path / "store", "backup") as backup:
        assert list(searchable(backup)) == ["A"]


def test_no_catalog_is_overwritten(source, location):
    with Catalog.open(location) as theirs:
        theirs.ingest([row("theirs")])
        with pytest.raises(UsageError, match="never overwrites"):
            theirs.copy(location)
    with pytest.raises(UsageError, match="never overwrites"):
        source.copy(location)
    with Catalog.open(location) as theirs:
        assert list(searchable(theirs)) == ["theirs"]


def test_a_copy_that_fails_leaves_no_catalog(source, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        source.copy(tmp_path, on_step=cut_off)
    with Catalog.open(tmp_path) as copy, pytest.raises(NotFoundError):
        copy.info()


def test_a_killed_copy_is_refused_and_can_be_run_again(source, location, monkeypatch):
    with monkeypatch.context() as killed, suppress(KeyboardInterrupt):
        killed.setattr(job, "_discard", lambda *_: None)  # it had no time to tidy up
        source.copy(location, on_step=cut_off)
    with Catalog.open(location) as copy:
        for action in (copy.info, lambda: copy.search("later"), lambda: copy.ingest([row("A")])):
            with pytest.raises(StoreError, match="unfinished copy"):
                action()
    source.copy(location)
    with Catalog.open(location) as copy:
        assert_same(copy, source)


def test_copies_to_one_name_on_a_server_do_not_mix(catalog, source, server):
    catalog.ingest([row("A")])

    def intrude(step):
        if step == "Copying version 0":
            with pytest.raises(UsageError, match="unfinished copy"):
                source.copy(server.url)
            catalog.copy(server.url)

    with pytest.raises(StoreBusyError, match="took over"):
        catalog.copy(server.url, on_step=intrude)
    with Catalog.open(server.url) as copy:
        assert list(searchable(copy)) == ["A"]


def test_a_copy_of_a_changing_catalog_agrees_with_itself(catalog, tmp_path):
    catalog.ingest([row("A", price=1), row("B")])

    def write(step):
        if step.startswith("Copying version"):
            catalog.ingest([row("A", "new photo", price=2), row("C")])
            catalog.delete("B")

    catalog.copy(tmp_path / "copy", on_step=write)
    with Catalog.open(tmp_path / "copy") as copy:
        assert stored(copy) == searchable(copy) == {"A": {"price": 1}, "B": {}}


def test_a_copy_has_the_language_models_vectors(catalog, tmp_path):
    catalog.ingest([row("A")])
    point = Point(point_id("cheerful"), {"json": "{}"})
    catalog.connection.store().create("steer.default.lm", {}, {}).upsert([point])
    catalog.copy(tmp_path / "copy", name="other")
    with Catalog.open(tmp_path / "copy", "other") as copy:
        copied = CheckedCollection(copy.connection.store().collection("steer.other.lm"))
        assert list(copied.scroll()) == [point]
