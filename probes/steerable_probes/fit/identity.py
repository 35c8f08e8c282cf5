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
from steerable_probes.metrics import NOTHING, first_hit_ranks, top_columns
from steerable_probes.score import Gallery

MIN_GROUPS = 8  # with fewer, a held-out score tells nothing
MAX_QUERIES = 1000  # of each fold
WITH_GROUPS = (SpaceSettings(3, 0), SpaceSettings(10, 0), SpaceSettings(10, 1))
STEPS = 10
COARSE_SHARES = (0.3, 0.15, 0)  # the first is taken that finds variants about as well as the last
COARSE_MAY_COST = 0.0005
# A space must keep the query's other fields as well as the raw embedding does, but for chance.
KEPT_LOST = 0.02
MILDER = (SpaceSettings(3, 0), SpaceSettings(3, 0, coarse=0.3), SpaceSettings(1, 0, coarse=0.5))
# Guessed groups are good enough to learn from, but not to choose by.
FROM_GUESSES = SpaceSettings(3, 0, steps=STEPS)
DEFAULT_HUB = Hub(0.5, 10)
HUBS = (DEFAULT_HUB, Hub(0.8, 10), Hub(0.5, 3), Hub(0.8, 3), Hub(0.25, 10), Hub(0))

# Without groups nothing can be held out, so these go from bold to mild, and the first is taken
# under which neighbors still agree on the catalog's other fields.
WITHOUT_GROUPS = (SpaceSettings(0, 8, size=384), SpaceSettings(0, 1, size=256))
MIN_PHOTOS_WITHOUT_GROUPS = 500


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
    taps: Taps,
    names: Sequence[str],
    groups: Indices,
    fields: Collection[Indices] = (),
    rest: Gallery | None = None,
    groups_are_guessed: bool = False,
) -> FittedIdentity:
    """`fields` holds the codes of what a page should keep (-1 for unknown), and `rest` whatever
    the ranking knows of the photos beside their identity."""
    held_out, raw = _held_out_queries(groups), IdentitySpace()(taps)
    rest = rest or gallery_of(raw)
    if not held_out:
        return _fit_without_groups(taps, names, fields, rest)
    spaces = Spaces(taps, names, groups)
    fields = [codes for codes in fields if _is_shared_by_variants(codes, groups)]

    def folds_in(settings: SpaceSettings | None) -> list[ValidationFold]:
        vectors = (spaces.vectors(settings, queries) if settings else raw for queries in held_out)
        galleries = (replace(rest, identity=each) for each in vectors)
        return list(map(ValidationFold, galleries, held_out))

    @cache
    def found(settings: SpaceSettings | None) -> float:
        return float(variants_found(folds_in(settings), groups).mean())

    @cache
    def kept(settings: SpaceSettings | None) -> float:
        return float(np.mean([_kept(f.gallery, f.queries, fields) for f in folds_in(settings)]))

    settings: SpaceSettings | None = FROM_GUESSES
    if not groups_are_guessed:
        # The steps are too slow to try on every candidate.
        whitened = max(WITH_GROUPS, key=found)
        blends = [replace(whitened, steps=STEPS, coarse=share) for share in COARSE_SHARES]
        blend = next(each for each in blends if found(each) >= found(blends[-1]) - COARSE_MAY_COST)
        settings = max(None, blend, key=found)
    if fields and kept(settings) < kept(None) - KEPT_LOST:
        tried = [replace(settings or MILDER[0], coarse=share) for share in COARSE_SHARES[:2]]
        safe = [each for each in (*tried, *MILDER) if kept(each) >= kept(None) - KEPT_LOST]
        settings = max([None, *safe], key=lambda each: found(each) + kept(each))

    folds = folds_in(settings)
    nearest = [nearest_similarities(f.gallery.identity, DEFAULT_HUB.neighbors) for f in folds]

    def folds_with(hub: Hub) -> list[ValidationFold]:
        return [
            replace(fold, gallery=replace(fold.gallery, hubs=hub_term(near, hub)))
            for fold, near in zip(folds, nearest, strict=True)
        ]

    hubs = sorted(HUBS, key=lambda hub: -variants_found(folds_with(hub), groups).mean())
    hub = next(
        each
        for each in hubs
        if not (fields and each.weight)
        or np.mean([_kept(f.gallery, f.queries, fields) for f in folds_with(each)])
        >= kept(None) - KEPT_LOST
    )
    space, summary = IdentitySpace(), "the raw embedding: no learned space did better"
    if settings:
        space, count = spaces.space(settings), len(np.unique(groups[has_variants(groups)]))
        summary = (
            f"learned from {count:,} groups{', guessed from titles' * groups_are_guessed}: finding"
            f" held-out variants scores {found(settings):.2f} of 1, and {found(None):.2f} in the"
            " raw embedding"
        )
    space = replace(space, hub=hub, match=_fit_match(folds_with(hub), groups))
    return FittedIdentity(space, folds_with(hub), summary)


def validation_folds(
    taps: Taps, groups: Indices, space: IdentitySpace, rest: Gallery
) -> list[ValidationFold]:
    """Return folds like those of `fit_identity`, for a space that was chosen earlier."""

    def fold(identity: Matrix, queries: Indices) -> ValidationFold:
        hubs = gallery_of(identity, space.hub).hubs
        return ValidationFold(replace(rest, identity=identity, hubs=hubs), queries)

    held_out, settings = _held_out_queries(groups), space.settings
    if not held_out or not settings or not settings.within:
        return [fold(space(taps), np.concatenate([np.arange(0), *held_out]))]
    spaces = Spaces(taps, space.taps, groups)
    return [fold(spaces.vectors(settings, queries), queries) for queries in held_out]


def gallery_of(identity: Matrix, hub: Hub | None = None) -> Gallery:
    if hub is None or not hub.weight:
        return Gallery(identity, np.zeros(len(identity), np.float32))
    return Gallery(identity, hub_term(nearest_similarities(identity, hub.neighbors), hub))


def has_groups(groups: Indices) -> bool:
    return len(np.unique(groups[has_variants(groups)])) >= MIN_GROUPS


def _held_out_queries(groups: Indices) -> list[Indices]:
    if not has_groups(groups):
        return []
    rows = has_variants(groups)
    folds = fold_numbers(groups[rows], 2)
    return [at_most(rows[folds == fold], MAX_QUERIES) for fold in (0, 1)]


def variants_found(folds: Sequence[ValidationFold], groups: Indices) -> Matrix:
    """A query earns half for a variant in the top 10, and half times its reciprocal rank."""
    scores = []
    for fold in folds:
        variants = variant_pairs(groups, fold.queries)
        ranks = first_hit_ranks(fold.gallery.scores(fold.queries), variants)
        scores.append((1 / ranks + (ranks <= 10)) / 2)
    return np.concatenate(scores, dtype=np.float32)


def kept_share(queries: Indices, top: Indices, fields: Collection[Indices]) -> Vector:
    """Return, for each field, how often a query's hits have its value."""
    shares = []
    for codes in fields:
        known = (codes[queries, None] >= 0) & (codes[top] >= 0) & (top != NOTHING)
        shares.append((codes[queries, None] == codes[top])[known].sum() / max(1, known.sum()))
    return np.array(shares, np.float32)


def _kept(gallery: Gallery, queries: Indices, fields: Collection[Indices]) -> Vector:
    """With the category held, as on a steered page."""
    return kept_share(queries, top_columns(gallery.scores(queries, strength=1), 10), fields)


def _is_shared_by_variants(codes: Indices, groups: Indices) -> bool:
    """Unlike color, which the identity space is meant to overlook."""
    rows = at_most(has_variants(groups), MAX_QUERIES)
    places, variants = variant_pairs(groups, rows)
    return bool(kept_share(rows[places], variants[:, None], [codes])[0] >= 0.9)


def _fit_without_groups(
    taps: Taps, names: Sequence[str], fields: Collection[Indices], rest: Gallery
) -> FittedIdentity:
    space, summary = IdentitySpace(), "the raw embedding: too few groups have two photos to learn"
    photos = np.arange(len(taps[RAW]))

    def kept(space: IdentitySpace) -> Vector:
        return _kept(gallery_of(space(taps), space.hub), at_most(photos, MAX_QUERIES), fields)

    if fields and len(photos) >= MIN_PHOTOS_WITHOUT_GROUPS:
        needed = kept(space) - KEPT_LOST
        for whitened in map(Spaces(taps, names, photos).space, WITHOUT_GROUPS):
            if (kept(whitened := replace(whitened, hub=DEFAULT_HUB)) >= needed).all():
                space = whitened
                summary = "whitened without groups: neighbors still agree on the other fields"
                break
    return FittedIdentity(space, validation_folds(taps, photos, space, rest), summary)


def _fit_match(folds: Sequence[ValidationFold], groups: Indices) -> Match:
    """Products without variants are queries too, in their share: all their neighbors are wrong."""
    features, same = [], []
    singles = np.flatnonzero(np.bincount(groups)[groups] == 1)
    for fold in folds:
        count = round(len(fold.queries) * len(singles) / (len(groups) - len(singles)))
        rows = np.r_[fold.queries, at_most(singles, min(count, 2 * MAX_QUERIES))]
        identity, hubs, queries = fold.gallery.identity, fold.gallery.hubs, rows[:, None]
        near = top_columns(fold.gallery.scores(rows), min(20, len(identity) - 1))
        similarities = np.vecdot(identity[queries], identity[near])
        features.append(np.dstack([similarities, hubs[queries] + hubs[near]]).reshape(-1, 2))
        same.append((groups[near] == groups[queries]).ravel())
    values = np.concatenate(features)
    mean, spread = values.mean(axis=0), values.std(axis=0) + 1e-6
    weights, bias = logistic((values - mean) / spread, np.concatenate(same).astype(np.intp), 2, 0.1)
    slopes = (weights[:, 1] - weights[:, 0]) / spread
    return Match(float(slopes[0]), float(slopes[1]), float(bias[1] - bias[0] - mean @ slopes))
