"""What is known of a model without loading it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Card:
    weights: str  # a hash
    canvases: tuple[tuple[int, int], ...]  # width and height of each input that it takes
    taps: dict[str, int]  # sizes, in the order of its outputs

    @property
    def identity_taps(self) -> list[str]:
        """Early layers mostly hold color, which must not decide what counts as the same product."""
        return [tap for tap in self.taps if not tap.endswith("-early") and tap != "focus-middle"]
