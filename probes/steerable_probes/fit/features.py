"""Taps made fit for a linear model. This uses no labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import qr

from steerable_probes.arrays import Matrix, Vector
from steerable_probes.fit.threads import one_thread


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


def principal_axes(values: Matrix, count: int) -> Matrix:
    """Return orthonormal columns that span about the `count` strongest directions of the rows."""
    if values.shape[1] <= count:
        return np.eye(values.shape[1], dtype=np.float32)
    if len(values) > count:
        # One step of subspace iteration (Halko et al. 2011). Later steps pick far fewer axes.
        mixes = np.random.default_rng(0).standard_normal((values.shape[1], count), np.float32)
        values = (values @ mixes).T @ values
    with one_thread():
        axes: Matrix = qr(values.T, mode="economic", check_finite=False)[0]
    return axes
