"""Measure pages of hits, and sum the measures up over splits."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from steerable_probes.arrays import Indices, Mask, Matrix
from steerable_probes.fit.queries import Queries
from steerable_probes.metrics import mean_with_margin
from steerable_search.jobs.evaluate.split import Split
from steerable_search.model.evaluation import HEADINGS, CurvePoint, Estimate, Scores

TOP = 10
NOTHING = -1  # in place of a hit, where fewer than TOP pass a filter
COMPARED = ("hit_at_1", "hit_at_10", "page", "page_kept")  # `wanted` and `kept` are traded off

Shares = NDArray[np.float64]  # one for each query, and NaN where it cannot be judged
Measures = dict[str, Shares]  # by their names in `Scores`, with each query's "group"
BySetting = Mapping[str, list[Measures]]  # of one method in one case


def barred(passing: Mask) -> Matrix:
    """Return what a filter adds to the scores."""
    return np.where(passing, np.float32(0), np.float32(-np.inf))


def top_hits(scores: Matrix, queries: Queries) -> Indices:
    """Return each query's best rows, never itself."""
    scores, places = scores.copy(), np.arange(len(queries))
    scores[places, queries.rows] = -np.inf
    top = np.empty((len(queries), min(TOP, scores.shape[1])), np.intp)
    # One place at a time: a partition is many times slower where filters leave scores equal.
    for hits in top.T:
        best = scores.argmax(axis=1)
        hits[:] = np.where(np.isfinite(scores[places, best]), best, NOTHING)
        scores[places, best] = -np.inf
    return top


class Judge:
    """Knows the right answers to a block of queries: variants to find, or else a page to fill."""

    def __init__(self, split: Split, fields: Mapping[str, Indices], queries: Queries) -> None:
        self.queries, self.is_page = queries, not len(queries.hits[0])
        self._groups = split.truth.groups[queries.rows]
        meets = split.truth.meets(queries.toward).T[queries.columns]

        def same(codes: Indices) -> Mask:
            return np.asarray((codes[queries.rows, None] == codes) & (codes >= 0))

        if not self.is_page:
            self._right = meets & same(split.truth.groups)
            return
        self._meets, self._fields = meets & split.judged, list(fields.values())
        self._right = self._meets & same(split.categories)
        category = split.category.column if split.category else None
        self._keeping = [self._right & same(fields[name]) for name in fields.keys() - {category}]

    def measure(self, top: Indices) -> Measures:
        group = {"group": self._groups.astype(np.float64)}
        if not self.is_page:
            right = _among(self._right, top).astype(np.float64)
            return group | {"hit_at_1": right[:, 0], "hit_at_10": right.max(axis=1)}
        return group | {
            "page": _filled(self._right, top),
            "page_kept": self._mean([_filled(right, top) for right in self._keeping]),
            "wanted": _filled(self._meets, top),
            "kept": self._mean([self._kept(codes, top) for codes in self._fields]),
        }

    def _kept(self, codes: Indices, top: Indices) -> Shares:
        """A hit that does not state the field is passed over. An empty place keeps nothing."""
        own, shown = codes[self.queries.rows, None], top != NOTHING
        judged = (own >= 0) & ((codes[top] >= 0) | ~shown)
        return _ratio((judged & shown & (codes[top] == own)).sum(axis=1), judged.sum(axis=1))

    def _mean(self, by_field: list[Shares]) -> Shares:
        shares = np.reshape(by_field, (len(by_field), len(self.queries)))
        return _ratio(np.nansum(shares, axis=0), np.isfinite(shares).sum(axis=0))


def best_scores(measured: BySetting) -> Scores:
    found = {setting: _estimates(parts) for setting, parts in measured.items()}

    def best_for(name: str) -> str:
        return max(found, key=lambda s: each.value if (each := found[s][name]) else 0)

    best = {name: found[best_for(name)][name] for name in COMPARED}
    setting = best_for("hit_at_1" if best["hit_at_1"] else "page")
    wanted, page = found[setting]["wanted"], best.pop("page")
    assert wanted and page  # every open query has a right answer
    return Scores(setting, wanted=wanted, kept=found[setting]["kept"], page=page, **best)


def curve(method: str, measured: BySetting) -> Iterator[CurvePoint]:
    for setting, parts in measured.items():
        found = {name: each.value for name, each in _estimates(parts).items() if each}
        yield CurvePoint(method, setting, found["wanted"], found.get("kept"), found.get("hit_at_1"))


def estimate(shares: Shares, clusters: NDArray[np.generic]) -> Estimate | None:
    judged = ~np.isnan(shares)
    return Estimate(*mean_with_margin(shares[judged], clusters[judged])) if judged.any() else None


def _estimates(parts: list[Measures]) -> dict[str, Estimate | None]:
    """A product's queries count as one cluster, also when several splits hold it out."""
    found: dict[str, Estimate | None] = dict.fromkeys(HEADINGS)
    for name in found:
        if having := [(part[name], part["group"]) for part in parts if name in part]:
            found[name] = estimate(*np.hstack(having))
    return found


def _among(right: Mask, top: Indices) -> Mask:
    return np.asarray(np.take_along_axis(right, top, 1) & (top != NOTHING))


def _filled(right: Mask, top: Indices) -> Shares:
    """The share of the places that right answers fill, of those that they could."""
    return _ratio(_among(right, top).sum(axis=1), np.minimum(TOP, np.count_nonzero(right, axis=1)))


def _ratio(part: NDArray[np.number], whole: NDArray[np.integer]) -> Shares:
    return np.where(whole, part / np.maximum(whole, 1), np.nan)
