"""Remove an attribute's subspace from vectors, by repeated probing and projection.

This is the method of INLP (Ravfogel et al. 2020), with which Franca's RASA removes patch positions
(Venkataramanan et al. 2025). It kept more of the product than LEACE did: see docs/method.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steerable_probes.arrays import Matrix

MAX_SHARE = 0.25  # of the dimensions, beyond the first probe's
READABLE = 0.05  # erasing ends when a probe explains this share of what the first one did
DAMPING = 0.05  # of the mean variance
DEPENDENT_BELOW = 0.05  # a smaller singular value is only the noise between two erasers that agree


@dataclass(frozen=True)
class Eraser:
    """An orthogonal projection. Erasing the query alone therefore erases the comparison."""

    basis: Matrix  # orthonormal rows

    def __call__(self, vectors: Matrix) -> Matrix:
        return vectors - (vectors @ self.basis.T) @ self.basis


def fit_eraser(vectors: Matrix, concept: Matrix) -> Eraser:
    """`concept` has a row for each vector: one-hot values, probabilities or numbers."""
    centered, size = vectors - vectors.mean(axis=0), vectors.shape[1]
    covariance = (centered.T @ centered).astype(np.float64)
    cross = (centered.T @ (concept - concept.mean(axis=0))).astype(np.float64)
    damping = (DAMPING * np.trace(covariance) / size + 1e-9) * np.eye(size)
    basis, first = np.zeros((0, size)), 0.0
    while True:
        rest = np.eye(size) - basis.T @ basis
        weights = np.linalg.solve(rest @ covariance @ rest + damping, rest @ cross)
        explained = float((weights * cross).sum())
        first = first or explained
        _, sizes, axes = np.linalg.svd(weights.T, full_matrices=False)
        axes = axes[sizes > 1e-3 * sizes[0]][: size // 2]
        too_many = len(basis) and len(basis) + len(axes) > MAX_SHARE * size
        if explained <= READABLE * first or too_many or not len(axes):
            return Eraser(basis.astype(np.float32))
        basis = np.vstack([basis, axes])


def combined(erasers: Sequence[Eraser]) -> Eraser:
    """Erase several attributes at once. One after another would bring the first ones back."""
    if len(erasers) == 1:
        return erasers[0]
    _, sizes, axes = np.linalg.svd(np.vstack([each.basis for each in erasers]), full_matrices=False)
    return Eraser(axes[sizes > DEPENDENT_BELOW])
