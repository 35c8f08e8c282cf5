"""A migration loses nothing, however it ends and whoever else opens the catalog."""

import multiprocessing
import os
import shutil
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from steerable_search import Catalog, StoreError
from steerable_search.storage import migrations
from steerable_search.storage.listings import listing_key
from steerable_search.storage.manifest import FORMAT, read_manifest
from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.embedded import files, schema
from steerable_search.storage.qdrant.interface import CHECKSUMS, IndexSpec
from steerable_search.storage.records import Records
from tests.format.make_store import ITEM
from tests.format.released import assert_lm_vector, assert_whole, unpack
from tests.store.local_qdrant import Refusal
from tests.store.stand_in import StandIn

INDEXES = dict.fromkeys(["kind", "version", "photo", "listing"], IndexSpec("keyword"))


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("original"), 1, "1.lm")


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "store", copy_function=files.copy_sparse)


@pytest.fixture
def server(folder, monkeypatch):
    """The same points, on a server."""
    monkeypatch.setattr(migrations, "BEAT_SECONDS", 0.05)
    with StandIn() as server, closing(open_store(folder)) as old:
        with closing(open_store(server.url)) as store:
            for name in old.names():
                vectors = schema.vector_specs(files.live_shard(old.collection(name).shard.folder))
                vectors.pop(schema.PLACEHOLDER, None)
                points = list(old.collection(name).scroll(vectors=list(vectors)))
                store.create(name, vectors, INDEXES).upsert(points)
        yield server


@pytest.fixture(params=["edge", "stand-in"])
def location(request, folder):
    return folder if request.param == "edge" else request.getfixturevalue("server").url


def payloads(location):
    """Return the format, and each collection's payloads."""
    with closing(open_store(location)) as store:
        found = {n: {p.id: p.payload for p in store.collection(n).scroll()} for n in store.names()}
        return read_manifest(store, "default").format, found


def assert_migrated(location):
    with Catalog.open(location) as catalog:
        assert_whole(catalog)
        slots = {slot.collection for slot in catalog.connection.records().manifest.slots}
    assert_lm_vector(location)
    format, found = payloads(location)
    parts = {f"steer.default.{part}" for part in ("items", "photos", "probes", "lm")}
    assert (format, set(found)) == (FORMAT, parts | slots)
    assert all(CHECKSUMS in payload for each in found.values() for payload in each.values())


def assert_unmigrated(location, before):
    """Every point of format 1 is there as it was, but for its checksums."""
    format, found = payloads(location)
    assert format == 1
    for name, points in before.items():
        for id, payload in points.items():
            assert {k: v for k, v in found[name][id].items() if k != CHECKSUMS} == payload


def test_a_migration_says_so_once_and_keeps_the_hub_terms(location, caplog):
    def hubs(found):
        searches = sorted(name for name in found if ".search." in name)
        listings = [[p for p in found[name].values() if "hub" in p] for name in searches]
        return [{p["photo"]: np.float32(p["hub"]) for p in each} for each in listings]

    before = hubs(payloads(location)[1])
    assert len(before) == 2 and all(len(set(each.values())) > 1 for each in before)
    assert_migrated(location)
    assert_migrated(location)
    assert hubs(payloads(location)[1]) == before
    assert sum("Migrating" in message for message in caplog.messages) == 1


def test_each_old_version_is_upgraded(folder, monkeypatch):
    upgraded = migrations._upgraded
    monkeypatch.setattr(
        migrations, "_upgraded", lambda *old: replace(upgraded(*old), identity_summary="new")
    )
    with Catalog.open(folder) as catalog:
        assert catalog.info().identity == "new"
        catalog.rollback()
        assert catalog.info().identity == "new"


def test_a_pending_journal_is_honored(folder):
    with closing(open_store(folder)) as store:  # a write that crashed before it was published
        records = Records.open(store, "default")
        item = records.items.get([ITEM])[ITEM]
        records.journal.note("unpublished", [listing_key(item)])
        records.items.put([(replace(item, fields=item.fields | {"price": 1234}), 0.0)])
    with Catalog.open(folder) as catalog:
        other = min(set(catalog.items) - {ITEM})
        for version in ("live", "previous"):
            hits = catalog.search(other, where="price=1234", version=version)
            assert [hit.id for hit in hits] == [ITEM]
        assert catalog.connection.records().journal.entries("unpublished") == []


def migrate_until(folder, owner, name, call):
    """Die just after a call of one of the migration's steps."""
    owner, calls = {"migrations": migrations, "Records": Records}[owner], count(1)
    step = getattr(owner, name)

    def fatal(*arguments):
        result = step(*arguments)
        if next(calls) == call:
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return result

    setattr(owner, name, fatal)
    Catalog.open(folder).info()


@pytest.mark.parametrize(
    ("moment", "is_switched"),
    [
        (("Records", "add_version", 1), False),
        (("migrations", "copy_version", 2), False),
        (("migrations", "_require_lock", 3), False),  # the items have checksums, the photos not
        (("migrations", "_add_checksums", 1), False),
        (("Records", "write_manifest", 1), True),
        (("Records", "drop_unused_versions", 2), True),
    ],
)
def test_a_kill_loses_nothing_and_the_next_open_finishes(folder, moment, is_switched):
    _, before = payloads(folder)
    child = multiprocessing.get_context("spawn").Process(
        target=migrate_until, args=(folder, *moment)
    )
    child.start()
    child.join()
    assert child.exitcode not in (0, 1)
    if is_switched:
        assert payloads(folder)[0] == FORMAT
    else:
        assert_unmigrated(folder, before)
    assert_migrated(folder)


def test_a_disk_that_fills_leaves_format_1_and_gets_its_space_back(folder, monkeypatch):
    _, before = payloads(folder)
    usage, add_checksums = shutil.disk_usage(folder)._replace(free=2**21), migrations._add_checksums

    def fill_the_disk(*arguments):
        full.setattr(shutil, "disk_usage", lambda _: usage)
        add_checksums(*arguments)

    with monkeypatch.context() as full, Catalog.open(folder) as catalog:
        full.setattr(migrations, "_add_checksums", fill_the_disk)
        with pytest.raises(StoreError, match=r"cannot migrate.*is full.*steer copy"):
            catalog.info()
    assert payloads(folder)[1].keys() == before.keys()
    assert_unmigrated(folder, before)
    assert_migrated(folder)


def test_a_read_only_key_changes_nothing_and_can_still_copy(server, tmp_path, monkeypatch):
    before, answer = payloads(server.url), server.qdrant.answer

    def read_only(method, name, path, *rest):
        if method in ("PUT", "PATCH", "DELETE") or path.endswith("delete"):
            raise Refusal(403, "Write access denied")
        return answer(method, name, path, *rest)

    monkeypatch.setattr(server.qdrant, "answer", read_only)
    with Catalog.open(server.url) as catalog:
        with pytest.raises(StoreError, match=r"cannot migrate.*QDRANT_API_KEY.*steer copy"):
            catalog.info()
        catalog.copy(tmp_path / "copy")
    assert payloads(server.url) == before
    assert_migrated(tmp_path / "copy")


def test_a_copy_of_a_folder_is_migrated_and_its_source_is_not(folder, tmp_path):
    before = payloads(folder)
    with Catalog.open(folder) as catalog:
        catalog.copy(tmp_path / "copy")
    assert payloads(folder) == before
    assert_migrated(tmp_path / "copy")


def test_of_two_that_open_at_once_one_migrates_and_the_other_waits(server, monkeypatch):
    monkeypatch.setattr(migrations, "SILENT_BEATS", 1000)
    both_found_it_free, locks, built = threading.Barrier(2, timeout=60), migrations._locks, []
    calls, copy_version = count(), migrations.copy_version

    def racing(records):
        found = locks(records)
        if next(calls) < 2:
            both_found_it_free.wait()
        return found

    def version(_):
        with Catalog.open(server.url) as catalog:
            return catalog.search(ITEM).version

    monkeypatch.setattr(migrations, "_locks", racing)
    monkeypatch.setattr(migrations, "copy_version", lambda *a: built.append(a) or copy_version(*a))
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(version, range(2))) == [2, 2]
    assert len(built) == 2  # the live and the previous version, once
    assert_migrated(server.url)


def test_a_stalled_migration_is_taken_over_and_then_does_no_harm(server, monkeypatch):
    add_checksums = migrations._add_checksums

    def stall(*arguments):
        monkeypatch.setattr(migrations, "_add_checksums", add_checksums)
        with Catalog.open(server.url) as other:
            other.info()
        add_checksums(*arguments)

    monkeypatch.setattr(migrations, "SILENT_BEATS", 0)
    monkeypatch.setattr(migrations, "_add_checksums", stall)
    with Catalog.open(server.url) as catalog:
        assert catalog.search(ITEM)
    assert_migrated(server.url)
