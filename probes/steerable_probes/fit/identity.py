"""Choose the identity space. The raw embedding competes too, so training makes nothing worse."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import itemgetter

import numpy as np

from steerable_probes.arrays import RAW, Indices, Matrix, Taps, Vector
from steerable_probes.fit.groups import at_most, fold_numbers, has_variants, variant_pairs
from steerable_probes.fit.probe import logistic
from steerable_probes.fit.spaces import Spaces
from steerable_probes.hub import hub_term, nearest_similarities
from steerable_probes.identity import Hub, IdentitySpace, Match, SpaceSettings
from steerable_probes.metrics import first_hit_ranks, top_columns

MIN_GROUPS = 8  # with fewer, a held-out score tells nothing
MAX_QUERIES = 1000  # of each fold
WITH_GROUPS = (SpaceSettings(3, 0), SpaceSettings(10, 0), SpaceSettings(10, 1))
STEPS = 10
COARSE_SHARES = (0.3, 0.15, 0)  # the first is taken that finds variants about as well as the last
COARSE_MAY_COST = 0.0005
DEFAULT_HUB = Hub(0.5, 10)
HUBS = (DEFAULT_HUB, Hub(0.8, 10), Hub(0.5, 3), Hub(0.8, 3), Hub(0.25, 10), Hub(0))

# Without groups nothing can be held out, so these go from bold to mild, and the first is taken
# under which neighbors still agree on the catalog's other fields.
WITHOUT_GROUPS = (SpaceSettings(0, 8, size=384), SpaceSettings(0, 1, size=256))
MIN_PHOTOS_WITHOUT_GROUPS = 500
AGREEMENT_LOST = 0.03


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
    spaces, raw = Spaces(taps, names, groups), IdentitySpace()(taps)

    def tried(settings: SpaceSettings | None) -> tuple[float, SpaceSettings | None, list[Matrix]]:
        vectors = [spaces.vectors(settings, queries) if settings else raw for queries in folds]
        return float(_retrieval(vectors, folds, groups)[0]), settings, vectors

    # The steps are too slow to try on every candidate.
    whitened = max(WITH_GROUPS, key=lambda candidate: tried(candidate)[0])
    blends = [tried(replace(whitened, steps=STEPS, coarse=share)) for share in COARSE_SHARES]
    blend = next(each for each in blends if each[0] >= blends[-1][0] - COARSE_MAY_COST)
    plain = tried(None)
    score, settings, vectors = max(plain, blend, key=itemgetter(0))

    nearest = [nearest_similarities(each, DEFAULT_HUB.neighbors) for each in vectors]
    hubs = [[hub_term(each, hub) for hub in HUBS] for each in nearest]
    chosen = int(_retrieval(vectors, folds, groups, hubs).argmax())
    trials = [Trial(v, h[chosen], q) for v, h, q in zip(vectors, hubs, folds, strict=True)]
    space, summary = IdentitySpace(), "the raw embedding: no learned space found variants better"
    if settings:
        space, count = spaces.space(settings), len(np.unique(groups[has_variants(groups)]))
        summary = (
            f"learned from {count:,} groups: finding held-out variants scores {score:.2f} of 1,"
            f" and {plain[0]:.2f} in the raw embedding"
        )
    space = replace(space, hub=HUBS[chosen], match=_fit_match(trials, groups))
    return FittedIdentity(space, trials, summary)


def held_out_trials(taps: Taps, groups: Indices, space: IdentitySpace) -> list[Trial]:
    """Return trials like those of `fit_identity`, for a space that was chosen earlier."""
    folds = _query_folds(groups)
    if not folds or not space.settings or not space.settings.within:
        return [_trial(space(taps), space.hub, np.concatenate([np.arange(0), *folds]))]
    spaces = Spaces(taps, space.taps, groups)
    return [_trial(spaces.vectors(space.settings, fold), space.hub, fold) for fold in folds]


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
    """Score how well the queries' variants are found, under each hub term.

    A variant earns half for being in the top 10, and half times its reciprocal rank.
    """
    scores = []
    for fold, (vectors, queries) in enumerate(zip(spaces, folds, strict=True)):
        similarities, pairs = _similarities(vectors, queries), variant_pairs(groups, queries)
        each = (similarities - hub for hub in hubs[fold]) if hubs else [similarities]
        ranks = np.array([first_hit_ranks(scored, pairs) for scored in each])
        scores.append((1 / ranks + (ranks <= 10)).mean(axis=1) / 2)
    return np.asarray(np.mean(scores, axis=0), np.float32)


def _trial(vectors: Matrix, hub: Hub, queries: Indices) -> Trial:
    return Trial(vectors, hub_term(nearest_similarities(vectors, hub.neighbors), hub), queries)


def _fit_without_groups(
    taps: Taps, names: Sequence[str], fields: Sequence[Indices]
) -> FittedIdentity:
    space, summary = IdentitySpace(), "the raw embedding: too few groups have two photos to learn"
    count = len(taps[RAW])
    if fields and count >= MIN_PHOTOS_WITHOUT_GROUPS:
        needed = _agreement(space(taps), fields) - AGREEMENT_LOST
        for whitened in map(Spaces(taps, names, np.arange(count)).space, WITHOUT_GROUPS):
            if (_agreement(whitened(taps), fields) >= needed).all():
                space = replace(whitened, hub=DEFAULT_HUB)
                summary = "whitened without groups: neighbors still agree on the other fields"
                break
    return FittedIdentity(space, [_trial(space(taps), space.hub, np.arange(0))], summary)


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
