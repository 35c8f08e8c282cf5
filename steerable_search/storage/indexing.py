"""Keep HNSW built, and calibrate how widely it must search to match the exhaustive ranking."""

import random
from contextlib import suppress
from dataclasses import replace
from itertools import product

from steerable_probes.arrays import Vector
from steerable_search.errors import MissingCollectionError
from steerable_search.model.version import STEER, Version
from steerable_search.storage.manifest import Slot
from steerable_search.storage.qdrant.interface import INDEXED_FROM, Collection, Query
from steerable_search.storage.records import Records

LADDER = (48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 2048, 4096)  # of ef
RECALL = 0.98
TOP = 12  # a page of ten, and a few that a search drops
QUERIES = 200


def index_live(records: Records) -> None:
    """Let HNSW catch up with the writes. The previous version waits for a rollback."""
    if records.items.count() >= INDEXED_FROM:
        # Merged into one segment, these open and scan faster.
        records.items.collection.optimize()
        records.photos.collection.optimize()
        with suppress(MissingCollectionError):  # a training has just retired it
            records.search(live := records.refresh().live).optimize()
            _follow_growth(records, live)


def _follow_growth(records: Records, live: Slot) -> None:
    """Calibrate again once a catalog has doubled, since a larger graph needs a wider search."""
    search = records.search(live)
    # On a server, a write of the manifest could undo another process's switch of versions.
    if records.store.shared or search.count() < max(INDEXED_FROM, 2 * live.calibrated_on):
        return
    live = calibrated(live, search, records.version(live))
    with records.writing:
        if records.manifest.live == live:
            records.write_manifest(replace(records.manifest, live=live))


def calibrated(slot: Slot, search: Collection, version: Version) -> Slot:
    if (points := search.count()) < INDEXED_FROM:
        return slot
    return Slot(slot.number, slot.collection, _efs(search, version), points)


def _efs(search: Collection, version: Version) -> dict[str, int]:
    """Ask as a search from an item with a stated category would."""
    layout, chance = version.layout, random.Random(0)
    points = search.scroll(payload=False, vectors=[STEER], limit=QUERIES)
    origins = [point.vectors[STEER] for point in points if point.vectors]

    def query(stored: Vector, evidence: dict[int, float], column: str = "") -> Vector:
        weights = version.weights(len(evidence), is_lead=False, has_category=True)
        weights["category"] *= not version.is_category(column)
        return layout.query(layout.identity(stored), evidence, layout.codes_of(stored), weights)

    efs = {"": _least_ef(search, [query(origin, {}) for origin in origins])}
    for (name, probe), toward in product(version.probes.items(), (True, False)):
        values, tau = probe.report.values, probe.calibration.curve(toward).tau
        asked = chance.choices(values, [value.photos for value in values], k=len(origins))
        axes = [version.axis(name, value.value, toward) or 0 for value in asked]
        vectors = [
            query(each, {axis: tau}, probe.recipe.column)
            for each, axis in zip(origins, axes, strict=True)
        ]
        efs[f"{'toward' if toward else 'away'} {name}"] = _least_ef(search, vectors)
    return efs


def _least_ef(search: Collection, vectors: list[Vector]) -> int:
    queries = [Query(vector, STEER, TOP, payload=False) for vector in vectors]
    # By score, not by id: photos may tie.
    last = [answer.points[-1].score - 1e-5 for answer in search.query(queries)]
    for ef in LADDER:
        found = search.query([replace(query, pool=TOP, ef=ef) for query in queries])
        good = sum(p.score >= low for a, low in zip(found, last, strict=True) for p in a.points)
        if good >= RECALL * TOP * len(queries):
            break
    return ef
