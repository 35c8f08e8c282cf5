"""A linear model that reads one attribute from a photo's taps."""

from dataclasses import dataclass

import numpy as np

from steerable_probes.arrays import Indices, Matrix, Taps, Vector, joined, sigmoid, softmax
from steerable_probes.attribute import Attribute


@dataclass(frozen=True)
class Probe:
    attribute: Attribute
    taps: tuple[str, ...]
    weights: Matrix  # a column for each value
    bias: Vector

    def probabilities(self, taps: Taps) -> Matrix:
        """Return P(value | photo)."""
        return link(self.attribute, joined(taps, self.taps) @ self.weights + self.bias)


def link(attribute: Attribute, logits: Matrix) -> Matrix:
    return sigmoid(logits) if attribute.kind == "several" else softmax(logits)


def best_guess(attribute: Attribute, probabilities: Matrix) -> Indices:
    """Return the likeliest value's column, or the median bin."""
    if attribute.kind == "numeric":
        probabilities = (np.cumsum(probabilities, axis=-1) >= 0.5).astype(np.float32)
    return np.asarray(probabilities.argmax(axis=-1))


def guesses(attribute: Attribute, probabilities: Matrix) -> Matrix:
    """Return the best guesses as 0 and 1, in the form of labels."""
    return np.eye(len(attribute.values), dtype=np.float32)[best_guess(attribute, probabilities)]
