"""Fit the identity space, and keep it only if it finds held-out variants better than raw does.

The taps are centered and scaled alike, whitened by

    I + within · (covariance among a product's variants) + total · (covariance among all photos)

with each covariance at a mean eigenvalue of 1, and cut to their top principal directions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh

from steerable_probes.arrays import RAW, Indices, Matrix, Taps, Vector, normalize
from steerable_probes.fit.features import principal_axes, standardized
from steerable_probes.fit.groups import at_most, fold_numbers, has_variants, variant_pairs
from steerable_probes.fit.probe import logistic
from steerable_probes.fit.threads import one_thread
from steerable_probes.hub import hub_term, nearest_similarities
from steerable_probes.identity import Hub, IdentitySpace, Match, Whitening
from steerable_probes.metrics import first_hit_ranks, top_columns

WORKING_SIZE = 768
SIZE = 256
MIN_GROUPS = 8  # with fewer, a held-out score tells nothing
MAX_QUERIES = 1000  # of each fold
WITH_GROUPS = (Whitening(1, 0), Whitening(4, 0), Whitening(16, 0), Whitening(4, 1))
WITHOUT_GROUPS = Whitening(0, 1)
MIN_PHOTOS_WITHOUT_GROUPS = 500
AGREEMENT_LOST = 0.03
DEFAULT_HUB = Hub(0.5, 10)
HUBS = (DEFAULT_HUB, Hub(0.7, 10), Hub(0.5, 4), Hub(0.7, 4), Hub(0.5, 2), Hub(0.7, 2), Hub(0))


@dataclass(frozen=True)
class Trial:
    """All photos in a space that was fitted without the groups of the queries."""

    vectors: Matrix
    hubs: Vector
    queries: Indices


@dataclass(frozen=True)
class FittedIdentity:
    space: IdentitySpace
    trials: list[Trial]
    summary: str  # what was chosen and why, for people


def fit_identity(
    taps: Taps, names: Sequence[str], groups: Indices, fields: Sequence[Indices] = ()
) -> FittedIdentity:
    """`fields` holds the codes of other attributes (-1 for unknown), for a catalog of no groups."""
    folds = _query_folds(groups)
    if not folds:
        return _fit_without_groups(taps, names, fields)
    raw, spaces = normalize(taps[RAW].astype(np.float32)), _Spaces(taps, names, groups)
    candidates: dict[Whitening | None, list[Matrix]] = {None: [raw for _ in folds]}
    candidates |= {
        w: [spaces.vectors(w, without=queries) for queries in folds] for w in WITH_GROUPS
    }
    scores = {w: _retrieval(vectors, folds, groups)[0] for w, vectors in candidates.items()}
    whitening = max(scores, key=scores.__getitem__)
    chosen = candidates[whitening]

    nearest = [nearest_similarities(vectors, DEFAULT_HUB.neighbors) for vectors in chosen]
    hubs = [[hub_term(each, hub) for hub in HUBS] for each in nearest]
    best = int(_retrieval(chosen, folds, groups, hubs).argmax())
    trials = [Trial(v, h[best], q) for v, h, q in zip(chosen, hubs, folds, strict=True)]
    space = spaces.space(whitening) if whitening else IdentitySpace()
    summary = (
        f"learned from {len(set(groups[has_variants(groups)].tolist())):,} groups: held-out"
        f" variants have a mean reciprocal rank of {scores[whitening]:.2f}, and {scores[None]:.2f}"
        " in the raw embedding"
        if whitening
        else "the raw embedding: no learned space found held-out variants better"
    )
    return FittedIdentity(
        replace(space, hub=HUBS[best], match=_fit_match(trials, groups)), trials, summary
    )


def held_out_trials(taps: Taps, groups: Indices, space: IdentitySpace) -> list[Trial]:
    """Return trials like those of `fit_identity`, for a space that was chosen earlier."""
    folds = _query_folds(groups)
    if not folds or not space.whitening or not space.whitening.within:
        trial = _trial(space(taps), space.hub)
        return [replace(trial, queries=np.concatenate(folds))] if folds else [trial]
    spaces = _Spaces(taps, space.taps, groups)
    return [_trial(spaces.vectors(space.whitening, fold), space.hub, fold) for fold in folds]


class _Spaces:
    """Makes the candidate spaces of one catalog, sharing the work that they have in common."""

    def __init__(self, taps: Taps, names: Sequence[str], groups: Indices) -> None:
        blocks, means, scales = zip(*(standardized(taps[name]) for name in names), strict=True)
        values = np.hstack(blocks)
        axes = principal_axes(values, WORKING_SIZE)
        self._names, self._groups, self._mean = tuple(names), groups, np.concatenate(means)
        self._values = values @ axes
        self._to_values = (
            axes * np.repeat(np.array(scales, np.float32), [len(m) for m in means])[:, None]
        )
        self._total = _unit_covariance(self._values)

    def vectors(self, whitening: Whitening, without: Indices) -> Matrix:
        return normalize(self._values @ self._map(whitening, without))

    def space(self, whitening: Whitening) -> IdentitySpace:
        matrix = self._to_values @ self._map(whitening, without=np.arange(0))
        return IdentitySpace(self._names, matrix, self._mean @ matrix, whitening)

    def _map(self, whitening: Whitening, without: Indices) -> Matrix:
        noise = np.eye(len(self._total), dtype=np.float32) + whitening.total * self._total
        if whitening.within:
            rows = has_variants(self._groups)
            rows = rows[~np.isin(self._groups[rows], self._groups[without])]
            _, group, sizes = np.unique(self._groups[rows], return_inverse=True, return_counts=True)
            centers = np.zeros((len(sizes), len(noise)), np.float32)
            np.add.at(centers, group, self._values[rows])
            centers /= sizes[:, None]
            noise += whitening.within * _unit_covariance(self._values[rows] - centers[group])
        with one_thread():
            axes: Matrix = eigh(self._total, noise, check_finite=False)[1][:, ::-1][:, :SIZE]
        return np.ascontiguousarray(axes)


def _unit_covariance(centered: Matrix) -> Matrix:
    scatter = centered.T @ centered
    return scatter * (len(scatter) / max(1e-12, float(np.trace(scatter))))


def _query_folds(groups: Indices) -> list[Indices]:
    rows = has_variants(groups)
    if len(np.unique(groups[rows])) < MIN_GROUPS:
        return []
    folds = fold_numbers(groups[rows], 2)
    return [at_most(rows[folds == fold], MAX_QUERIES) for fold in (0, 1)]


def _similarities(vectors: Matrix, queries: Indices) -> Matrix:
    similarities = vectors[queries] @ vectors.T
    similarities[np.arange(len(queries)), queries] = -np.inf
    return similarities


def _retrieval(
    spaces: Sequence[Matrix],
    folds: Sequence[Indices],
    groups: Indices,
    hubs: Sequence[Sequence[Vector]] | None = None,
) -> Vector:
    """Return the mean reciprocal rank of the queries' variants, under each hub term."""
    scores = []
    for fold, (vectors, queries) in enumerate(zip(spaces, folds, strict=True)):
        similarities, pairs = _similarities(vectors, queries), variant_pairs(groups, queries)
        each = (similarities - hub for hub in hubs[fold]) if hubs else [similarities]
        scores.append([(1 / first_hit_ranks(scored, pairs)).mean() for scored in each])
    return np.asarray(np.mean(scores, axis=0), np.float32)


def _trial(vectors: Matrix, hub: Hub, queries: Indices | None = None) -> Trial:
    hubs = hub_term(nearest_similarities(vectors, hub.neighbors), hub)
    return Trial(vectors, hubs, np.arange(0) if queries is None else queries)


def _fit_without_groups(
    taps: Taps, names: Sequence[str], fields: Sequence[Indices]
) -> FittedIdentity:
    space, summary = IdentitySpace(), "the raw embedding: too few groups have two photos to learn"
    count = len(taps[RAW])
    if fields and count >= MIN_PHOTOS_WITHOUT_GROUPS:
        whitened = _Spaces(taps, names, np.arange(count)).space(WITHOUT_GROUPS)
        before, after = (_agreement(each(taps), fields) for each in (space, whitened))
        if (after >= before - AGREEMENT_LOST).all():
            space = replace(whitened, hub=DEFAULT_HUB)
            summary = "whitened without groups: neighbors still agree on the catalog's other fields"
    return FittedIdentity(space, [_trial(space(taps), space.hub)], summary)


def _agreement(vectors: Matrix, fields: Sequence[Indices]) -> Vector:
    """Return, for each field, how often a photo's nearest neighbors have its value."""
    queries = at_most(np.arange(len(vectors)), MAX_QUERIES)
    neighbors = top_columns(_similarities(vectors, queries), 10)
    shares = []
    for codes in fields:
        known = (codes[queries, None] >= 0) & (codes[neighbors] >= 0)
        shares.append((codes[queries, None] == codes[neighbors])[known].sum() / max(1, known.sum()))
    return np.array(shares, np.float32)


def _fit_match(trials: Sequence[Trial], groups: Indices) -> Match:
    features, same = [], []
    for trial in trials:
        similarities = _similarities(trial.vectors, trial.queries)
        near = top_columns(similarities - trial.hubs, min(20, len(trial.vectors) - 1))
        hubs = trial.hubs[near] + trial.hubs[trial.queries, None]
        features.append(np.dstack([np.take_along_axis(similarities, near, 1), hubs]).reshape(-1, 2))
        same.append((groups[near] == groups[trial.queries, None]).ravel())
    values = np.concatenate(features)
    mean, spread = values.mean(axis=0), values.std(axis=0) + 1e-6
    weights, bias = logistic((values - mean) / spread, np.concatenate(same).astype(np.intp), 2, 0.1)
    slopes = (weights[:, 1] - weights[:, 0]) / spread
    return Match(float(slopes[0]), float(slopes[1]), float(bias[1] - bias[0] - mean @ slopes))
