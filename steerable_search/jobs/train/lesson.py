"""Fit one probe on a sample, and report on it."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from steerable_probes.arrays import RAW, Indices, Matrix, joined
from steerable_probes.attribute import Stated
from steerable_probes.direction import Direction
from steerable_probes.fit.calibration import calibrate
from steerable_probes.fit.directions import fit_directions
from steerable_probes.fit.gate import read_quality
from steerable_probes.fit.identity import Trial
from steerable_probes.fit.labels import learnable
from steerable_probes.fit.prior import with_catalog_prior
from steerable_probes.fit.probe import fit_probe
from steerable_probes.fit.queries import Truth
from steerable_probes.score import Calibration
from steerable_search.jobs.train.findings import associations, disputed, entangled, notes, typical
from steerable_search.jobs.train.sample import Sample
from steerable_search.model.recipe import Recipe
from steerable_search.model.report import ProbeReport, ValueReport
from steerable_search.model.version import MORE
from steerable_search.storage.items import TapRows

RARE_LISTED = 200
SYNONYM_FROM = 0.85  # Cramér's V


@dataclass(frozen=True)
class Outsiders:
    """Labeled photos that are not in the catalog."""

    taps: TapRows
    labels: Sequence[Stated]


class Lesson:
    """Raises ProbeError if the labels cannot teach anything."""

    def __init__(
        self,
        sample: Sample,
        recipe: Recipe,
        labels: Sequence[Stated],
        outsiders: Outsiders | None = None,
    ) -> None:
        self.sample, self.recipe = sample, recipe
        taps, groups, self._labels = sample.taps, sample.groups, list(labels)
        if outsiders:
            taps = {name: np.concatenate([taps[name], outsiders.taps[name]]) for name in taps}
            groups = np.r_[groups, groups.max() + 1 + np.arange(len(outsiders.labels))]
            self._labels += outsiders.labels
        self.attribute = attribute = learnable(recipe.kind, self._labels)
        targets, known = attribute.encode(self._labels)
        teaches = targets.sum(axis=1) > 0
        picked = bool(recipe.examples)
        fitted = fit_probe(taps, attribute, targets, teaches, groups)
        self.raw, self.targets = joined(taps, [RAW])[teaches], targets[teaches]
        self.grade = read_quality(
            attribute, fitted.probabilities[teaches], self.targets, groups[teaches], picked
        )
        if picked:
            fitted = with_catalog_prior(fitted, targets, teaches)
        self.model = fitted.probe
        inside = len(sample)
        self.truth = Truth(attribute, targets[:inside], known[:inside], sample.groups)
        self.held_out: Matrix = fitted.probabilities[:inside]

    @cached_property
    def other_fields(self) -> dict[str, Indices]:
        return self.sample.other_fields(but=[self.recipe.column])

    @cached_property
    def kept_fields(self) -> dict[str, Indices]:
        """The other fields, but for those that only restate this attribute."""
        strengths = associations(self.truth, self.other_fields)
        return {n: codes for n, codes in self.other_fields.items() if strengths[n] < SYNONYM_FROM}

    def calibrate(self, trials: Sequence[Trial]) -> Calibration:
        return calibrate(self.truth, self.held_out, trials)

    def directions(self) -> dict[str, Direction]:
        vectors = fit_directions(self.raw, self.attribute, self.targets, self.recipe.method)
        names = [MORE] if self.attribute.kind == "numeric" else self.attribute.values
        return dict(zip(names, map(Direction, vectors), strict=True))

    def report(self, name: str, calibration: Calibration, items: int) -> ProbeReport:
        grade, values = self.grade, self.attribute.values
        counts = Counter(v for label in self._labels if isinstance(label, tuple) for v in label)
        rare = [(value, count) for value, count in counts.most_common() if value not in values]
        photos = self.targets.sum(axis=0).astype(int).tolist()
        return ProbeReport(
            name=name,
            kind=self.attribute.kind,
            labels=self.recipe.origin,
            method=self.recipe.method,
            taps=self.model.taps,
            photos=len(self.targets),
            auc=grade.auc,
            required_auc=grade.required_auc,
            accuracy=grade.accuracy,
            majority=grade.majority,
            calibration=calibration,
            values=tuple(
                ValueReport(value, count, grade.auc_by_value.get(value))
                for value, count in zip(values, photos, strict=True)
            ),
            rare=dict(rare[:RARE_LISTED]),
            entangled=entangled(self.truth, self.other_fields),
            typical=typical(self.sample, self.truth, self.held_out),
            disputed=disputed(self.sample, self.recipe, self.attribute, self.held_out),
            notes=tuple(notes(self.sample, self.recipe, grade, len(self.targets), counts)),
            trained_at=time.time(),
            items=items,
        )
