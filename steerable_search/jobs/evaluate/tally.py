"""Judge top-10 lists, and add the verdicts up over splits."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from steerable_probes.arrays import Indices, Mask
from steerable_probes.fit.queries import Queries, Truth
from steerable_probes.metrics import mean_with_margin
from steerable_search.jobs.evaluate.product import NOTHING
from steerable_search.model.evaluation import CurvePoint, Estimate, Scores

# A row for each query: its group, then each measure, which is NaN where it cannot be judged.
Verdicts = NDArray[np.float64]
GROUP, HIT_AT_1, HIT_AT_10, WANTED, KEPT = range(5)


def judge(truth: Truth, fields: Sequence[Indices], queries: Queries, top: Indices) -> Verdicts:
    filled = top != NOTHING
    meets = truth.meets(queries.toward)[top, queries.columns[:, None]] & filled
    right = meets & (truth.groups[top] == truth.groups[queries.rows, None])
    verdicts = np.full((len(queries), 5), np.nan)
    verdicts[:, GROUP] = truth.groups[queries.rows]
    if len(queries.hits[0]):
        verdicts[:, HIT_AT_1], verdicts[:, HIT_AT_10] = right[:, 0], right.any(axis=1)
    # Unlabeled hits cannot be judged. A place left empty counts against the method.
    verdicts[:, WANTED] = _share(meets, truth.known[top] | ~filled)
    if fields:
        own = np.hstack([np.broadcast_to(codes[queries.rows, None], top.shape) for codes in fields])
        theirs, shown = np.hstack([codes[top] for codes in fields]), np.tile(filled, len(fields))
        verdicts[:, KEPT] = _share((own == theirs) & shown, (own >= 0) & ((theirs >= 0) | ~shown))
    return verdicts


class Tally:
    def __init__(self) -> None:
        self._verdicts: dict[tuple[str, str], dict[str, list[Verdicts]]] = defaultdict(dict)

    def add(self, case: str, method: str, setting: str, verdicts: Verdicts) -> None:
        self._verdicts[case, method].setdefault(setting, []).append(verdicts)

    def scores(self, case: str, method: str, setting: str | None = None) -> Scores:
        """Return the scores at one setting, or else at the best."""
        found = {
            name: each for name, each in self._estimates(case, method) if setting in (None, name)
        }

        def merit(name: str) -> float:
            hit, _, wanted, kept = (each.value if each else None for each in found[name])
            return hit if hit is not None else (wanted or 0) * (1 if kept is None else kept)

        best = max(found, key=merit)
        hit, _, wanted, kept = found[best]
        hit_at_10 = max((each[1] for each in found.values()), key=lambda e: e.value if e else 0)
        return Scores(best, hit, hit_at_10, wanted or Estimate(0, 0), kept)

    def curve(self, case: str, method: str) -> Iterator[CurvePoint]:
        for setting, estimates in self._estimates(case, method):
            hit, _, wanted, kept = (each.value if each else None for each in estimates)
            yield CurvePoint(method, setting, wanted or 0, kept, hit)

    def _estimates(self, case: str, method: str) -> Iterator[tuple[str, list[Estimate | None]]]:
        for setting, parts in self._verdicts[case, method].items():
            verdicts = np.concatenate(parts)
            yield setting, [_estimate(verdicts, m) for m in (HIT_AT_1, HIT_AT_10, WANTED, KEPT)]


def _share(good: Mask, judged: Mask) -> NDArray[np.float64]:
    counts = judged.sum(axis=1)
    return np.where(counts, (good & judged).sum(axis=1) / np.maximum(counts, 1), np.nan)


def _estimate(verdicts: Verdicts, measure: int) -> Estimate | None:
    """A product's queries count as one cluster, also when several splits hold it out."""
    judged = verdicts[~np.isnan(verdicts[:, measure])]
    if not len(judged):
        return None
    return Estimate(*mean_with_margin(judged[:, measure], judged[:, GROUP].astype(np.intp)))
