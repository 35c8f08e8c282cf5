"""Recall under filters and after deletes, on made-up vectors that cluster as real photos do."""

import subprocess

import numpy as np

from benchmarks.catalogs import kept
from benchmarks.search import recall
from steerable_search import Catalog

COLORS = ("red", "blue", "green", "black", "white", "yellow")
DIMENSION, QUERIES = 32, 40
SHARES = (0.001, 0.01, 0.03, 0.1, 0.2, 0.35, 0.6, 0.9, 0.99)


def clustered(products, categories):
    """Each product comes in three colors. `random` has nothing to do with its photo."""
    chance = np.random.default_rng(0)
    centers = 1.5 * chance.normal(size=(categories, DIMENSION))
    colors = 0.7 * chance.normal(size=(len(COLORS), DIMENSION))
    for product in range(products):
        category = product % categories
        shape = centers[category] + chance.normal(size=DIMENSION)
        for place, color in enumerate(chance.choice(len(COLORS), 3, replace=False)):
            yield {
                "id": str(3 * product + place),
                "group": f"P{product}",
                "color": COLORS[color],
                "random": chance.random(),
                "shelf": (category + chance.random()) / categories,  # its category's are together
                "vector": shape + colors[color] + 0.15 * chance.normal(size=DIMENSION),
            }


def _store(products, categories):
    def make(folder):
        with Catalog.open(folder) as catalog:
            catalog.ingest(clustered(products, categories), index=["random"])
            catalog.train("color")

    return kept(f"clustered-{products}-{categories}", make)


def _show(name, catalog, ids, wheres):
    ids = np.random.default_rng(1).choice(ids, QUERIES).tolist()
    for steering in ({}, {"toward": "color=blue"}):
        found = [
            recall(lambda id, o={"where": where, **steering}: catalog.search(id, **o), ids)
            for where in wheres
        ]
        print(
            f"{name:<32}{'steered' * bool(steering):<8}", *(f"{f:6.1%}" for f in found), flush=True
        )


def filters(folder, scale):
    for categories in (20, 300):
        products = int(15_000 * scale)
        rows = list(clustered(products, categories))
        print(f"{len(rows):,} items in {categories} categories (target: 97%). Filters that keep:")
        print(" " * 40, *(f"{share:6.1%}" for share in SHARES))
        store = folder / str(categories)
        subprocess.run(["cp", "-a", _store(products, categories), store], check=True)  # keeps holes
        with Catalog.open(store) as catalog:
            first = [row["id"] for row in rows if row["shelf"] < 0.01]
            _show("items at random, indexed", catalog, first, [f"random<{s}" for s in SHARES])
            _show("the query's surroundings", catalog, first, [f"shelf<{s}" for s in SHARES])
            _show("the rest of the catalog", catalog, first, [f"shelf>{1 - s}" for s in SHARES])
            for name, keeps in {
                "19 in 20 near the query deleted": lambda r: r["shelf"] > 0.1 or r["random"] < 0.05,
                "then 1 in 10 of all": lambda r: r["random"] < 0.9,
                "then half": lambda r: r["random"] < 0.5,
                "then nine tenths": lambda r: r["random"] < 0.1,
            }.items():
                catalog.delete([row["id"] for row in rows if not keeps(row)])
                rows = list(filter(keeps, rows))
                _show(name, catalog, [row["id"] for row in rows if row["shelf"] < 0.1], [None])
