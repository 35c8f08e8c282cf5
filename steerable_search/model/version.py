"""One trained state of a catalog: its identity space and probes, and the vectors they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import msgspec
import numpy as np

from steerable_ingest.values import field_name
from steerable_probes.arrays import RAW, Matrix, Taps, Vector, joined
from steerable_probes.attribute import Attribute, Probe, Stated
from steerable_probes.direction import Direction
from steerable_probes.eraser import Eraser
from steerable_probes.identity import IdentitySpace
from steerable_probes.score import Calibration, VectorLayout, stated_or_predicted
from steerable_search.errors import NotFoundError, UsageError, did_you_mean
from steerable_search.model.families import shades_among
from steerable_search.model.recipe import Recipe
from steerable_search.model.report import ProbeReport

# The named vectors of a search collection.
STEER, TEXT = "steer", "text"
MORE = "more"  # the name of a numeric attribute's one direction


class Reading(msgspec.Struct, frozen=True, gc=False):
    """An attribute of one photo, as stated or else as predicted."""

    value: tuple[str, ...] | float
    probability: float
    stated: bool

    @property
    def shown(self) -> str | float:
        return "/".join(self.value) if isinstance(self.value, tuple) else self.value


@dataclass(frozen=True)
class TrainedProbe:
    model: Probe
    recipe: Recipe
    report: ProbeReport
    directions: dict[str, Direction]
    eraser: Eraser | None = None  # in the identity space; None until it is part of a version

    @property
    def name(self) -> str:
        return self.report.name

    @property
    def attribute(self) -> Attribute:
        return self.model.attribute

    @property
    def calibration(self) -> Calibration:
        return self.report.calibration

    @cached_property
    def columns(self) -> dict[str, int]:
        return {value: column for column, value in enumerate(self.attribute.values)}

    @cached_property
    def shades(self) -> dict[str, list[str]]:
        """The values that a shopper would count as another, though this probe does not."""
        return {} if self.recipe.families else shades_among([*self.columns, *self.report.rare])

    def direction(self, value: str = "") -> Direction:
        """Return a value's direction in the raw embedding: by default that of yes, or of more."""
        if not value and self.attribute.kind not in ("yes-no", "numeric"):
            raise UsageError(f'name a value of "{self.name}", such as "{min(self.directions)}".')
        read = self.recipe.read(value or "yes")
        name = read[0] if isinstance(read, tuple) else value or MORE
        if name not in self.directions:
            raise NotFoundError(
                f'probe "{self.name}" has no direction for "{value}".'
                f"{did_you_mean(value, self.directions)} See: steer probe show {self.name}"
            )
        return self.directions[name]


def predictions(attribute: Attribute, probabilities: Matrix) -> list[Reading]:
    readings = []
    for row, best in zip(probabilities, attribute.best_guess(probabilities).tolist(), strict=True):
        value: tuple[str, ...] | float = (attribute.values[best],)
        if attribute.kind == "numeric":
            value = float(attribute.values[best])
        elif attribute.kind == "several":
            value = tuple(attribute.values[column] for column in np.flatnonzero(row > 0.5)) or value
        readings.append(Reading(value, round(float(row[best]), 3), stated=False))
    return readings


@dataclass(frozen=True)
class Version:
    """Before any training, it has the raw embedding for identity, and no probes."""

    identity: IdentitySpace = field(default_factory=IdentitySpace)
    identity_summary: str = ""  # empty until the first training has chosen the space
    layout: VectorLayout = field(default_factory=lambda: VectorLayout(np.zeros(1, np.float32)))
    text_tap: str = ""
    probes: dict[str, TrainedProbe] = field(default_factory=dict)  # in the order of their axes

    def probe(self, name: str) -> TrainedProbe:
        if found := self.probe_named(name):
            return found
        raise NotFoundError(
            f'there is no probe "{name}".{did_you_mean(name, self.probes)}'
            f" See: steer probe list, or make it with: steer probe train {name}"
        )

    def probe_named(self, name: str) -> TrainedProbe | None:
        """For options that take an attribute, or else a field."""
        return self.probes.get(name) or self.probes.get(field_name(name))

    @cached_property
    def first_axis(self) -> dict[str, int]:
        widths = [2 * len(probe.attribute.values) for probe in self.probes.values()]
        return {name: sum(widths[:place]) for place, name in enumerate(self.probes)}

    @property
    def raw_vector(self) -> str:
        """The named vector that starts with the raw embedding."""
        return STEER if self.identity.matrix is None else RAW

    def vector_sizes(self, taps: Mapping[str, int]) -> dict[str, int]:
        matrix, extra = self.identity.matrix, len(self.layout.center)
        sizes = {self.raw_vector: taps[RAW]}
        sizes[STEER] = extra + (taps[RAW] if matrix is None else matrix.shape[1])
        return sizes | ({TEXT: extra + taps[self.text_tap]} if self.text_tap else {})

    def read(
        self, taps: Taps, stated: Mapping[str, Sequence[Stated]]
    ) -> tuple[list[Matrix], dict[str, list[Reading]]]:
        """Return each probe's evidence and its readings, for photos and what is stated of them."""
        evidence, readings = [], {}
        for name, probe in self.probes.items():
            attribute, predicted = probe.attribute, probe.model.probabilities(taps)
            believed = stated_or_predicted(*attribute.encode(stated[name]), predicted)
            evidence.append(probe.calibration.evidence(attribute, believed))
            readings[name] = [
                guess if label is None else Reading(label, 1.0, stated=True)
                for label, guess in zip(
                    stated[name], predictions(attribute, predicted), strict=True
                )
            ]
        return evidence, readings

    def vectors(
        self, taps: Taps, identity: Matrix, hubs: Vector, evidence: Sequence[Matrix]
    ) -> dict[str, Matrix]:
        vectors = {self.raw_vector: joined(taps, [RAW])}
        vectors[STEER] = self.layout.items(identity, hubs, evidence)
        if self.text_tap:
            vectors[TEXT] = self.layout.items(joined(taps, [self.text_tap]), 0 * hubs, evidence)
        return vectors
