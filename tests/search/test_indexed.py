"""Searches under HNSW, in a catalog where each product has many look-alikes of its own color."""

import numpy as np
import pytest

from steerable_search import Catalog
from steerable_search.storage import indexing
from steerable_search.storage.qdrant.embedded import collection, shard

COLORS = ("red", "blue", "green")
DIMENSION = 384  # at which a value has links of its own from 670 points on
LOOK_ALIKES = 120  # several times the first round of candidates


def look_alikes(first, count):
    for kind in range(first, first + count):
        chance = np.random.default_rng(kind)
        shape = np.r_[np.zeros(3), chance.normal(size=8), np.zeros(DIMENSION - 11)]
        center = shape / np.linalg.norm(shape) + 0.6 * np.eye(DIMENSION)[kind % 3]
        for n in range(LOOK_ALIKES):
            vector = center + np.r_[chance.normal(size=16) / 20, np.zeros(DIMENSION - 16)]
            yield {"id": f"{kind}-{n}", "color": COLORS[kind % 3], "vector": vector}


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch, Catalog.open(tmp_path_factory.mktemp("s")) as made:
        made.ingest(look_alikes(0, 21))
        patch.setattr(shard, "MAX_UNINDEXED", 1000)
        patch.setattr(indexing, "INDEXED_FROM", 1000)
        patch.setattr(collection, "SCANNED_PER_EF", 4)
        made.train("color")
        yield made


@pytest.mark.parametrize(
    ("terms", "allowed"),
    [({"toward": "color=blue"}, {"blue"}), ({"away": "color"}, {"blue", "green"})],
)
def test_look_alikes_that_are_stated_to_break_the_term_hide_no_hit(
    catalog, monkeypatch, terms, allowed
):
    def pages():
        return [catalog.search(id, **terms) for id in ("0-0", "3-0", "6-0", "9-0")]

    found = pages()
    monkeypatch.setattr(collection.EdgeCollection, "_pool", lambda *_: None)  # a scan
    exact = [{hit.id for hit in page} for page in pages()]
    assert {hit.fields["color"] for page in found for hit in page} <= allowed
    assert sum(hit.id in ids for page, ids in zip(found, exact, strict=True) for hit in page) >= 38


def test_pages_are_cut_from_one_ranking(catalog):
    def ids(**page):
        return [hit.id for hit in catalog.search("0-0", toward="color=blue", **page)]

    assert [id for at in range(0, 150, 25) for id in ids(limit=25, offset=at)] == ids(limit=150)


def test_the_search_is_calibrated_again_once_the_catalog_has_doubled(catalog):
    def calibrated_on():
        catalog.optimize()
        return catalog.connection.records().manifest.live.calibrated_on

    catalog.ingest(look_alikes(21, 1))
    assert calibrated_on() == 21 * LOOK_ALIKES
    catalog.ingest(look_alikes(22, 20))
    assert calibrated_on() == 42 * LOOK_ALIKES
