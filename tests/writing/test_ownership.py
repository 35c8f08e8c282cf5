"""What the library makes, and what it leaves alone."""

from contextlib import closing

import pytest

from steerable_search import Catalog, NotFoundError, StoreError
from steerable_search.storage.codec import point_id
from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.interface import Point, VectorSpec
from tests.writing.shop import clothes, row


def contents(location):
    with closing(open_store(location)) as store:
        return {name: list(store.collection(name).scroll()) for name in store.names()}


def test_only_ingest_makes_a_store(catalog, tmp_path):
    for action in (
        catalog.info,
        catalog.rollback,
        catalog.optimize,
        lambda: catalog.search("A"),
        lambda: catalog.delete("A"),
        lambda: catalog.train("color"),
        lambda: catalog.copy(tmp_path / "copy"),
    ):
        with pytest.raises(NotFoundError, match="steer ingest"):
            action()
    assert not list(tmp_path.iterdir())
    catalog.ingest([row("A")])
    assert catalog.info().items == 1


@pytest.mark.parametrize(
    ("part", "points"), [("probes", 1), ("items", 1), ("photos", 0), ("search.7", 1)]
)
def test_a_collection_that_we_did_not_create_is_left_alone(location, part, points):
    with closing(open_store(location, create=True)) as store:
        theirs = store.create(f"steer.default.{part}", {}, {})
        theirs.upsert([Point(point_id("theirs"), {"a": 1})] * points)
    before = contents(location)
    with Catalog.open(location) as catalog, pytest.raises(StoreError, match="left alone"):
        catalog.ingest([row("A")])
    assert contents(location) == before


def test_a_creation_that_crashed_does_not_fix_the_dimension(tmp_path):
    with closing(open_store(tmp_path, create=True)) as store:
        store.create("steer.default.probes", {"direction": VectorSpec(5)}, {})
    with Catalog.open(tmp_path) as catalog:
        catalog.ingest(clothes())
        assert catalog.train("color").passed


def test_a_newer_format_is_refused_untouched(location, tmp_path, monkeypatch):
    with monkeypatch.context() as later, Catalog.open(location) as catalog:
        later.setattr("steerable_search.storage.manifest.FORMAT", 99)
        catalog.ingest([row("A")])
    before = contents(location)
    with Catalog.open(location) as catalog:
        for action in (
            lambda: catalog.ingest([row("B")]),
            lambda: catalog.delete("A"),
            lambda: catalog.train("color"),
            lambda: catalog.copy(tmp_path / "copy"),
        ):
            with pytest.raises(StoreError, match="Upgrade steerable-search"):
                action()
    assert contents(location) == before
