"""Remove an attribute's subspace from vectors, so that no linear probe can read it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steerable_probes.arrays import Matrix


@dataclass(frozen=True)
class Eraser:
    """An orthogonal projection. Erasing the query alone therefore erases the comparison."""

    basis: Matrix  # orthonormal rows

    def __call__(self, vectors: Matrix) -> Matrix:
        return vectors - (vectors @ self.basis.T) @ self.basis


def fit_eraser(vectors: Matrix, concept: Matrix) -> Eraser:
    """Project out the span of the cross-covariance of the vectors and the concept's columns.

    What remains has no covariance with the concept, which is the condition under which no linear
    probe beats a constant (LEACE: Belrose et al. 2023).
    """
    covariance = (concept - concept.mean(axis=0)).T @ (vectors - vectors.mean(axis=0))
    _, sizes, basis = np.linalg.svd(covariance, full_matrices=False)
    return Eraser(basis[sizes > 1e-4 * sizes[0]][: vectors.shape[1] // 2].astype(np.float32))


def combined(erasers: Sequence[Eraser]) -> Eraser:
    """Erase several attributes at once. One after another would bring the first ones back."""
    if len(erasers) == 1:
        return erasers[0]
    return Eraser(np.linalg.qr(np.vstack([eraser.basis for eraser in erasers]).T)[0].T)
