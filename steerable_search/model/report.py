"""What a training found out about a probe."""

from dataclasses import dataclass, field

from steerable_probes.attribute import Kind
from steerable_probes.score import Calibration


@dataclass(frozen=True)
class ValueReport:
    value: str
    photos: int
    auc: float | None


@dataclass(frozen=True)
class Typical:
    """Ids of the items that the probe finds most and least like a value, among those given it."""

    value: str
    most: tuple[str, ...]
    least: tuple[str, ...]


@dataclass(frozen=True)
class Prediction:
    """What a probe reads in an item's photo, beside what the catalog states."""

    id: str
    value: str | float
    probability: float
    stated: str | float | None


@dataclass(frozen=True)
class ProbeReport:
    """Every score is on groups that the probe had not seen."""

    name: str
    kind: Kind
    labels: str  # where they came from
    method: str  # of the directions
    taps: tuple[str, ...]
    photos: int  # distinct photos that taught it
    auc: float
    required_auc: float
    accuracy: float
    majority: float  # the accuracy of always guessing the commonest value
    calibration: Calibration
    values: tuple[ValueReport, ...]
    rare: dict[str, int] = field(default_factory=dict)  # values with too few photos to learn
    entangled: dict[str, float] = field(default_factory=dict)  # fields, with Cramér's V
    typical: tuple[Typical, ...] = ()
    disputed: tuple[Prediction, ...] = ()  # the surest few
    notes: tuple[str, ...] = ()
    trained_at: float = 0.0  # Unix time
    items: int = 0  # in the catalog at that time

    @property
    def passed(self) -> bool:
        return self.auc >= self.required_auc
