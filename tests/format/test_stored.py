"""What users stored with a release opens, whole, in every later one."""

import pytest

from steerable_search import Catalog, StoreError
from steerable_search.demo import draw_catalog
from steerable_search.storage import manifest
from tests.format.make_store import HERE, ITEM
from tests.format.released import RELEASED, assert_lm_vector, assert_whole, unpack

SEARCHES = [
    {},
    {"away": "color"},
    {"toward": ["color=blue", "pattern=striped"], "where": "price<100"},
    {"toward": "color=green", "alpha": 1},
    {"ignore": "color", "min_match": 0.1},
    {"away": "color", "version": "previous"},
]


@pytest.fixture(params=RELEASED)
def format(request):
    return request.param


@pytest.fixture
def store(format, tmp_path):
    return unpack(tmp_path, format, f"{format}.lm")


def test_a_released_store_has_its_items_probes_and_results(format, store):
    for _ in ("migrated", "opened again"):
        with Catalog.open(store) as catalog:
            assert_whole(catalog, format)
        assert_lm_vector(store)


def test_a_released_store_steers_in_both_its_versions(store):
    with Catalog.open(store) as catalog:
        assert all(catalog.search(ITEM, **options) for options in SEARCHES)
        for _ in ("live", "rolled back"):
            hits = catalog.search(ITEM, away="color", limit=3)
            assert len(hits) == 3 and not any("-red-" in hit.id for hit in hits)
            assert hits[0].id.startswith("shirt-01-")
            catalog.rollback()


def test_a_released_store_takes_photos_writes_and_trainings(store, tmp_path):
    feed = draw_catalog(tmp_path / "drawn", products=11)
    with Catalog.open(store) as catalog:
        assert catalog.search(image=catalog.items.thumbnails([ITEM])[ITEM])[0].id == ITEM
        assert catalog.ingest(feed).added == 5
        assert catalog.train("color").passed


def test_a_released_probe_file_is_imported(format, store):
    with Catalog.open(store) as catalog:
        catalog.probes.add(HERE / f"{format}.probe.json", "hue")
        assert catalog.probes["hue"].attribute == catalog.probes["color"].attribute
        assert "-blue-" in catalog.search(ITEM, toward="hue=blue")[0].id


def test_released_lm_vectors_need_no_catalog(format, tmp_path):
    assert_lm_vector(unpack(tmp_path, f"{format}.lm"))


def test_a_newer_format_is_refused_untouched(format, store, monkeypatch):
    with monkeypatch.context() as older, Catalog.open(store) as catalog:
        older.setattr(manifest, "FORMAT", 0)
        for use in (catalog.info, lambda: catalog.ingest([{"id": ITEM, "price": 1}])):
            with pytest.raises(StoreError, match="Upgrade"):
                use()
    with Catalog.open(store) as catalog:
        assert_whole(catalog, format)
