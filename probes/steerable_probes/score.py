"""The ranking: one dot product, which Qdrant takes for a search and `Gallery` takes in memory.

evidence(p) = τ · log(ε + min(1, p / c))

item  = [ identity(x) | −hub(x) | evidence of meeting each term ]
query = [ identity(q) |    1    | the strength of each term     ]
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from steerable_probes.arrays import Indices, Mask, Matrix, Vector
from steerable_probes.attribute import Attribute

EPSILON = 0.001
HARD_FROM = 1  # from this strength on, an item that is stated to miss a term is no hit


@dataclass(frozen=True)
class EvidenceCurve:
    """What a term of strength 1 adds to a score, by the chance that the item meets it.

    Evidence saturates at the cap, so that a labeled stranger gains nothing over the right item
    whose value is merely predicted, and a greater strength cannot run off the data.
    """

    tau: float = 0.05
    cap: float = 0.4

    def evidence(self, probabilities: Matrix) -> Matrix:
        capped = np.minimum(1, probabilities / self.cap)
        return np.asarray(self.tau * np.log(EPSILON + capped), np.float32)


@dataclass(frozen=True)
class Calibration:
    toward: EvidenceCurve = EvidenceCurve()
    away: EvidenceCurve = EvidenceCurve()

    def evidence(self, attribute: Attribute, probabilities: Matrix) -> Matrix:
        """Return an axis toward each column, and then one away from each."""
        toward, away = attribute.meets(probabilities)
        return np.hstack([self.toward.evidence(toward), self.away.evidence(away)])


def axis_of(attribute: Attribute, column: int, toward: bool) -> int:
    return column if toward else len(attribute.values) + column


def stated_or_predicted(stated: Matrix, known: Mask, predicted: Matrix) -> Matrix:
    return np.where(known[:, None], stated, predicted)


@dataclass(frozen=True)
class VectorLayout:
    """The two sides of the dot product. A term of the ranking is an axis in `items` and `query`.

    HNSW links items by their stored vectors, and must do so by identity or the graph falls apart.
    So the other axes are centered and made small; queries undo the scale, and the center shifts
    all scores alike.
    """

    center: Vector  # of the hub axis, and then of the evidence axes
    scale: float = 0.1

    def items(self, identity: Matrix, hub: Vector, evidence: Sequence[Matrix]) -> Matrix:
        extra = np.hstack([-hub[:, None], *evidence])
        return np.hstack([identity, (extra - self.center) * self.scale])

    def query(self, identity: Vector, strengths: Mapping[int, float], hub: float = 1) -> Vector:
        """`strengths` is by evidence axis."""
        size = len(identity)
        vector = np.zeros(size + len(self.center), np.float32)
        vector[:size] = identity
        vector[size] = hub / self.scale
        for axis, strength in strengths.items():
            vector[size + 1 + axis] = strength / self.scale
        return vector

    def shift(self, query: Vector) -> float:
        """Return what the centering takes off all of a query's scores."""
        return float(query[-len(self.center) :] @ self.center) * self.scale

    def identity(self, item: Vector) -> Vector:
        return item[: -len(self.center)]

    def hub(self, item: Vector) -> float:
        return -float(item[-len(self.center)] / self.scale + self.center[0])


@dataclass(frozen=True)
class Gallery:
    """Photos to rank in memory, for training and evaluation."""

    identity: Matrix
    hubs: Vector
    evidence: Sequence[Matrix] = ()

    def scores(self, queries: Indices, strengths: Sequence[Mapping[int, float]] = ()) -> Matrix:
        """Return every photo's score for each query photo, which never finds itself.

        `strengths` holds each query's terms, by evidence axis.
        """
        axes = 1 + sum(each.shape[1] for each in self.evidence)
        layout = VectorLayout(np.zeros(axes, np.float32), scale=1)
        vectors = map(layout.query, self.identity[queries], strengths or [{}] * len(queries))
        scores = np.stack(list(vectors)) @ layout.items(self.identity, self.hubs, self.evidence).T
        scores[np.arange(len(queries)), queries] = -np.inf
        return scores


def bar_misses(scores: Matrix, stated_to_miss: Mask, strength: float) -> Matrix:
    """Do to scores in memory what a search's filter does."""
    return np.where(stated_to_miss, -np.inf, scores) if strength >= HARD_FROM else scores
