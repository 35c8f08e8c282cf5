"""Fit what categories and titles tell, and guess groups from them."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from steerable_probes.arrays import Indices, Matrix, normalize, softmax
from steerable_probes.codes import (
    CATEGORY_SIZE,
    LOOK_SIZE,
    PATCHY_FROM,
    Categories,
    Titles,
    name_codes,
)
from steerable_probes.fit.groups import at_most, fold_numbers, has_variants, variant_pairs
from steerable_probes.fit.linear import Linear, half_whitened, ridge
from steerable_probes.identity import IdentitySpace

MAX_CATEGORIES = 256  # that are predicted; any number may be stated
MAX_COSINE = 0.2
SHARPNESSES = np.geomspace(4, 64, 9).tolist()
MAX_GUESSED_PHOTOS = 30  # a title on more is generic
MIN_AGREEMENT = 0.65  # titles that say nothing of the product reach about .55


def fit_categories(raw: Matrix, stated: Sequence[str | None], groups: Indices) -> Categories:
    """One ridge regression serves hundreds of categories. Held-out groups set its temperature."""
    counts = Counter(filter(None, stated))
    column_of = {name: n for n, (name, _) in enumerate(counts.most_common(MAX_CATEGORIES))}
    rows = np.flatnonzero([name in column_of for name in stated])
    columns = np.array([column_of[name] for name in stated if name in column_of], np.intp)
    features, targets = half_whitened(raw), np.eye(len(column_of), dtype=np.float32)[columns]
    values, folds = features.values[rows], fold_numbers(groups[rows], 3)

    def fit(taught: Indices) -> Linear:
        weights = ridge(values[taught], targets[taught])
        return weights, targets[taught].mean(axis=0) - values[taught].mean(axis=0) @ weights

    held_out = np.zeros_like(targets)
    for fold in np.unique(folds) if folds.any() else ():
        weights, bias = fit(np.flatnonzero(folds != fold))
        held_out[folds == fold] = values[folds == fold] @ weights + bias
    sharpness = max(
        SHARPNESSES, key=lambda s: np.log(softmax(s * held_out)[targets > 0] + 1e-4).mean()
    )
    weights, bias = fit(np.arange(len(rows)))
    weights = features.matrix @ weights
    bias = bias - features.mean @ weights
    is_patchy = counts.total() < (1 - PATCHY_FROM) * len(stated)
    codes = _spread_out(normalize(targets.T @ raw[rows]), name_codes(column_of, CATEGORY_SIZE))
    return Categories(tuple(column_of), codes, sharpness * weights, sharpness * bias, is_patchy)


def _spread_out(centroids: Matrix, random: Matrix) -> Matrix:
    """Start from how the categories look, and push apart those that are nearer than MAX_COSINE.

    Where a page runs out of its own category, it then goes on with a like one. With random codes
    it would go on with any whose code happened to be near.
    """
    centered = centroids - centroids.mean(axis=0)
    left, sizes, _ = np.linalg.svd(centered, full_matrices=False)
    codes, main = 0.1 * random, (left * sizes)[:, :CATEGORY_SIZE]
    codes[:, : main.shape[1]] += normalize(main)
    for _ in range(300):
        codes = normalize(codes)
        excess = (codes @ codes.T - MAX_COSINE).clip(0)
        np.fill_diagonal(excess, 0)
        codes -= 0.1 * excess @ codes
    return normalize(codes)


def fit_look(raw: Matrix) -> IdentitySpace:
    """The raw embedding's main axes know the kind and style that the identity space levels out."""
    mean = raw.mean(axis=0)
    axes = np.linalg.eigh((raw - mean).T @ (raw - mean))[1][:, -LOOK_SIZE:]
    return IdentitySpace(matrix=axes, offset=mean @ axes)


def fit_titles(titles: Sequence[str], left_out: frozenset[str]) -> Titles:
    """The weight stays 0 until held-out variants bear one out."""
    distinct = set(map(Titles(left_out).words, titles))
    counts = Counter(word for words in distinct for word in words)
    rare = math.log(1 + len(distinct))
    idf = {word: round(rare - math.log(count), 2) for word, count in counts.items() if count > 1}
    return replace(Titles(left_out), idf=dict(sorted(idf.items())), rare_idf=rare)


def guess_groups(keys: Sequence[Hashable], kinds: Indices, raw: Matrix) -> Indices | None:
    """Group the photos that have one key, such as a title. An empty key is a product of its own.

    Return None unless such photos are nearer to each other than to the rest of their kind.
    """
    counts, codes = Counter(keys), dict[object, int]()
    names = [
        key if key and counts[key] <= MAX_GUESSED_PHOTOS else row for row, key in enumerate(keys)
    ]
    groups = np.array([codes.setdefault(name, len(codes)) for name in names], np.intp)
    rows = at_most(has_variants(groups), 1000)
    similarities = raw[rows] @ raw.T
    strangers = (kinds[rows, None] == kinds) & (groups[rows, None] != groups)
    wins = [
        (similarities[place, strangers[place]] < similarities[place, variant]).mean()
        for place, variant in zip(*variant_pairs(groups, rows), strict=True)
        if strangers[place].any()
    ]
    return groups if wins and np.mean(wins) >= MIN_AGREEMENT else None
