"""One trained state of a catalog: its identity space and probes, and the vectors they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import msgspec
import numpy as np
from msgspec import structs

from steerable_ingest.item import Fields, Item
from steerable_ingest.values import field_name
from steerable_probes.arrays import RAW, Indices, Matrix, Taps, Vector, joined, normalize
from steerable_probes.attribute import Attribute, Probe, Stated
from steerable_probes.codes import Categories, Titles
from steerable_probes.direction import Direction
from steerable_probes.eraser import Eraser
from steerable_probes.identity import IdentitySpace
from steerable_probes.outside import OutsidePhotos
from steerable_probes.score import (
    Calibration,
    Gallery,
    VectorLayout,
    block_weights,
    stated_or_predicted,
)
from steerable_search.errors import NotFoundError, UsageError, did_you_mean
from steerable_search.model.category import CategoryField
from steerable_search.model.placeholders import PLACEHOLDER_HUB, marks_placeholder
from steerable_search.model.recipe import Recipe
from steerable_search.model.report import ProbeReport

# The named vectors of a search collection.
STEER, TEXT = "steer", "text"
MORE = "more"  # the name of a numeric attribute's one direction


class Reading(msgspec.Struct, frozen=True, gc=False, omit_defaults=True):
    """An attribute of one photo, as stated or else as predicted."""

    value: tuple[str, ...] | float
    probability: float
    stated: bool
    families: tuple[str, ...] = ()  # that its values are shades of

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
        """The place of each value or family among the probe's evidence axes."""
        return {value: column for column, value in enumerate(self.attribute.terms)}

    def read(
        self, predicted: Matrix, labels: Sequence[Stated]
    ) -> tuple[Matrix, Indices, list[Reading]]:
        """Return the evidence, the doubts and the readings of some photos."""
        attribute, readings = self.attribute, []
        for label, guess in zip(labels, predictions(attribute, predicted), strict=True):
            reading = guess if label is None else Reading(label, 1.0, stated=True)
            if self.recipe.shades_of and isinstance(reading.value, tuple):
                reading = structs.replace(reading, families=self.recipe.families_in(reading.value))
            readings.append(reading)
        of_terms = Attribute(attribute.kind, attribute.terms, attribute.edges)
        guessed, _ = of_terms.encode(
            [(*r.value, *r.families) if isinstance(r.value, tuple) else r.value for r in readings]
        )
        known = np.array([reading.stated for reading in readings], bool)
        believed = stated_or_predicted(guessed, known, attribute.with_shades(predicted))
        curves, evidence, doubts = (self.calibration.toward, self.calibration.away), [], []
        for curve, chances, met in zip(
            curves, *map(of_terms.meets, (believed, guessed)), strict=True
        ):
            evidence.append(curve.evidence(chances, known))
            doubts.append(curve.doubts(chances, known, predicted.max(axis=1), met > 0.5))
        return np.hstack(evidence), np.hstack(doubts), readings

    def direction(self, value: str = "") -> Direction:
        """Return a value's direction in the raw embedding: by default that of yes, or of more."""
        if not value and self.attribute.kind not in ("yes-no", "numeric"):
            raise UsageError(f'name a value of "{self.name}", such as "{min(self.directions)}".')
        if value not in self.directions and (shades := self.attribute.shades.get(value)):
            return Direction(normalize(np.sum([self.directions[s].vector for s in shades], axis=0)))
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
class Category:
    """The kind of product, which a search holds."""

    stated_in: CategoryField
    model: Categories = field(default_factory=Categories)


@dataclass(frozen=True)
class Version:
    """Before any training, it has the raw embedding for identity, and no probes."""

    identity: IdentitySpace = field(default_factory=IdentitySpace)
    identity_summary: str = ""  # empty until the first training has chosen the space
    layout: VectorLayout = field(default_factory=VectorLayout)
    text_tap: str = ""
    probes: dict[str, TrainedProbe] = field(default_factory=dict)  # in the order of their axes
    category: Category | None = None
    titles: Titles | None = None
    look: IdentitySpace | None = None
    outside: OutsidePhotos | None = None  # None until it is trained with photos to embed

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

    def axis(self, name: str, value: str, toward: bool) -> int | None:
        """Return the evidence axis of a term. A rare value has none."""
        columns = self.probes[name].columns
        if value not in columns:
            return None
        return self._first_axis[name] + columns[value] + (0 if toward else len(columns))

    @cached_property
    def _first_axis(self) -> dict[str, int]:
        widths = [2 * len(probe.columns) for probe in self.probes.values()]
        return {name: sum(widths[:place]) for place, name in enumerate(self.probes)}

    @property
    def raw_vector(self) -> str:
        """The named vector that starts with the raw embedding."""
        return RAW if self.identity_summary else STEER

    def vector_sizes(self, taps: Mapping[str, int]) -> dict[str, int]:
        matrix = self.identity.matrix
        heads = {
            self.raw_vector: taps[RAW] + (self.outside.size if self.outside else 0),
            STEER: taps[RAW] if matrix is None else matrix.shape[1],
        }
        heads |= {TEXT: taps[self.text_tap]} if self.text_tap else {}
        return {name: size + self.layout.size for name, size in heads.items()}

    def raw_query(self, raw: Vector) -> Vector:
        """Return the query for plain neighbors, on `raw_vector`."""
        head = np.pad(raw, (0, self.outside.size if self.outside else 0))
        return self.layout.query(head, weights={"hub": 1})

    def is_category(self, name: str) -> bool:
        column = self.category.stated_in.column if self.category else None
        return name.strip().casefold() in ("category", column)

    def category_of(self, fields: Fields) -> str | None:
        return self.category.stated_in.read(fields) if self.category else None

    def read(
        self, taps: Taps, items: Sequence[Item], identity: Matrix, hubs: Vector
    ) -> tuple[Gallery, dict[str, list[Reading]]]:
        """Return photos as the ranking sees them, and their attributes. Each has one item here."""
        evidence, doubts, readings = [], [], {}
        for name, probe in self.probes.items():
            labels = [probe.recipe.stated(item) for item in items]
            axes, doubted, readings[name] = probe.read(probe.model.probabilities(taps), labels)
            evidence.append(axes)
            doubts.append(doubted)
        codes, has_category = {"look": self.look(taps)} if self.look else {}, None
        if self.category:
            stated = [self.category_of(item.fields) for item in items]
            codes["category"] = self.category.model.codes(joined(taps, [RAW]), stated)
            has_category = np.array([name is not None for name in stated])
        if self.titles:
            codes["title"] = self.titles.codes([title_of(item) for item in items])
        return Gallery(
            identity, hubs, evidence, doubts, codes, has_category, *self._trust
        ), readings

    def weights(self, strength: float, is_lead: bool, has_category: bool) -> dict[str, float]:
        return block_weights(strength, is_lead, has_category, *self._trust)

    @property
    def _trust(self) -> tuple[bool, float]:
        """Whether the categories are patchy, and the weight of titles."""
        is_patchy = bool(self.category and self.category.model.is_patchy)
        return is_patchy, self.titles.weight if self.titles else 0

    def laid_out(self, taps: Taps, items: Sequence[Item]) -> "Version":
        """Return this version with the layout that its parts need, centered on a sample."""
        gallery, _ = self.read(taps, items, self.identity(taps), np.zeros(len(items), np.float32))
        return replace(self, layout=gallery.layout)

    def vectors(self, taps: Taps, items: Sequence[Item], gallery: Gallery) -> dict[str, Matrix]:
        raw = joined(taps, [RAW])
        if self.outside:
            raw = self.outside.items(raw, [self.category_of(item.fields) for item in items])
        heads = {self.raw_vector: raw}
        heads |= {TEXT: joined(taps, [self.text_tap])} if self.text_tap else {}
        # The hub term is of the identity space. Elsewhere it only keeps placeholders down.
        marks = PLACEHOLDER_HUB * np.array(list(map(marks_placeholder, gallery.hubs)), np.float32)
        marked = replace(gallery, hubs=marks)
        vectors = {name: self.layout.items(head, marked) for name, head in heads.items()}
        return vectors | {STEER: self.layout.items(gallery.identity, gallery)}


def title_of(item: Item) -> str:
    return str(item.fields.get("title") or item.fields.get("name") or "")
