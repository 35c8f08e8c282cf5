"""Linear models, and taps made fit for them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from threadpoolctl import ThreadpoolController

from steerable_probes.arrays import Indices, Matrix, Vector

Linear = tuple[Matrix, Vector]  # weights and a bias

_THREAD_POOLS, _LIMITING = ThreadpoolController(), Lock()


@contextmanager
def one_thread() -> Iterator[None]:
    """NumPy and SciPy each bring a BLAS whose idle threads spin, so code that alternates between
    the two, as an optimizer does, runs three times faster on one thread."""
    # The limit is the whole process's. Two at once would restore each other's, and leave it at 1.
    with _LIMITING, _THREAD_POOLS.limit(limits=1):
        yield


@dataclass(frozen=True)
class Features:
    """values = (tap − mean) @ matrix, for each photo."""

    values: Matrix
    mean: Vector
    matrix: Matrix


def spread(centered: Matrix) -> float:
    """Return the root of the rows' mean squared length."""
    return max(1e-9, float(np.sqrt(np.square(centered).sum(axis=1).mean())))


def standardized(tap: NDArray[Any]) -> tuple[Matrix, Vector, float]:
    """Center a tap and scale its rows to a mean squared length of 1. Returns the mean and scale."""
    values = tap.astype(np.float32)
    mean = values.mean(axis=0)
    values -= mean
    scale = 1 / spread(values)
    values *= scale
    return values, mean, scale


def half_whitened(tap: NDArray[Any]) -> Features:
    """Level the strong directions down to the mean one, without lifting the weak ones' noise."""
    values, mean, scale = standardized(tap)
    variances, axes = np.linalg.eigh(values.T @ values / len(values))
    variances = variances.clip(0)
    gains = (variances + 1 / len(variances)) ** -0.5
    gains /= max(1e-9, np.sqrt((variances * gains**2).sum()))
    matrix = (axes * gains).astype(np.float32)
    return Features(values @ matrix, mean, matrix * scale)


def logistic(values: Matrix, classes: Indices, count: int, penalty: float) -> Linear:
    """Return weights and a bias for each of `count` classes, some of which may be absent."""
    weights, bias = np.zeros((values.shape[1], count), np.float32), np.full(count, -8, np.float32)
    present = np.unique(classes)
    if len(present) == 1:
        bias[present] = 0
        return weights, bias
    model = LogisticRegression(C=1 / penalty, tol=min(1e-3, 1 / len(values)), max_iter=2000)
    with one_thread():
        model.fit(values, classes)
    sides = np.array([-0.5, 0.5]) if len(present) == 2 else 1  # two classes come as one logit
    weights[:, present], bias[present] = model.coef_.T * sides, model.intercept_ * sides
    return weights, bias


def ridge(values: Matrix, targets: Matrix, penalty: float = 1) -> Matrix:
    """Return least-squares weights for centered targets, by the smaller of the two systems."""
    targets = targets - targets.mean(axis=0)
    values = values - values.mean(axis=0)
    damping = penalty * np.eye(min(values.shape), dtype=np.float32)
    if len(values) < values.shape[1]:
        return np.asarray(values.T @ np.linalg.solve(values @ values.T + damping, targets))
    return np.asarray(np.linalg.solve(values.T @ values + damping, values.T @ targets))
