"""Calibrate strength 1: how hard to push toward and away, on this catalog's held-out groups."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from steerable_probes.arrays import Matrix
from steerable_probes.fit.identity import Trial
from steerable_probes.fit.queries import Queries, Truth
from steerable_probes.metrics import first_hit_ranks, top_columns
from steerable_probes.probe import guesses
from steerable_probes.score import Calibration, Push, stated_or_predicted

TAUS = (0.015, 0.025, 0.04, 0.06, 0.09, 0.14, 0.2)
CAPS = (0.25, 0.4, 0.6, 0.9)
MAX_QUERIES = 800  # of each trial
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


def calibrate(truth: Truth, predicted: Matrix, trials: Sequence[Trial]) -> Calibration:
    """`predicted` holds held-out probabilities for every photo."""
    toward, away = (_calibrate(truth, predicted, trials, side) for side in (True, False))
    return Calibration(toward, away)


def _calibrate(truth: Truth, predicted: Matrix, trials: Sequence[Trial], toward: bool) -> Push:
    asked = [truth.variant_queries(trial.queries, toward, MAX_QUERIES) for trial in trials]
    if sum(map(len, asked)) >= MIN_VARIANT_QUERIES:
        contests = [
            _Contest(truth, predicted, trial, queries, Push())
            for trial, queries in zip(trials, asked, strict=True)
            if len(queries)
        ]
        pushes = [Push(tau, cap) for tau in TAUS for cap in CAPS]
        return max(pushes, key=lambda push: sum(each.merit(push) for each in contests))
    return _fill_the_page(truth, predicted, trials[0], toward)


def _fill_the_page(truth: Truth, predicted: Matrix, trial: Trial, toward: bool) -> Push:
    """With no variants to find, push no harder than it takes to fill the page."""
    believed = stated_or_predicted(truth.targets, truth.known, guesses(truth.attribute, predicted))
    everyone = replace(truth, targets=believed, known=np.ones_like(truth.known))
    queries = everyone.open_queries(np.arange(len(predicted)), toward, MAX_QUERIES // 2)
    if not len(queries):
        return Push()
    contest = _Contest(truth, predicted, trial, queries, Push(TAUS[-1], OPEN_CAP))
    shares = {tau: contest.share(contest.scores(Push(tau, OPEN_CAP))) for tau in (0, *TAUS)}
    enough = shares[0] + OPEN_SHARE * (max(shares.values()) - shares[0])
    tau = next((tau for tau in TAUS if shares[tau] >= enough), TAUS[0])
    if not len(trial.queries) and truth.known.sum() >= MANY_LABELS:
        tau = min(tau, MAX_TAU_WITHOUT_GROUPS)
    return Push(tau, OPEN_CAP)


class _Contest:
    """Each query's serious candidates, among stated and predicted items mixed.

    The query's own variants are always predicted: a stated one would come first anyway.
    """

    def __init__(
        self, truth: Truth, predicted: Matrix, trial: Trial, queries: Queries, rough: Push
    ) -> None:
        def meets(probabilities: Matrix) -> Matrix:
            return truth.attribute.meets(probabilities)[not queries.toward].T[queries.columns]

        places = np.arange(len(queries))
        stated = truth.known & (truth.groups % 2 == 0)
        own = truth.groups[queries.rows, None] == truth.groups
        mixed = meets(stated_or_predicted(truth.targets, stated, predicted))
        chances = np.where(own, meets(predicted), mixed)
        base = trial.vectors[queries.rows] @ trial.vectors.T - trial.hubs
        base[(chances == 0) & stated & ~own] = -np.inf  # as a search filters them out
        base[places, queries.rows] = -np.inf
        is_hit = np.zeros_like(own)
        is_hit[queries.hits] = True

        short = top_columns(base + rough.evidence(chances), SHORTLIST)
        best_belief = meets(stated_or_predicted(truth.targets, truth.known, predicted))
        self._base, self._chances, self._wanted = (
            np.take_along_axis(each, short, 1) for each in (base, chances, best_belief)
        )
        self._hits = tuple(np.nonzero(np.take_along_axis(is_hit, short, 1)))

    def scores(self, push: Push) -> Matrix:
        return self._base + push.evidence(self._chances)

    def share(self, scores: Matrix) -> float:
        """Return how much of the top 10 meets the term."""
        return float(np.take_along_axis(self._wanted, top_columns(scores, 10), 1).mean())

    def merit(self, push: Push) -> float:
        scores = self.scores(push)
        found = 1 / first_hit_ranks(scores, (self._hits[0], self._hits[1]))
        return float(found.sum() + WORTH_OF_PAGE * len(scores) * self.share(scores))
