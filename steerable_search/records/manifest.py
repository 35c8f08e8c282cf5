"""The one point that says what a catalog is, and which of its versions is live."""

from dataclasses import dataclass

from steerable_ingest.encoders import Fingerprint
from steerable_ingest.item import RAW

FORMAT = 1
DEFAULT_EF = 128


@dataclass(frozen=True)
class Slot:
    """A version's number, and the search collection that holds it."""

    number: int
    collection: str
    ef: int = DEFAULT_EF  # how widely HNSW searches, calibrated when the index is built


@dataclass(frozen=True)
class Building:
    collection: str
    started: float  # Unix time


@dataclass(frozen=True)
class Manifest:
    encoder: Fingerprint | None  # None for supplied vectors
    taps: dict[str, int]  # their sizes, in their stored order
    live: Slot
    previous: Slot | None = None
    building: Building | None = None

    @property
    def slots(self) -> list[Slot]:
        return [self.live, self.previous] if self.previous else [self.live]

    @property
    def identity_taps(self) -> tuple[str, ...]:
        return self.encoder.identity_taps if self.encoder else (RAW,)
