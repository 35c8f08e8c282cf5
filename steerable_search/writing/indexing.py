"""Keep HNSW built, and calibrate how widely it must search to match the exhaustive ranking."""

import random
from contextlib import suppress
from dataclasses import replace

import numpy as np

from steerable_search.errors import MissingCollectionError
from steerable_search.records.manifest import DEFAULT_EF
from steerable_search.records.records import Records
from steerable_search.store.interface import Collection, Query
from steerable_search.version import STEER, Version

LADDER = (48, 64, 96, 128, 192, 256, 384, 512, 768)
RECALL = 0.985
QUERIES = 200
INDEXED_FROM = 10_000  # points; a smaller collection is scanned


def index_live(records: Records) -> None:
    """Let HNSW catch up with the writes. The previous version waits for a rollback."""
    if records.items.count() >= INDEXED_FROM:
        # Merged into one segment, these open and scan faster.
        records.items.collection.optimize()
        records.photos.collection.optimize()
        with suppress(MissingCollectionError):  # a training has just retired it
            records.search(records.refresh().live).optimize()


def calibrate_ef(search: Collection, version: Version) -> int:
    if search.count() < INDEXED_FROM:
        return DEFAULT_EF
    fold, chance = version.fold, random.Random(0)
    # Toward and away from each value, as often as photos have it.
    odds = [v.photos / p.report.photos for p in version.probes.values() for v in 2 * p.report.values]
    queries = []
    for point in search.scroll(payload=False, vectors=[STEER], limit=QUERIES):
        strengths = {chance.choices(range(len(odds)), odds)[0]: 1.0} if odds else {}
        vector = fold.query(fold.identity(point.vectors[STEER]), strengths)
        queries.append(Query(vector, STEER, 10, payload=False, exact=True))
    # By score, not by id: photos may tie.
    tenth = [points[-1].score - 1e-5 for points in search.query(queries)]
    for ef in LADDER:
        found = search.query([replace(query, exact=False, ef=ef) for query in queries])
        good = [p.score >= low for points, low in zip(found, tenth, strict=True) for p in points]
        if np.mean(good) >= RECALL:
            return ef
    return LADDER[-1]
