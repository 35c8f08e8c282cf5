"""What users stored with a release opens, whole, in every later one."""

import json
import tarfile

import pytest

from steerable_search import Catalog, StoreError
from steerable_search.demo import draw_catalog
from steerable_search.storage import manifest
from tests.format.make_store import HERE, ITEM, contents


@pytest.fixture(params=range(1, manifest.FORMAT + 1))
def released(request, tmp_path):
    with tarfile.open(HERE / f"{request.param}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "store", json.loads((HERE / f"{request.param}.json").read_text())


def assert_whole(catalog, expected):
    found = json.loads(json.dumps(contents(catalog)))
    assert (found["items"], found["thumbnails"]) == (expected["items"], expected["thumbnails"])
    for name, report in expected["probes"].items():
        assert found["probes"][name].items() >= report.items()
    for hits, stored in zip(found["searches"], expected["searches"], strict=True):
        assert list(hits) == list(stored) != []
        assert hits == pytest.approx(stored, abs=1e-4)


def test_a_released_store_has_its_items_probes_and_results(released):
    store, expected = released
    with Catalog.open(store) as catalog:
        assert_whole(catalog, expected)


def test_a_released_store_takes_photos_writes_and_trainings(released, tmp_path):
    feed = draw_catalog(tmp_path / "drawn", products=11)
    with Catalog.open(released[0]) as catalog:
        assert catalog.search(image=catalog.items.thumbnails([ITEM])[ITEM])[0].id == ITEM
        assert catalog.ingest(feed).added == 5
        assert catalog.train("color").passed


def test_a_newer_format_is_refused_untouched(released, monkeypatch):
    store, expected = released
    with monkeypatch.context() as older, Catalog.open(store) as catalog:
        older.setattr(manifest, "FORMAT", 0)
        for use in (catalog.info, lambda: catalog.ingest([{"id": ITEM, "price": 1}])):
            with pytest.raises(StoreError, match="Upgrade"):
                use()
    with Catalog.open(store) as catalog:
        assert_whole(catalog, expected)
