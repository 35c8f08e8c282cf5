"""The catalogs that are measured. They are slow to make, and so are kept between runs."""

import csv
import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.harness import in_new_process, own_megabytes, peak
from steerable_search import Catalog
from steerable_search.model.recipe import Recipe
from steerable_search.storage.connection import Connection

KEPT = Path(os.environ.get("STEER_BENCH_STORES", "build/benchmarks"))
ATTRIBUTES = ("color", "material", "kind")


def data(name):
    return Path(os.environ.get("STEER_TEST_DATA") or sys.exit("Set STEER_TEST_DATA."), name)


def rows_of(name):
    with (data(name) / "catalog.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def kept(name, make):
    """Return the folder that `make` fills, making it if this is its first use."""
    folder, draft = KEPT / name, KEPT / f"{name}.draft"
    if not folder.exists():
        shutil.rmtree(draft, ignore_errors=True)
        KEPT.mkdir(parents=True, exist_ok=True)
        make(draft)
        draft.rename(folder)
    return folder


def photographed(name="abo", encoder="dinov2", quality="standard"):
    """Return the store of a real catalog, with color trained if it has that field."""

    def make(folder):
        with Catalog.open(folder) as catalog:
            catalog.ingest(data(name) / "catalog.csv", encoder=encoder, quality=quality)
            if "color" in rows_of(name)[0]:
                catalog.train("color")

    return kept(f"{name}-{encoder}-{quality}", make)


def raw_embeddings(store, ids):
    with Catalog.open(store) as catalog:
        items = catalog.items.find(ids)
        keys, taps = catalog.connection.records().photos.taps({i.photo for i in items.values()})
    row_of = {key: row for row, key in enumerate(keys)}
    return taps["raw"][[row_of[items[id].photo] for id in ids]].astype(np.float32)


def perturbed(items, sizes=1):
    """Yield rows with vectors: abo again and again, each product moved a little each time.

    The moves are mixes of abo's own embeddings, so they follow its shape. Labels stay as they are.
    """
    real = rows_of("abo")
    raw = raw_embeddings(photographed(), [row["id"] for row in real])
    _, products = np.unique([row["group"] or row["id"] for row in real], return_inverse=True)
    names, counts = np.unique([row["category"] for row in real], return_counts=True)
    kinds = set(names[np.argsort(-counts)[:10]].tolist())
    chance, made = np.random.default_rng(0), 0

    def moves(count):
        picks = chance.integers(len(raw), size=(8, count))
        return (raw[picks[:4]].sum(axis=0) - raw[picks[4:]].sum(axis=0)) / 8**0.5

    for copy in range(items):
        vectors = raw + 0.5 * moves(products.max() + 1)[products] + 0.1 * moves(len(raw))
        for row, vector in zip(real, vectors, strict=True):
            fields = {name: row[name] for name in ("title", "color", "material")}
            fields["kind"] = row["category"] if row["category"] in kinds else "other"
            fields["group"] = f"{row['group'] or row['id']}-{copy}"
            fields["price"] = int(chance.integers(1000))
            for size in range(sizes):
                yield {"id": str(made), **fields, "size": 36 + size, "vector": vector}
                if (made := made + 1) == items:
                    return


def large(items, sizes=1):
    """Return the store of a perturbed catalog with three attributes trained.

    What the training cost is in the file training.json beside it.
    """

    def make(folder):
        in_new_process(_load, folder / "store", items, sizes)
        costs = in_new_process(_train, folder / "store")
        (folder / "training.json").write_text(json.dumps(costs))

    return kept(f"perturbed-{items}-{sizes}", make) / "store"


def _load(store, items, sizes):
    # The training replaces the search index that an ingest ends with, so it is not built.
    with Catalog.open(store) as catalog, patch("steerable_search.jobs.ingest.job.index_live"):
        catalog.ingest(perturbed(items, sizes))
        records = catalog.connection.records()
        records.items.collection.optimize()
        records.photos.collection.optimize()


def _train(store):
    """Train all three probes into one version, as `--refit` does, to build one index."""
    from steerable_search.jobs.train.job import fit_version
    from steerable_search.storage.switch import changing_version, install

    started, disk = {}, [_disk_megabytes(store)]

    def on_step(step):
        started[step] = time.perf_counter()

    def measure():
        if chance.random() < 0.05:  # it walks every file
            disk.append(_disk_megabytes(store))
        return own_megabytes()[0]

    def train():
        records = connection.records()
        with changing_version(records) as live:
            recipes = {name: Recipe(name) for name in ATTRIBUTES}
            base = records.version(live)
            version = fit_version(records, connection.encoder, base, recipes, True, True, on_step)
            install(records, live, version, on_step)

    chance, start = np.random.default_rng(0), time.perf_counter()
    with closing(Connection(store, "default", None)) as connection:
        megabytes = peak(measure, train)
    index = started["Switching"] - started["Building the index"]
    seconds = time.perf_counter() - start - index
    return {"seconds": seconds, "index": index, "memory": megabytes, "disk": (disk[0], max(disk))}


def _disk_megabytes(folder):
    return int(subprocess.run(["du", "-sm", folder], capture_output=True).stdout.split()[0])
