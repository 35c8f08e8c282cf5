"""The embedded store and its folder: missing, foreign, full, read-only or damaged."""

import errno
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from steerable_search.errors import NotFoundError, StoreError, UsageError
from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.embedded.faults import explained
from tests.store.points import VECTORS, numbers, point


@pytest.fixture
def folder(tmp_path):
    with closing(open_store(tmp_path / "new" / "store", create=True)) as store:
        store.create("c", VECTORS, {}).upsert([point(1)])
    return tmp_path / "new" / "store"


def test_only_create_makes_a_store(tmp_path):
    for location in (tmp_path, tmp_path / "missing"):
        with pytest.raises(NotFoundError, match="steer ingest"):
            open_store(location)
    assert list(tmp_path.iterdir()) == []


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    photo = tmp_path / "photo.jpg"
    photo.write_text("mine")
    for location in (tmp_path, photo):
        with pytest.raises(UsageError, match="new or empty folder"):
            open_store(location, create=True)
    assert (list(tmp_path.iterdir()), photo.read_text()) == ([photo], "mine")


def test_a_small_store_is_small_and_can_be_moved(folder):
    assert sum(path.stat().st_blocks * 512 for path in folder.rglob("*")) < 2**20
    with closing(open_store(folder.rename(folder.with_name("moved")))) as store:
        assert numbers(store.collection("c").scroll()) == [1]


def test_a_closed_store_stays_closed(folder):
    store = open_store(folder)
    collection = store.collection("c")
    store.close()
    store.close()
    for use in (collection.count, lambda: store.drop("c"), lambda: store.create("d", {}, {})):
        with pytest.raises(StoreError, match="was closed"):
            use()


def test_the_embedded_store_never_imports_the_client(folder):
    script = (
        "import sys; from steerable_search.storage.qdrant import open_store;"
        "print(open_store(sys.argv[1]).collection('c').count(), 'qdrant_client' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, folder]).split() == [
        b"1",
        b"False",
    ]


def test_a_full_disk_refuses_writes_and_still_reads(folder, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5 * 2**20))
    with closing(open_store(folder)) as store:
        collection = store.collection("c")
        for write in (lambda: collection.upsert([point(2)]), lambda: store.create("d", {}, {})):
            with pytest.raises(StoreError, match="is full"):
                write()
        assert (store.names(), numbers(collection.scroll())) == (["c"], [1])


def test_a_read_only_folder_is_named_as_such(folder, monkeypatch):
    def refuse(*_):  # permissions would not stop root
        raise OSError(errno.EROFS, "Read-only file system")

    with monkeypatch.context() as patch, pytest.raises(StoreError, match="is read-only"):
        patch.setattr(Path, "write_text", refuse)
        open_store(folder)
    open_store(folder).close()


@pytest.mark.parametrize(
    "part",
    [
        "live",
        "*/edge_config.json",
        "*/segments/*/segment.json",
        "*/segments/*/payload_storage/config.json",
    ],
)
def test_a_garbled_file_is_reported_and_nothing_is_removed(folder, part):
    [path] = folder.glob(f"*/c/{part}")
    original = path.read_bytes()
    path.write_text("garbled")
    with closing(open_store(folder)) as store, pytest.raises(StoreError, match="damaged"):
        store.collection("c").count()
    path.write_bytes(original)
    with closing(open_store(folder)) as store:
        assert store.collection("c").count() == 1


@pytest.mark.parametrize(
    "part",
    [
        "wal",
        "segments",
        "segments/*",
        "segments/*/version.info",
        "segments/*/*.mappings",
        "segments/*/*-search/vectors/chunk_0.mmap",
    ],
)
def test_a_missing_part_is_never_an_empty_collection(folder, part):
    [path] = folder.glob(f"*/c/*/{part}")
    path.rename(folder / "aside")
    with closing(open_store(folder)) as store, pytest.raises(StoreError, match="damaged"):
        store.collection("c").count()
    (folder / "aside").rename(path)
    with closing(open_store(folder)) as store:
        assert store.collection("c").count() == 1


def test_a_rust_panic_is_a_store_error_but_an_interrupt_is_not(tmp_path):
    panic = type("PanicException", (BaseException,), {})
    with pytest.raises(StoreError, match="out of range"), explained(tmp_path):
        raise panic("out of range")
    with pytest.raises(KeyboardInterrupt), explained(tmp_path):
        raise KeyboardInterrupt


def test_a_store_that_is_left_open_is_closed_before_its_lock_is_released(tmp_path):
    code = """
import sys
from steerable_search.storage.qdrant import open_store
from tests.store.points import VECTORS, point
store = open_store(sys.argv[1], create=True)
store.create("c", VECTORS, {}).upsert([point(1)])
"""
    subprocess.run(
        [sys.executable, "-c", code, tmp_path], check=True, cwd=Path(__file__).parents[2]
    )
    assert list(tmp_path.glob("*/c/*/inventory"))  # which only an orderly close writes


def test_deletes_that_a_crash_interrupts_are_not_taken_for_damage(folder):
    code = (
        "import os, sys; from steerable_search.storage.qdrant import open_store;"
        "c = open_store(sys.argv[1]).collection('c'); c.delete([p.id for p in c.scroll()]);"
        "os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", code, folder], check=True)
    with closing(open_store(folder)) as store:
        assert store.collection("c").count() == 0
