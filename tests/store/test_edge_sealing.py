"""The embedded store seals what it is given into mapped segments, and nothing else changes."""

import json
import subprocess
import sys
from contextlib import closing

import pytest

from steerable_search.errors import StoreError
from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.embedded import files, sealing, shard
from steerable_search.storage.qdrant.interface import IndexSpec, Point, Query
from tests.store.points import VECTORS, numbers, point, point_id

SEAL_AT = 640  # Edge seals no less than 1 KB of vectors
INDEXES = {"n": IndexSpec("float"), "tag": IndexSpec("keyword")}
NEW = {"must": [{"key": "tag", "match": {"value": "new"}}]}


@pytest.fixture(autouse=True)
def small_segments(monkeypatch):
    monkeypatch.setattr(sealing, "SEAL_AT", SEAL_AT)


def plain(number, **payload):
    return Point(point_id(number), {"n": number, **payload})


def sealed(folder):
    return sorted(files.segment_sizes(folder, f"*/c/*/{files.SEALED_POINTS}"))


def links(folder):
    configs = folder.glob("*/c/*/segments/*/vector_index-search/hnsw_config.json")
    return [json.loads(path.read_bytes())["m"] for path in configs]


def test_sealed_points_are_changed_and_merged_like_any_other(tmp_path, monkeypatch):
    with closing(open_store(tmp_path, create=True)) as store:
        collection = store.create("c", {}, INDEXES)
        collection.upsert([plain(n, tag="old") for n in range(1400)])
        collection.upsert([plain(1, tag="new")])
        collection.delete([point_id(2)])
    assert sealed(tmp_path) == [SEAL_AT, SEAL_AT]
    monkeypatch.setattr(shard, "MAX_UNINDEXED", 600)
    with closing(open_store(tmp_path)) as store:
        collection = store.collection("c")
        for _ in ("sealed", "merged"):
            assert numbers(collection.scroll()) == [0, 1, *range(3, 1400)]
            assert list(collection.scroll(NEW)) == [plain(1, tag="new")]
            assert collection.count() == 1399
            collection.optimize()
        assert sealed(tmp_path) == [1399]
        collection.upsert([plain(n) for n in range(650)])
        assert sealed(tmp_path)[1:] == [1399]  # sealed again, and the large segment left alone
        assert collection.count() == 1400


def test_only_optimize_builds_hnsw_and_it_counts_sealed_points(tmp_path, monkeypatch):
    monkeypatch.setattr(shard, "MAX_UNINDEXED", 1400)
    with closing(open_store(tmp_path, create=True)) as store:
        collection = store.create("c", VECTORS, INDEXES)
        collection.upsert([point(n) for n in range(1400)])
        assert links(tmp_path) == [0, 0]
        query = Query(point(5).vectors["search"], "search", 3)
        nearest = numbers(collection.query([query])[0].points)
        assert nearest[0] == 5
        collection.optimize()
        [built] = links(tmp_path)
        assert built > 0
        collection.upsert([point(n) for n in range(1400)])
        assert (links(tmp_path), sealed(tmp_path)) == ([built], [1400])
        assert numbers(collection.query([query])[0].points) == nearest


def test_a_missing_sealed_segment_is_reported(tmp_path):
    with closing(open_store(tmp_path, create=True)) as store:
        store.create("c", {}, {}).upsert([plain(n) for n in range(650)])
    [versions] = tmp_path.glob(f"*/c/*/{files.SEALED_POINTS}")
    versions.parent.rename(tmp_path / "aside")
    with closing(open_store(tmp_path)) as store, pytest.raises(StoreError, match="damaged"):
        store.collection("c").count()


@pytest.mark.parametrize(
    "moment",
    [
        "files.flush = lambda _, path: (path / 'sealing').exists() and die() or flush(_, path)",
        "sealing._finish = die",
        "",  # killed from outside, once Edge has begun a new segment
    ],
    ids=["both segments", "old one deleted", "building"],
)
def test_sigkill_during_a_seal_loses_nothing_and_doubles_nothing(tmp_path, moment):
    with closing(open_store(tmp_path, create=True)) as store:
        store.create("c", VECTORS, INDEXES).upsert([point(n) for n in range(SEAL_AT)])
    script = f"""
import os, sys
from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.embedded import files, sealing
from steerable_search.storage.qdrant.interface import Point
die, flush, sealing.SEAL_AT = lambda *_: os.kill(os.getpid(), 9), files.flush, {SEAL_AT}
{moment}
open_store(sys.argv[1]).collection("c").upsert([Point("{point_id(0)}")])
"""
    with subprocess.Popen([sys.executable, "-c", script, tmp_path]) as process:
        while process.poll() is None:
            if not moment and len(list(tmp_path.glob("*/c/*/segments/*"))) > 1:
                process.kill()
    assert process.returncode == -9
    assert list(tmp_path.glob("*/c/*/sealing"))
    with closing(open_store(tmp_path)) as store:
        collection = store.collection("c")
        assert collection.count() == SEAL_AT
        collection.upsert([point(1, tag="new")])
        assert (numbers(collection.scroll()), sealed(tmp_path)) == ([*range(SEAL_AT)], [SEAL_AT])
    with closing(open_store(tmp_path)) as store:
        assert numbers(store.collection("c").scroll(NEW)) == [1]


def test_a_build_puts_numbers_on_the_heap_and_leaves_keywords_on_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(shard, "MAX_UNINDEXED", 1)
    with closing(open_store(tmp_path, create=True)) as store:
        collection = store.create("c", VECTORS, INDEXES)
        collection.upsert([point(n) for n in range(100)])
        collection.optimize()
    [versions] = tmp_path.glob(f"*/c/*/{files.SEALED_POINTS}")
    indexes = json.loads((versions.parent / "payload_index/config.json").read_bytes())
    places = {key: index["memory"] for key, index in indexes["indexed_fields"].items()}
    assert places == {"n": "pinned", "tag": "cold"}
