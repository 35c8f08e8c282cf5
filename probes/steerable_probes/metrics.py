"""Measures of rankings, of probes, and of how two fields go together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from steerable_probes.arrays import Indices, Mask, Matrix

NOTHING = -1  # in place of a hit, where a page comes short


def first_hit_ranks(scores: Matrix, hits: tuple[Indices, Indices]) -> NDArray[np.float64]:
    """Return the place (from 1) of each query's best hit; `hits` holds queries and their targets.

    An item at minus infinity is filtered out, and has no place.
    """
    best = np.full(len(scores), -np.inf, np.float32)
    np.maximum.at(best, hits[0], scores[hits])
    ranks = 1.0 + np.count_nonzero(scores > best[:, None], axis=1)
    return np.where(np.isfinite(best), ranks, np.inf)


def top_columns(scores: Matrix, count: int) -> Indices:
    """Return the columns of each row's highest scores, best first."""
    count = min(count, scores.shape[1])
    top = scores.argpartition(-count, axis=1)[:, -count:]
    return np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1), axis=1), 1)


def best_rows(scores: Matrix, count: int) -> Indices:
    """Like `top_columns`, for scores of which filters have put many at minus infinity."""
    scores, places = scores.copy(), np.arange(len(scores))
    top = np.empty((len(scores), min(count, scores.shape[1])), np.intp)
    for hits in top.T:  # one place at a time: a partition is many times slower on equal scores
        best = scores.argmax(axis=1)
        hits[:] = np.where(np.isfinite(scores[places, best]), best, NOTHING)
        scores[places, best] = -np.inf
    return top


def auc(scores: NDArray[Any], positive: Mask) -> float:
    """Return the chance that a positive outscores a negative, with ties as halves."""
    negatives = np.sort(scores[~positive])
    below = np.searchsorted(negatives, scores[positive], side="left")
    up_to = np.searchsorted(negatives, scores[positive], side="right")
    return float((below + up_to).mean() / 2 / len(negatives))


def auc_within(scores: Matrix, positive: Mask, strata: Indices) -> float | None:
    """Return the mean AUC of the columns over pairs within a stratum, or None with no such pair."""
    found, weights = [], []
    for stratum in np.unique(strata):
        rows = strata == stratum
        for column, truth in zip(scores[rows].T, positive[rows].T, strict=True):
            if weight := min(truth.sum(), (~truth).sum()):
                found.append(auc(column, truth))
                weights.append(weight)
    return float(np.average(found, weights=weights)) if found else None


def mean_with_margin(values: NDArray[Any], clusters: NDArray[Any]) -> tuple[float, float]:
    """Return the mean and half its 95% interval. Values in one cluster are not independent."""
    mean = float(values.mean())
    _, cluster = np.unique(clusters, return_inverse=True)
    residuals = np.bincount(cluster, values - mean)
    variance = np.square(residuals).sum() * len(residuals) / max(1, len(residuals) - 1)
    return mean, float(1.96 * np.sqrt(variance) / len(values))


def association(first: Indices, second: Indices) -> float:
    """Return Cramér's V of two codes, from 0 to 1, with Bergsma's correction for chance."""
    (_, rows), (_, columns) = (np.unique(codes, return_inverse=True) for codes in (first, second))
    total = len(rows)
    if total < 3:
        return 0.0
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(table, (rows, columns), 1)
    phi = (table**2 / np.outer(table.sum(axis=1), table.sum(axis=0))).sum() - 1
    free = [size - 1 for size in table.shape]
    limit = min(size - size**2 / (total - 1) for size in free)
    excess = max(0, phi - free[0] * free[1] / (total - 1))
    return float(min(1, np.sqrt(excess / limit))) if limit > 0 else 0.0
