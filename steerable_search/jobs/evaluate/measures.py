"""Measure pages of hits, and sum the measures up over splits."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from steerable_probes.arrays import Indices, Mask, Matrix
from steerable_probes.fit.queries import GroundTruth, Queries
from steerable_probes.metrics import mean_with_margin, top_columns
from steerable_search.model.evaluation import CurvePoint, Estimate, Scores

TOP = 10
NOTHING = -1  # in place of a hit, where fewer than TOP pass a filter

# A row for each query: its group, then each measure, which is NaN where it cannot be judged.
Measures = NDArray[np.float64]
GROUP, HIT_AT_1, HIT_AT_10, WANTED, KEPT = range(5)
BySetting = Mapping[str, list[Measures]]  # of one method in one case


def top_hits(scores: Matrix, queries: Queries) -> Indices:
    """Return each query's best rows, never itself. `scores` is changed."""
    scores[np.arange(len(queries)), queries.rows] = -np.inf
    top = top_columns(scores, TOP)
    return np.where(np.isfinite(np.take_along_axis(scores, top, 1)), top, NOTHING)


def measure(
    truth: GroundTruth, fields: Sequence[Indices], queries: Queries, top: Indices
) -> Measures:
    filled = top != NOTHING
    meets = truth.meets(queries.toward)[top, queries.columns[:, None]] & filled
    right = meets & (truth.groups[top] == truth.groups[queries.rows, None])
    measures = np.full((len(queries), 5), np.nan)
    measures[:, GROUP] = truth.groups[queries.rows]
    if len(queries.hits[0]):
        measures[:, HIT_AT_1], measures[:, HIT_AT_10] = right[:, 0], right.any(axis=1)
    # Unlabeled hits cannot be judged. A place left empty counts against the method.
    measures[:, WANTED] = _share(meets, truth.known[top] | ~filled)
    if fields:
        own = np.hstack([np.broadcast_to(codes[queries.rows, None], top.shape) for codes in fields])
        theirs, shown = np.hstack([codes[top] for codes in fields]), np.tile(filled, len(fields))
        measures[:, KEPT] = _share((own == theirs) & shown, (own >= 0) & ((theirs >= 0) | ~shown))
    return measures


def best_scores(measured: BySetting) -> Scores:
    found = {setting: list(_estimates(parts)) for setting, parts in measured.items()}

    def merit(setting: str) -> float:
        hit, _, wanted, kept = (each.value if each else None for each in found[setting])
        return hit if hit is not None else (wanted or 0) * (1 if kept is None else kept)

    best = max(found, key=merit)
    hit, _, wanted, kept = found[best]
    hit_at_10 = max((each[1] for each in found.values()), key=lambda e: e.value if e else 0)
    return Scores(best, hit, hit_at_10, wanted or Estimate(0, 0), kept)


def curve(method: str, measured: BySetting) -> Iterator[CurvePoint]:
    for setting, parts in measured.items():
        hit, _, wanted, kept = (each.value if each else None for each in _estimates(parts))
        yield CurvePoint(method, setting, wanted or 0, kept, hit)


def _share(good: Mask, judged: Mask) -> NDArray[np.float64]:
    counts = judged.sum(axis=1)
    return np.where(counts, (good & judged).sum(axis=1) / np.maximum(counts, 1), np.nan)


def _estimates(parts: list[Measures]) -> Iterator[Estimate | None]:
    """A product's queries count as one cluster, also when several splits hold it out."""
    groups, *columns = np.concatenate(parts).T
    for values in columns:
        judged = ~np.isnan(values)
        yield Estimate(*mean_with_margin(values[judged], groups[judged])) if judged.any() else None
