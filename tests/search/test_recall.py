"""HNSW returns the true neighbors, under any filter and after any deletes."""

import subprocess

import numpy as np
import pytest

from steerable_search import Catalog
from steerable_search.storage import indexing
from steerable_search.storage.qdrant.embedded import collection, files, shard

COUNT, CATEGORIES = 6000, 12
CHANCE = np.random.default_rng(0)
SHELF = np.arange(COUNT) / COUNT  # a category's items stand together
VECTORS = 1.5 * CHANCE.normal(size=(CATEGORIES, 32)).repeat(COUNT // CATEGORIES, axis=0)
VECTORS += CHANCE.normal(size=VECTORS.shape)
VECTORS /= np.linalg.norm(VECTORS, axis=1, keepdims=True)
RANDOM = CHANCE.random(COUNT)


def as_if_large(patch):
    patch.setattr(shard, "MAX_UNINDEXED", 1000)
    patch.setattr(indexing, "INDEXED_FROM", 1000)
    patch.setattr(collection, "SCANNED_PER_EF", 4)
    patch.setattr(collection, "FILTERED_PER_EF", 2)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recall")
    with pytest.MonkeyPatch.context() as patch, Catalog.open(folder) as catalog:
        as_if_large(patch)
        rows = zip(SHELF.tolist(), RANDOM.tolist(), VECTORS, strict=True)
        catalog.ingest(
            [
                {"id": str(n), "shelf": s, "random": r, "vector": v}
                for n, (s, r, v) in enumerate(rows)
            ],
            index="shelf",
        )
    return folder


@pytest.fixture
def catalog(store, tmp_path, monkeypatch):
    as_if_large(monkeypatch)
    subprocess.run(["cp", "-a", store, tmp_path / "store"], check=True)
    with Catalog.open(tmp_path / "store") as catalog:
        assert catalog.connection.records().manifest.live.calibrated_on == COUNT  # so, under HNSW
        yield catalog


def recall(catalog, queries, passes, where=None):
    found = []
    for query in queries[:20]:
        scores = np.where(passes & (np.arange(COUNT) != query), VECTORS @ VECTORS[query], -np.inf)
        hits = {int(hit.id) for hit in catalog.search(str(query), where=where)}
        found += [row in hits for row in np.argsort(-scores)[:10] if scores[row] > -np.inf]
    return np.mean(found)


def test_under_filters_near_the_query_and_far_from_it(catalog):
    for share in (0.001, 0.02, 0.1, 0.3, 0.65, 0.9, 0.99):
        for where, passes in {
            f"random<{share}": share > RANDOM,
            f"shelf<{share}": share > SHELF,
            f"shelf>{1 - share}": 1 - share < SHELF,
        }.items():
            assert recall(catalog, range(COUNT), passes, where) >= 0.97, where


@pytest.mark.parametrize(
    "kept", [(SHELF > 0.1) | (RANDOM < 0.05), RANDOM < 0.1], ids=["surroundings", "nine tenths"]
)
def test_after_deletes(catalog, kept):
    catalog.delete(list(map(str, np.flatnonzero(~kept))))
    assert recall(catalog, np.flatnonzero(kept), kept) >= 0.97


def test_optimize_rebuilds_an_index_that_is_full_of_holes(catalog, tmp_path):
    catalog.delete(list(map(str, range(0, COUNT, 2))))
    catalog.optimize()
    built = files.segment_sizes(tmp_path, f"store/*/*.search.0/*/{files.SEALED_POINTS}")
    assert built == [COUNT // 2]
