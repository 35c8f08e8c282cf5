"""Rows that search large catalogs by id, from Python. Their vectors are perturbed real ones."""

from dataclasses import replace
from functools import partial
from itertools import cycle
from statistics import median
from unittest.mock import patch

import numpy as np
import qdrant_edge as edge

from benchmarks.catalogs import kept, large, perturbed
from benchmarks.harness import in_new_process, own_megabytes, race, show
from steerable_search import Catalog
from steerable_search.storage.paging import pages
from steerable_search.storage.qdrant.embedded.collection import EdgeCollection

COLORS = ("black", "blue", "brown", "gray", "green", "red", "white")
VARIATIONS = {
    "a filter that keeps 1%": {"where": "price<10"},
    "three terms": {"away": ["material=leather", "kind=other"]},
    "strength 3": {"strength": 3},
}


def queries(items, count=300):
    return np.random.default_rng(1).choice(items, count, replace=False).tolist()


def unrepeated(items, count=300):
    """Give other queries each time, so that no cache helps."""
    return partial(next, pages(cycle(queries(items, items)), count))


def steered(catalog, number, **options):
    return catalog.search(str(number), toward=f"color={COLORS[number % len(COLORS)]}", **options)


def recall(search, numbers):
    """Return the share of the exhaustive top 10 that a search finds."""
    found, query = [{hit.id for hit in search(n)} for n in numbers], EdgeCollection.query

    def exhaustive(collection, batch):
        return query(collection, [replace(each, pool=None) for each in batch])

    with patch.object(EdgeCollection, "query", exhaustive):
        right = [[hit.id for hit in search(n)] for n in numbers]
    return np.mean([id in ids for ids, top in zip(found, right, strict=True) for id in top])


def show_recall(search, numbers, target):
    print(
        f"  {recall(search, numbers):.1%} of the exhaustive top 10 (target: {target}%)", flush=True
    )


def bare_shard(items, sizes):
    """The raw vectors and their fields in Qdrant Edge, under HNSW at its default settings."""

    def make(folder):
        folder.mkdir()
        optimizers = edge.EdgeOptimizersConfig(default_segment_number=1)
        vectors = edge.EdgeVectorParams(384, edge.Distance.Cosine)
        config = edge.EdgeConfig(vectors, optimizers=optimizers, max_search_threads=1)
        shard = edge.EdgeShard.create(str(folder), config)
        for page in pages(perturbed(items, sizes)):
            points = [edge.Point(int(r["id"]), r.pop("vector").tolist(), r) for r in page]
            shard.update(edge.UpdateOperation.upsert_points(points))
        shard.optimize()
        shard.close()

    shard = edge.EdgeShard.load(str(kept(f"bare-{items}-{sizes}", make)))
    for page in pages(range(items)):  # off the disk, as the product's own are after a few searches
        shard.retrieve(page, True, False)
    return shard


def bare_top(shard, vector, ef=None, exact=False):
    params = edge.SearchParams(ef, exact)
    request = edge.SearchRequest(edge.Query.Nearest(vector), 10, params=params, with_payload=True)
    return [(hit.score, hit.payload) for hit in shard.search(request)]


def by_id(folder, scale):
    for sizes in (1, 12):
        _by_id(int(100_000 * scale), sizes)


def _by_id(items, sizes):
    print(f"{items:,} items, {sizes} to a photo")
    shard, numbers = bare_shard(items, sizes), queries(items)
    asked = queries(items, items)[:10_000]  # more than the race takes from `unrepeated`
    vectors = {record.id: record.vector for record in shard.retrieve(asked, False, True)}
    with Catalog.open(large(items, sizes)) as catalog:
        searches = {name: partial(steered, catalog, **each) for name, each in VARIATIONS.items()}
        searches["one term"] = partial(steered, catalog)
        searches["away"] = lambda number: catalog.search(str(number), away="color")
        bare = {ef: lambda n, ef=ef: bare_top(shard, vectors[n], ef) for ef in (None, 200)}
        raced = race(searches | bare, unrepeated(items))
        times = {name: median(each) for name, each in raced.items()}
        show("steered / bare top 10", times["one term"], times[None], None, "ms")
        show("  / bare top 10 at ef 200", times["one term"], times[200], None, "ms")
        show_recall(searches["one term"], numbers, 98)
        show("away from its own color / bare top 10", times["away"], times[None], None, "ms")
        show_recall(searches["away"], numbers, 98)
        for name in VARIATIONS:
            show(f"{name} / one term", times[name], times["one term"], "< 1.5", "ms")
            show_recall(searches[name], numbers, 95)
    shard.close()


def local_mode(folder, scale):
    from qdrant_client import QdrantClient, models

    items = int(20_000 * scale)
    for sizes in (1, 12):
        rows, client = list(perturbed(items, sizes)), QdrantClient(":memory:")
        vectors = np.array([row.pop("vector") for row in rows])
        client.create_collection("c", models.VectorParams(size=384, distance="Cosine"))
        client.upload_collection("c", vectors, rows, range(items))
        with Catalog.open(large(items, sizes)) as catalog:

            def plain(number, catalog=catalog, client=client, vectors=vectors):
                color = COLORS[number % len(COLORS)]
                query = catalog.probes["color"].direction(color).steer(vectors[number], 1)
                has = models.FieldCondition(key="color", match=models.MatchValue(value=color))
                return client.query_points("c", query, query_filter=models.Filter(must=[has]))

            theirs = median(race({"": plain}, queries(items, 10), rounds=1)[""])
            ours = median(race({"": partial(steered, catalog)}, unrepeated(items))[""])
        show(f"local mode / steered, {sizes} to a photo", theirs, ours, "> 100", "ms")


def serve_queries(store, items):
    with Catalog.open(store) as catalog:
        search = partial(steered, catalog)
        p95 = np.percentile(race({"": search}, unrepeated(items, 5000), rounds=1)[""], 95)
        return p95, own_megabytes()[0], recall(search, queries(items))


def million(folder, scale):
    for sizes in (1, 12):
        counts = [int(scale * items) for items in (100_000, 1_000_000)]
        small, (p95, megabytes, found) = (
            in_new_process(serve_queries, large(items, sizes), items) for items in counts
        )
        show(f"p95, ten times the items, {sizes} to a photo", p95, small[0], "< 2", "ms")
        print(f"  {found:.1%} of the exhaustive top 10 (target: 95%), in {megabytes:,.0f} MB")
