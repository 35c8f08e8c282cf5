"""An attribute's values, and the linear probe that reads them from a photo's taps."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from steerable_probes.arrays import Indices, Mask, Matrix, Taps, Vector, joined, sigmoid, softmax

Kind = Literal["one-of", "yes-no", "several", "numeric"]
# What is stated of a photo: nothing, the names of its values, or a number.
Stated = tuple[str, ...] | float | None
YES, NO = "yes", "no"


@dataclass(frozen=True)
class Attribute:
    """The columns of a probe: its values or, for a numeric attribute, rising bins."""

    kind: Kind
    values: tuple[str, ...]  # for a bin, its middle number
    edges: tuple[float, ...] = ()  # the lowest number of each bin but the first
    shades: dict[str, tuple[str, ...]] = field(default_factory=dict)  # {"red": ("burgundy",)}

    @cached_property
    def terms(self) -> tuple[str, ...]:
        """What can be steered toward: the values, and the families that are no value themselves."""
        return (*self.values, *sorted(self.shades.keys() - set(self.values)))

    def bin(self, number: float) -> int:
        return int(np.searchsorted(self.edges, number, side="right"))

    def encode(self, stated: Sequence[Stated]) -> tuple[Matrix, Mask]:
        """Return each photo's columns as 0 and 1, and whether anything is stated of it."""
        columns = {value: column for column, value in enumerate(self.values)}
        matrix = np.zeros((len(stated), len(self.values)), np.float32)
        for row, label in enumerate(stated):
            if isinstance(label, tuple):
                matrix[row, [columns[value] for value in label if value in columns]] = 1
            elif label is not None:
                matrix[row, self.bin(label)] = 1
        return matrix, np.array([label is not None for label in stated], bool)

    def meets(self, probabilities: Matrix) -> tuple[Matrix, Matrix]:
        """Return the chance of meeting each term toward a column, and each away from it.

        Toward a bin is anything above it, and away from it anything below.
        """
        if self.kind != "numeric":
            toward = self.with_shades(probabilities)[..., : len(self.values)]
            return toward, 1 - toward
        up_to = np.cumsum(probabilities, axis=-1)
        return (1 - up_to).clip(0, 1), (up_to - probabilities).clip(0, 1)

    def with_shades(self, probabilities: Matrix) -> Matrix:
        """Return the chance of each of `terms`: that of a family includes its shades'."""
        if not self.shades:
            return probabilities
        belongs = [[v == t or v in self.shades.get(t, ()) for t in self.terms] for v in self.values]
        return np.asarray(np.minimum(1, probabilities @ np.array(belongs, np.float32)))

    def probabilities(self, logits: Matrix) -> Matrix:
        return sigmoid(logits) if self.kind == "several" else softmax(logits)

    def best_guess(self, probabilities: Matrix) -> Indices:
        """Return the likeliest value's column, or the median bin."""
        if self.kind == "numeric":
            probabilities = (np.cumsum(probabilities, axis=-1) >= 0.5).astype(np.float32)
        return np.asarray(probabilities.argmax(axis=-1))


@dataclass(frozen=True)
class Probe:
    attribute: Attribute
    taps: tuple[str, ...]
    weights: Matrix  # a column for each value
    bias: Vector

    def probabilities(self, taps: Taps) -> Matrix:
        """Return P(value | photo)."""
        return self.attribute.probabilities(joined(taps, self.taps) @ self.weights + self.bias)
