"""Writes that overlap with a training, a rollback or each other."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from steerable_search import Catalog
from tests.writing.shop import clothes, row, searchable, stored


def in_another_thread(action, *arguments):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(action, *arguments).result()


def train_while_writing(trainer, writer):
    rows, steps = clothes(), []
    trainer.ingest(rows)

    def write(step):
        steps.append(step)
        gone, changed, moved = (each["id"] for each in rows[3 * len(steps) :][:3])
        writer.delete(gone)
        feed = [row(step, color="red"), {"id": changed, "price": 1}, row(moved, brand=step)]
        writer.ingest(feed, index=["brand"] if step == "Switching" else None)

    trainer.train("color", on_step=lambda step: in_another_thread(write, step))
    assert {"Reading the catalog", "Building the index", "Switching"} <= set(steps)
    for catalog in (trainer, writer):
        assert searchable(catalog, toward="color=red", strength=0.1) == stored(catalog)
        assert len(searchable(catalog, where="brand=Switching")) == 1
        assert set(steps) <= stored(catalog).keys() and len(catalog.items) == len(rows)


def test_writes_from_another_thread_reach_the_new_version(anywhere):
    train_while_writing(anywhere, anywhere)


def test_writes_from_another_worker_reach_the_new_version(server):
    with Catalog.open(server.url) as trainer, Catalog.open(server.url) as writer:
        train_while_writing(trainer, writer)


def test_a_rollback_shows_todays_items(anywhere):
    first, second, *_ = rows = clothes()
    anywhere.ingest(rows)
    anywhere.train("color")
    anywhere.delete(first["id"])
    anywhere.ingest([row("new"), {"id": second["id"], "price": 1}])
    assert anywhere.rollback() == 0 and not anywhere.probes
    anywhere.ingest([row("newer")])
    assert searchable(anywhere) == stored(anywhere)
    assert anywhere.rollback() == 1
    assert searchable(anywhere) == stored(anywhere)
    assert {"new", "newer"} <= stored(anywhere).keys() and first["id"] not in anywhere.items


def test_changes_that_land_during_an_ingest_are_not_lost(anywhere):
    anywhere.ingest([row("A", price=1, stock=5), row("B", price=1)])
    landed = []

    def land():
        anywhere.ingest([{"id": "A", "stock": 0}, row("C", stock=2)], source="till")
        anywhere.delete("B")

    def between_reading_and_writing(_):
        if not landed:
            landed.append(stored(anywhere)["A"]["price"])
            in_another_thread(land)

    feed = [row("A", "new photo", price=2, stock=5), row("B", price=2), row("C", price=3)]
    anywhere.ingest(feed, on_progress=between_reading_and_writing)
    assert landed == [1]  # control: the feed's rows were not yet written
    expected = {"A": {"price": 2, "stock": 0}, "C": {"stock": 2, "price": 3}}
    assert stored(anywhere) == searchable(anywhere) == expected
    assert {item.source for item in anywhere.items.scan()} == {"till"}


@pytest.mark.parametrize("attempt", range(2))
def test_shards_race_to_make_one_catalog(server, attempt):
    rows, start = clothes(), threading.Barrier(3)

    def work(number, rows=rows):
        with Catalog.open(server.url) as catalog:
            start.wait()
            return catalog.ingest(rows, shard=(number, 3), prune=True, force=True, index="material")

    with ThreadPoolExecutor(3) as pool:
        added = [result.added for result in pool.map(work, (1, 2, 3))]
        removed = [result.removed for result in pool.map(work, (1, 2, 3), [rows[6:]] * 3)]
    assert min(added) > 0 and (sum(added), sum(removed)) == (len(rows), 6)
    with Catalog.open(server.url) as catalog:
        assert searchable(catalog).keys() == {each["id"] for each in rows[6:]}
        assert len(searchable(catalog, where="material=wool")) == len(rows[6:]) / 2


def test_shards_in_threads_share_an_embedded_store(catalog):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda n: catalog.ingest(clothes(), shard=(n, 3)), (1, 2, 3)))
    assert sum(result.added for result in results) == len(searchable(catalog)) == len(clothes())
