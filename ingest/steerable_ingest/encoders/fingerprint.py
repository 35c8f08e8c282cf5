"""What makes two encoders' vectors comparable."""

from dataclasses import dataclass

import numpy as np

from steerable_ingest.encoders.choice import EncoderChoice

# Raise this with any change to padding, grids or pooling.
PREPROCESSING = 1
# Int8 and float runs of one model agree better than this; different models come nowhere near.
MIN_AGREEMENT = 0.98


@dataclass(frozen=True)
class Card:
    """What is known of one model without loading it."""

    weights: str  # a hash
    canvases: tuple[tuple[int, int], ...]  # width and height of each input that it takes
    taps: dict[str, int]  # sizes, in the order of its outputs

    @property
    def identity_taps(self) -> list[str]:
        """Early layers mostly hold color, which must not decide what counts as the same product."""
        return [tap for tap in self.taps if not tap.endswith("-early") and tap != "focus-middle"]


@dataclass(frozen=True)
class Fingerprint:
    choice: EncoderChoice
    weights: tuple[str, ...]  # a hash for each model
    taps: dict[str, int]  # their sizes
    identity_taps: tuple[str, ...]  # the ones deep enough to tell products apart
    text_tap: str  # the one that text can be compared with, or ""
    # Each model's embedding of one drawn image: a library upgrade can change vectors, not names.
    drawn: tuple[tuple[float, ...], ...]
    preprocessing: int = PREPROCESSING

    def difference(self, other: "Fingerprint") -> str:
        """Say how `other` differs, or return "" if their vectors can be mixed."""
        if (len(self.weights), self.choice.quality) != (len(other.weights), other.choice.quality):
            return f"{self.choice} is not {other.choice}"
        if self.weights != other.weights:
            return f"the weights of {self.choice} and {other.choice} differ"
        if (self.preprocessing, self.taps) != (other.preprocessing, other.taps):
            return "they prepare or pool images differently"
        agreement = min(np.dot(a, b) for a, b in zip(self.drawn, other.drawn, strict=True))
        if not agreement >= MIN_AGREEMENT:
            return (
                f"they embed a test image differently (cosine {agreement:.2f}), through a faulty"
                " int8 export or a change in a library"
            )
        return ""
