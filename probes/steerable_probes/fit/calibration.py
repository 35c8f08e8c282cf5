"""Calibrate strength 1: how hard to push toward and away, on this catalog's held-out groups."""

from collections.abc import Sequence

import numpy as np

from steerable_probes.arrays import Matrix
from steerable_probes.fit.identity import ValidationFold
from steerable_probes.fit.queries import GroundTruth, Queries
from steerable_probes.metrics import first_hit_ranks, top_columns
from steerable_probes.score import Calibration, EvidenceCurve, bar_misses, stated_or_predicted

TAUS = (0.015, 0.025, 0.04, 0.06, 0.09, 0.14, 0.2)
CAPS = (0.25, 0.4, 0.6, 0.9)
MAX_QUERIES = 800  # of each fold
MIN_VARIANT_QUERIES = 40
SHORTLIST = 300
# Finding the variant comes first, but a page of hits that ignore the term looks broken.
WORTH_OF_PAGE = 0.1
OPEN_CAP = 0.7
# A catalog without groups may still have variants, which a harder push than this loses. A probe
# from few labels is never sure, and needs the harder push to do anything.
MAX_TAU_WITHOUT_GROUPS = 0.09
MANY_LABELS = 100
OPEN_SHARE = 0.9  # of what the hardest push gains


def calibrate(
    truth: GroundTruth, predicted: Matrix, folds: Sequence[ValidationFold]
) -> Calibration:
    """`predicted` holds held-out probabilities for every photo."""

    def curve(toward: bool) -> EvidenceCurve:
        asked = [truth.variant_queries(fold.queries, toward, MAX_QUERIES) for fold in folds]
        if sum(map(len, asked)) < MIN_VARIANT_QUERIES:
            return _fill_the_page(truth, predicted, folds[0], toward)
        shortlists = [
            _Shortlist(truth, predicted, fold, queries, EvidenceCurve())
            for fold, queries in zip(folds, asked, strict=True)
            if len(queries)
        ]
        curves = [EvidenceCurve(tau, cap) for tau in TAUS for cap in CAPS]
        return max(curves, key=lambda curve: sum(each.merit(curve) for each in shortlists))

    return Calibration(toward=curve(True), away=curve(False))


def _fill_the_page(
    truth: GroundTruth, predicted: Matrix, fold: ValidationFold, toward: bool
) -> EvidenceCurve:
    """With no variants to find, push no harder than it takes to fill the page."""
    everyone = truth.or_guessed(truth.known, predicted)
    queries = everyone.open_queries(np.arange(len(predicted)), toward, MAX_QUERIES // 2)
    if not len(queries):
        return EvidenceCurve()
    shortlist = _Shortlist(truth, predicted, fold, queries, EvidenceCurve(TAUS[-1], OPEN_CAP))
    shares = {t: shortlist.share(shortlist.scores(EvidenceCurve(t, OPEN_CAP))) for t in (0, *TAUS)}
    enough = shares[0] + OPEN_SHARE * (max(shares.values()) - shares[0])
    tau = next((tau for tau in TAUS if shares[tau] >= enough), TAUS[0])
    if not len(fold.queries) and truth.known.sum() >= MANY_LABELS:
        tau = min(tau, MAX_TAU_WITHOUT_GROUPS)
    return EvidenceCurve(tau, OPEN_CAP)


class _Shortlist:
    """Each query's best candidates under a rough curve, with the labels of half the groups hidden.

    The query's own variants are always predicted: a stated one would come first anyway.
    """

    def __init__(
        self,
        truth: GroundTruth,
        predicted: Matrix,
        fold: ValidationFold,
        queries: Queries,
        rough: EvidenceCurve,
    ) -> None:
        def meets(probabilities: Matrix) -> Matrix:
            return truth.attribute.meets(probabilities)[not queries.toward].T[queries.columns]

        own = truth.groups[queries.rows, None] == truth.groups
        stated = truth.known & (truth.groups % 2 == 0) & ~own
        chances = np.where(stated, meets(truth.targets), meets(predicted))
        base = bar_misses(fold.gallery.scores(queries.rows), stated & (chances == 0), strength=1)
        is_hit = np.zeros_like(own)
        is_hit[queries.hits] = True

        short = top_columns(base + rough.evidence(chances), SHORTLIST)
        best_belief = meets(stated_or_predicted(truth.targets, truth.known, predicted))
        self._base, self._chances, self._wanted = (
            np.take_along_axis(each, short, 1) for each in (base, chances, best_belief)
        )
        self._hits = tuple(np.nonzero(np.take_along_axis(is_hit, short, 1)))

    def scores(self, curve: EvidenceCurve) -> Matrix:
        """A curve changes one axis of the dot product, so the others are summed only once."""
        return self._base + curve.evidence(self._chances)

    def share(self, scores: Matrix) -> float:
        """Return how much of the top 10 meets the term."""
        return float(np.take_along_axis(self._wanted, top_columns(scores, 10), 1).mean())

    def merit(self, curve: EvidenceCurve) -> float:
        scores = self.scores(curve)
        found = 1 / first_hit_ranks(scores, (self._hits[0], self._hits[1]))
        return float(found.sum() + WORTH_OF_PAGE * len(scores) * self.share(scores))
