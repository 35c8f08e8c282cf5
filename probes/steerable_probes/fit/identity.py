"""Choose the identity space. The raw embedding competes too, so training makes nothing worse."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from steerable_probes.arrays import RAW, Indices, Matrix, Taps, Vector
from steerable_probes.fit.groups import at_most, fold_numbers, has_variants, variant_pairs
from steerable_probes.fit.linear import logistic
from steerable_probes.fit.spaces import Spaces
from steerable_probes.hub import hub_term, nearest_similarities
from steerable_probes.identity import Hub, IdentitySpace, Match, SpaceSettings
from steerable_probes.metrics import first_hit_ranks, top_columns
from steerable_probes.score import Gallery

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
class ValidationFold:
    """All photos in a space that was fitted without the groups of the queries."""

    gallery: Gallery
    queries: Indices


@dataclass(frozen=True)
class FittedIdentity:
    space: IdentitySpace
    folds: list[ValidationFold]
    summary: str  # what was chosen and why, for people


def fit_identity(
    taps: Taps, names: Sequence[str], groups: Indices, fields: Collection[Indices] = ()
) -> FittedIdentity:
    """`fields` holds the codes of other attributes (-1 for unknown), for a catalog of no groups."""
    held_out = _held_out_queries(groups)
    if not held_out:
        return _fit_without_groups(taps, names, fields)
    spaces, raw = Spaces(taps, names, groups), IdentitySpace()(taps)

    def folds_in(settings: SpaceSettings | None) -> list[ValidationFold]:
        vectors = (spaces.vectors(settings, queries) if settings else raw for queries in held_out)
        return list(map(ValidationFold, map(gallery_of, vectors), held_out))

    @cache
    def score(settings: SpaceSettings | None) -> float:
        return _variants_found(folds_in(settings), groups)

    # The steps are too slow to try on every candidate.
    whitened = max(WITH_GROUPS, key=score)
    blends = [replace(whitened, steps=STEPS, coarse=share) for share in COARSE_SHARES]
    blend = next(each for each in blends if score(each) >= score(blends[-1]) - COARSE_MAY_COST)
    settings = max(None, blend, key=score)

    folds = folds_in(settings)
    nearest = [nearest_similarities(f.gallery.identity, DEFAULT_HUB.neighbors) for f in folds]

    def folds_with(hub: Hub) -> list[ValidationFold]:
        return [
            replace(fold, gallery=replace(fold.gallery, hubs=hub_term(near, hub)))
            for fold, near in zip(folds, nearest, strict=True)
        ]

    hub = max(HUBS, key=lambda hub: _variants_found(folds_with(hub), groups))
    space, summary = IdentitySpace(), "the raw embedding: no learned space found variants better"
    if settings:
        space, count = spaces.space(settings), len(np.unique(groups[has_variants(groups)]))
        summary = (
            f"learned from {count:,} groups: finding held-out variants scores"
            f" {score(settings):.2f} of 1, and {score(None):.2f} in the raw embedding"
        )
    space = replace(space, hub=hub, match=_fit_match(folds_with(hub), groups))
    return FittedIdentity(space, folds_with(hub), summary)


def validation_folds(taps: Taps, groups: Indices, space: IdentitySpace) -> list[ValidationFold]:
    """Return folds like those of `fit_identity`, for a space that was chosen earlier."""
    held_out, settings = _held_out_queries(groups), space.settings
    if not held_out or not settings or not settings.within:
        queries = np.concatenate([np.arange(0), *held_out])
        return [ValidationFold(gallery_of(space(taps), space.hub), queries)]
    spaces = Spaces(taps, space.taps, groups)
    return [ValidationFold(gallery_of(spaces.vectors(settings, q), space.hub), q) for q in held_out]


def gallery_of(identity: Matrix, hub: Hub | None = None) -> Gallery:
    if hub is None:
        return Gallery(identity, np.zeros(len(identity), np.float32))
    return Gallery(identity, hub_term(nearest_similarities(identity, hub.neighbors), hub))


def _held_out_queries(groups: Indices) -> list[Indices]:
    rows = has_variants(groups)
    if len(np.unique(groups[rows])) < MIN_GROUPS:
        return []
    folds = fold_numbers(groups[rows], 2)
    return [at_most(rows[folds == fold], MAX_QUERIES) for fold in (0, 1)]


def _variants_found(folds: Sequence[ValidationFold], groups: Indices) -> float:
    """A query earns half for a variant in the top 10, and half times its reciprocal rank."""
    scores = []
    for fold in folds:
        variants = variant_pairs(groups, fold.queries)
        ranks = first_hit_ranks(fold.gallery.scores(fold.queries), variants)
        scores.append((1 / ranks + (ranks <= 10)).mean() / 2)
    return float(np.mean(scores))


def _fit_without_groups(
    taps: Taps, names: Sequence[str], fields: Collection[Indices]
) -> FittedIdentity:
    space, summary = IdentitySpace(), "the raw embedding: too few groups have two photos to learn"
    photos = np.arange(len(taps[RAW]))
    if fields and len(photos) >= MIN_PHOTOS_WITHOUT_GROUPS:
        needed = _agreement(space(taps), fields) - AGREEMENT_LOST
        for whitened in map(Spaces(taps, names, photos).space, WITHOUT_GROUPS):
            if (_agreement(whitened(taps), fields) >= needed).all():
                space = replace(whitened, hub=DEFAULT_HUB)
                summary = "whitened without groups: neighbors still agree on the other fields"
                break
    return FittedIdentity(space, validation_folds(taps, photos, space), summary)


def _agreement(vectors: Matrix, fields: Collection[Indices]) -> Vector:
    """Return, for each field, how often a photo's nearest neighbors have its value."""
    queries = at_most(np.arange(len(vectors)), MAX_QUERIES)
    neighbors = top_columns(gallery_of(vectors).scores(queries), 10)
    shares = []
    for codes in fields:
        known = (codes[queries, None] >= 0) & (codes[neighbors] >= 0)
        shares.append((codes[queries, None] == codes[neighbors])[known].sum() / max(1, known.sum()))
    return np.array(shares, np.float32)


def _fit_match(folds: Sequence[ValidationFold], groups: Indices) -> Match:
    features, same = [], []
    for fold in folds:
        identity, hubs, queries = fold.gallery.identity, fold.gallery.hubs, fold.queries[:, None]
        near = top_columns(fold.gallery.scores(fold.queries), min(20, len(identity) - 1))
        similarities = np.vecdot(identity[queries], identity[near])
        features.append(np.dstack([similarities, hubs[queries] + hubs[near]]).reshape(-1, 2))
        same.append((groups[near] == groups[queries]).ravel())
    values = np.concatenate(features)
    mean, spread = values.mean(axis=0), values.std(axis=0) + 1e-6
    weights, bias = logistic((values - mean) / spread, np.concatenate(same).astype(np.intp), 2, 0.1)
    slopes = (weights[:, 1] - weights[:, 0]) / spread
    return Match(float(slopes[0]), float(slopes[1]), float(bias[1] - bias[0] - mean @ slopes))
