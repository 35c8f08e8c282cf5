"""The space in which the variants of one product lie close."""

from dataclasses import dataclass

import numpy as np

from steerable_probes.arrays import RAW, Matrix, Taps, Vector, joined, normalize, sigmoid


@dataclass(frozen=True)
class SpaceSettings:
    """How an identity space is made from a catalog. See `fit.spaces`."""

    within: float  # the weight of the covariance among one product's variants
    total: float  # the weight of the covariance among all photos
    size: int = 192
    steps: int = 0  # of contrastive training
    coarse: float = 0  # the share of the variance that is left to the raw embedding's main axes


@dataclass(frozen=True)
class Hub:
    """How much an item pays for being close to its nearest other photos."""

    weight: float = 0.0
    neighbors: int = 10


@dataclass(frozen=True)
class Match:
    """A logistic model of whether a query and a near item are one product."""

    similarity: float
    hub: float
    bias: float

    def probability(self, similarity: float, hubs: float) -> float:
        """`hubs` is the sum of the two photos' hub terms."""
        return float(sigmoid(np.array(self.similarity * similarity + self.hub * hubs + self.bias)))


@dataclass(frozen=True)
class IdentitySpace:
    """A linear map of some taps. The default is the raw embedding as it is."""

    taps: tuple[str, ...] = (RAW,)
    matrix: Matrix | None = None
    offset: Vector | None = None
    settings: SpaceSettings | None = None
    hub: Hub = Hub()
    match: Match | None = None

    def __call__(self, taps: Taps) -> Matrix:
        features = joined(taps, self.taps)
        if self.matrix is None or self.offset is None:
            return normalize(features)
        return normalize(features @ self.matrix - self.offset)
