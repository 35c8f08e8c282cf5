"""A damaged file of a store gives one message, and the store works again once it is restored."""

import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from steerable_search import Catalog, StoreError
from steerable_search.storage.qdrant.embedded import files, shard
from tests.catalogs import garments

ITEM = "P0-blue-S"
NOISE = random.Random(0).randbytes(4096)


def overwrite(content, start=0):
    def harm(path):
        with path.open("r+b") as file:
            file.seek(start)
            file.write(content[: path.stat().st_size])

    return harm


HARMS = {
    "deleted": os.unlink,
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "noise": overwrite(NOISE),
    "noise further on": overwrite(NOISE, 4096),
    "zeros": overwrite(bytes(4096)),
    "all zeros": overwrite(bytes(2**20)),
}
OPEN = [
    ("../../../live", "zeros"),
    ("../../inventory", "zeros"),
    ("../../edge_config.json", "deleted"),
    ("mutable_id_tracker.mappings", "cut"),
    ("mutable_id_tracker.versions", "cut"),
    ("payload_storage/tracker.dat", "noise"),  # Edge panics
    ("payload_storage/tracker.dat", "zeros"),
    ("vector_storage-steer/deleted/flags_a.dat", "deleted"),
    ("vector_storage-steer/deleted/status.dat", "cut"),
    ("vector_storage-steer/vectors/chunk_0.mmap", "noise"),
    ("vector_storage-steer/vectors/chunk_0.mmap", "noise further on"),
    ("vector_storage-steer/vectors/chunk_0.mmap", "all zeros"),
]
SEALED = [
    ("id_tracker.mappings", "noise"),
    ("vector_index-steer/links_compressed.bin", "cut"),
    ("vector_storage-steer/matrix.dat", "all zeros"),
    ("vector_storage-steer/matrix.dat", "noise further on"),
]


def limit_memory():
    """Edge may take garbage for a length, and allocate that much."""
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (4 * 2**30, 4 * 2**30))


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folders = {kind: tmp_path_factory.mktemp(kind) for kind in ("open", "sealed")}
    for kind, folder in folders.items():
        with Catalog.open(folder) as catalog, pytest.MonkeyPatch.context() as patch:
            catalog.ingest(garments(20, ["S"]))
            if kind == "sealed":
                patch.setattr(shard, "MAX_UNINDEXED", 1)
                catalog.connection.store().collection("steer.default.search.0").optimize()
    return folders


@pytest.mark.parametrize(
    ("kind", "part", "harm"),
    [*(("open", *case) for case in OPEN), *(("sealed", *case) for case in SEALED)],
)
def test_a_damaged_file_is_named_as_damage(stores, kind, part, harm):
    store, part = stores[kind], os.path.normpath(f"*/*.search.0/*/segments/*/{part}")
    path = min(store.glob(part))
    files.copy_sparse(path, "original")
    HARMS[harm](path)
    command = [sys.executable, "-m", "steerable_search", "search", ITEM, "--store", store]
    limit = limit_memory if sys.platform == "linux" else None
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=60, preexec_fn=limit)
    finally:
        files.copy_sparse("original", path)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert re.match("Error: .* is damaged", done.stderr.splitlines()[-1])
    with Catalog.open(store) as catalog:
        assert len(catalog.search(ITEM)) == 10


def test_a_segment_that_loads_as_empty_is_damage_each_time(stores, failure):
    shutil.copytree(stores["sealed"], "store", copy_function=files.copy_sparse)
    HARMS["zeros"](next(Path("store").glob("**/id_tracker.mappings")))
    for _ in range(2):
        assert "only 0 of its 60 points" in failure("search", ITEM, "--store", "store")


def test_lost_vectors_are_damage(failure):
    with Catalog.open("store") as catalog:
        catalog.ingest(garments(1, ["S"]))
    HARMS["zeros"](next(Path("store").glob("**/vector_storage-steer/vectors/status.dat")))
    assert "is damaged" in failure("search", ITEM, "--store", "store")


def test_a_disk_that_fills_as_it_is_read_must_have_room_for_the_indexes(stores, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=40 * 2**20)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    fills = "steerable_search.storage.qdrant.embedded.faults._reading_fills_holes"
    monkeypatch.setattr(fills, lambda _: False)
    with Catalog.open(stores["open"]) as catalog:
        assert catalog.search(ITEM)
    monkeypatch.setattr(fills, lambda _: True)  # as on a tmpfs
    with Catalog.open(stores["open"]) as catalog, pytest.raises(StoreError, match="is full"):
        catalog.search(ITEM)
