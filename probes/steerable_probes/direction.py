"""Directions in the raw embedding, and the plain steering formula of LatentLens."""

from dataclasses import dataclass
from typing import Literal

from steerable_probes.arrays import Matrix, Vector, normalize

Method = Literal["logistic", "mean-difference"]


@dataclass(frozen=True)
class Direction:
    """A unit vector along which an attribute value grows."""

    vector: Vector

    def steer(self, query: Vector, alpha: float) -> Vector:
        """Return normalize(z + alpha * u); a negative alpha walks away."""
        return normalize(normalize(query) + alpha * self.vector)


def mean_difference(positives: Matrix, negatives: Matrix) -> Direction:
    """Point from the center of the negatives to the center of the positives."""
    return Direction(normalize(positives.mean(axis=0) - negatives.mean(axis=0)))
