"""The embedded store and other processes: rivals, SIGKILL and rebuilds."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from steerable_search.errors import StoreBusyError, StoreError
from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.embedded import builder, shard
from steerable_search.storage.qdrant.interface import IndexSpec, Query
from tests.store.points import VECTORS, numbers, point, point_id, vector

ROOT = Path(__file__).parents[2]
SEEDED = 300


@pytest.fixture
def folder(tmp_path):
    with closing(open_store(tmp_path, create=True)) as store:
        collection = store.create("c", VECTORS, {"n": IndexSpec("float")})
        collection.upsert([point(n) for n in range(SEEDED)])
    return tmp_path


@contextmanager
def writer(folder, first, mode="write"):
    """Run writer.py until the block ends, then SIGKILL it and check that it lost nothing."""
    command = [sys.executable, "-m", "tests.store.writer", folder, str(first), mode, "--key=secret"]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
        try:
            confirmed = process.stdout.readline()
            yield process
        finally:
            process.kill()
        last = int((confirmed + process.stdout.read()).split()[-1])
    with closing(open_store(folder)) as store:
        collection = store.collection("c")
        kept = numbers(collection.scroll())
        assert kept[: last + 1] == list(range(last + 1))
        assert collection.count({"must": [{"key": "n", "range": {"gte": 0}}]}) == len(kept)
        assert len(collection.query([Query(vector(1, 0, 0, 0), "search", 10**6)])[0].points) == len(
            kept
        )


def shards(folder):
    return sorted(path.name for path in folder.glob("*/c/shard-*"))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def test_a_second_process_is_told_who_holds_the_store_and_harms_nothing(folder):
    with writer(folder, SEEDED) as process:
        with pytest.raises(
            StoreBusyError, match=rf"process {process.pid} \(writer\.py\)"
        ) as caught:
            open_store(folder)
        assert "steer serve" in str(caught.value)
        assert "secret" not in str(caught.value)
        process.stdout.readline()


def test_a_second_open_in_one_process_must_wait_too(folder, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["/bin/steer", "serve", "--admin-key", "secret"])
    with (
        closing(open_store(folder)),
        pytest.raises(StoreBusyError, match=rf"process {os.getpid()} \(steer serve\),"),
    ):
        open_store(folder)
    open_store(folder).close()


def test_sigkill_during_writes_loses_nothing(folder):
    for first in (SEEDED, SEEDED + 50):
        with writer(folder, first) as process:
            for _ in range(50):
                process.stdout.readline()


@pytest.mark.parametrize("moment", ["copying", "building", "swapped"])
def test_sigkill_during_a_rebuild_loses_nothing(folder, moment):
    [original] = shards(folder)
    with writer(folder, SEEDED, "rebuild") as process:
        if moment == "swapped":
            wait_until(lambda: next(folder.glob("*/c/live")).read_text() != original)
        else:
            wait_until(lambda: len(shards(folder)) > 1)
            if moment == "building":
                time.sleep(0.1)
        assert process.poll() is None


@pytest.mark.parametrize("step", ["create('d', {}, {})", "drop('c')"])
def test_sigkill_leaves_all_of_a_collection_or_none(folder, step):
    victim = "files.make_live" if step.startswith("create") else "shutil.rmtree"
    script = (
        "import os, shutil, sys; from steerable_search.storage.qdrant import open_store;"
        "from steerable_search.storage.qdrant.embedded import files;"
        "store = open_store(sys.argv[1]);"
        f"{victim} = lambda *_, **__: os.kill(os.getpid(), 9); store.{step}"
    )
    assert subprocess.run([sys.executable, "-c", script, folder]).returncode == -9
    assert list(folder.glob("*/.scratch*"))
    with closing(open_store(folder)) as store:
        assert store.names() == (["c"] if step.startswith("create") else [])
    assert not list(folder.glob("*/.scratch*"))


def test_optimize_builds_only_when_enough_is_unindexed(folder, monkeypatch):
    def rebuilds():
        before = shards(folder)
        collection.optimize()
        assert len(shards(folder)) == 1
        return shards(folder) != before

    with closing(open_store(folder)) as store:
        collection = store.collection("c")
        assert not rebuilds()
        monkeypatch.setattr(shard, "MAX_UNINDEXED", 200)
        assert rebuilds()
        assert list(folder.glob("*/c/*/segments/*/vector_index-search/graph.bin"))
        collection.upsert([point(n) for n in range(199)])
        assert not rebuilds()
        collection.upsert([point(199)])  # an overwritten point leaves the index too
        assert rebuilds()
    used = sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))
    assert used < 8 * 2**20


def test_a_rebuild_keeps_the_writes_made_meanwhile_and_never_fails_a_reader(folder, monkeypatch):
    monkeypatch.setattr(shard, "MAX_UNINDEXED", 1)
    wait = builder.Builder.wait

    def write_then_wait(self):
        collection.upsert([point(1, changed=True), point(1000), point(1001)])
        collection.delete([point_id(2), point_id(1001)])
        collection.index("changed", IndexSpec("bool"))
        wait(self)

    monkeypatch.setattr(builder.Builder, "wait", write_then_wait)
    before = shards(folder)
    with closing(open_store(folder)) as store, ThreadPoolExecutor(1) as pool:
        collection = store.collection("c")
        rebuild = pool.submit(collection.optimize)
        while not rebuild.done():
            assert numbers(collection.retrieve([point_id(0)])) == [0]
            time.sleep(0.0001)
        rebuild.result()
        collection.upsert([point(3, changed=True)])
    assert shards(folder) != before
    with closing(open_store(folder)) as store:
        collection = store.collection("c")
        assert numbers(collection.scroll()) == [0, 1, *range(3, SEEDED), 1000]
        changed = {"must": [{"key": "changed", "match": {"value": True}}]}
        assert numbers(collection.scroll(changed)) == [1, 3]
        [found] = collection.retrieve([point_id(1000)], False, ["search"])
        assert found.vectors["search"].tolist() == point(1000).vectors["search"].tolist()
    assert list(folder.glob("*/c/*/segments/*/payload_index/*changed*"))


def test_a_build_stops_when_its_input_closes_as_when_its_parent_dies(folder, monkeypatch):
    monkeypatch.setattr(shard, "MAX_UNINDEXED", 1)
    monkeypatch.setattr(builder.Builder, "wait_for_copy", builder.Builder.cancel)
    before = shards(folder)
    with closing(open_store(folder)) as store:
        with pytest.raises(StoreError, match="Could not build"):
            store.collection("c").optimize()
        assert store.collection("c").count() == SEEDED
    assert shards(folder) == before
