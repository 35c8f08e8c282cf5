"""Kill ingests and trainings at random moments, and compare each rerun with an undisturbed run.

python -m benchmarks.kills [--kills 10] [--products 1000] [--seed 0]
"""

import argparse
import random
import sys
import tempfile
import time
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from steerable_search import Catalog, NotFoundError

COLORS = ("red", "blue", "green", "black")
DIMENSION = 48


def feed(products, night):
    """The second night changes a third of the prices and a fifth of the vectors, and has lost a
    tenth of the products and gained as many."""
    for product in range(night * products // 10, products + night * products // 10):
        chance = np.random.default_rng([product, night * (product % 5 == 0)])
        shape = chance.normal(size=DIMENSION) / 6
        for axis, color in enumerate(COLORS):
            vector = shape + np.eye(DIMENSION)[axis] + chance.normal(size=DIMENSION) / 25
            for size in "SL":
                price = 10 + product % 50 + night * (product % 3 == 0)
                fields = {"group": f"P{product}", "color": color, "size": size, "price": price}
                yield {"id": f"P{product}-{color}-{size}", **fields, "vector": vector}


def ingest(catalog, products):
    """A first load, and then an update that adds, changes and removes."""
    if not exists(catalog) or len(catalog.items) < 8 * products:  # only that load is rerun
        catalog.ingest(feed(products, night=0))
    catalog.ingest(feed(products, night=1), prune=True)


def train(catalog, _):
    catalog.train("color")


def exists(catalog):
    with suppress(NotFoundError):  # killed before its first write
        return bool(catalog.info())
    return False


def state(catalog, searches=8):
    """What a user can see: the items, and some deep searches."""
    items = {item.id: item for item in catalog.items.scan()}
    seen = {"items": items, "photos": catalog.info().photos, "probes": list(catalog.probes)}
    for id in sorted(items)[:: len(items) // searches + 1]:
        away = "color" if catalog.probes else None
        for where in (None, "price<14"):
            hits = catalog.search(id, away=away, where=where, limit=100)
            seen[id, where] = [(hit.id, round(hit.score, 3), hit.fields) for hit in hits]
    return seen


def _work(job, store, products, started):
    with Catalog.open(store) as catalog:
        started.send(True)
        job(catalog, products)


def run(job, store, products, kill_after=None):
    """Do the job in another process. Return its seconds, or None if it was killed."""
    context = get_context("forkserver")
    context.set_forkserver_preload(["steerable_search.catalog", "steerable_search.jobs.train.job"])
    hear, started = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(job, store, products, started))
    process.start()
    started.close()
    hear.recv()
    start = time.perf_counter()
    process.join(kill_after)
    process.kill()
    process.join()
    assert process.exitcode <= 0, "the job failed by itself"
    return None if process.exitcode else time.perf_counter() - start


def trials(job, folder, kills, products, seed=0):
    """Yield, for each kill, its moment and the parts of the rerun's state that are wrong."""

    def prepared(name):
        if job is train:
            with Catalog.open(folder / name) as catalog:
                catalog.ingest(feed(products, night=0))
        return folder / name

    seconds = run(job, prepared("undisturbed"), products)
    with Catalog.open(folder / "undisturbed") as catalog:
        expected = state(catalog)
    chance, attempt = random.Random(seed), 0
    while kills:
        store, moment = prepared(str(attempt := attempt + 1)), chance.uniform(0, seconds)
        if finished := run(job, store, products, moment):
            seconds = finished  # too late to count
            continue
        with Catalog.open(store) as catalog:
            job(catalog, products)
            found = state(catalog)
        kills -= 1
        yield moment, [part for part in expected | found if found.get(part) != expected.get(part)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=10)
    parser.add_argument("--products", type=int, default=1000, help="each has eight items")
    parser.add_argument("--seed", type=int, default=0)
    options, failures = parser.parse_args(), 0
    for job in (ingest, train):
        with tempfile.TemporaryDirectory() as scratch:
            for moment, wrong in trials(job, Path(scratch), **vars(options)):
                verdict = f"DIFFERS in {wrong}" if wrong else "equals the undisturbed run"
                print(f"{job.__name__} killed at {moment:5.2f} s: the rerun {verdict}", flush=True)
                failures += bool(wrong)
    sys.exit(bool(failures))
