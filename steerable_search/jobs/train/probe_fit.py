"""One probe, fitted on a sample of the catalog."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from steerable_probes.arrays import RAW, Indices, Matrix, joined
from steerable_probes.attribute import NO, YES, Stated
from steerable_probes.direction import Method
from steerable_probes.fit.gate import grade_probe
from steerable_probes.fit.labels import MAX_VALUES, MIN_PHOTOS, learnable
from steerable_probes.fit.probe import fit_directions, fit_probe, with_catalog_prior
from steerable_probes.fit.queries import GroundTruth
from steerable_probes.metrics import association
from steerable_search.jobs.train.sample import Sample
from steerable_search.model.families import natural_families
from steerable_search.model.recipe import Recipe
from steerable_search.storage.items import TapRows

SYNONYM_FROM = 0.85  # Cramér's V


class ProbeFit:
    """Raises ProbeError if the labels cannot teach anything."""

    def __init__(
        self,
        sample: Sample,
        recipe: Recipe,
        labels: Sequence[Stated],
        outside: TapRows | None = None,  # of the recipe's examples that are not in the catalog
    ) -> None:
        taps, groups, inside = sample.taps, sample.groups, len(sample)
        if outside:
            taps = {name: np.concatenate([taps[name], outside[name]]) for name in taps}
            groups = np.r_[groups, groups.max() + 1 + np.arange(len(recipe.outside))]
            labels = [*labels, *((YES if each.positive else NO,) for each in recipe.outside)]
        names = Counter(name for label in labels if isinstance(label, tuple) for name in label)
        recipe = replace(recipe, shades_of=() if recipe.families else natural_families(names))
        # A shade with too few photos to be learned teaches its family.
        most = names.most_common(MAX_VALUES - len(recipe.shades_of))
        taught = folded(recipe, labels, {name for name, count in most if count >= MIN_PHOTOS})
        by_examples = bool(recipe.examples)
        attribute = learnable(recipe.kind, taught)
        attribute = replace(attribute, shades=recipe.shades_among(attribute.values))
        targets, known = attribute.encode(taught)
        counts = targets.sum(axis=1)  # "red/blue" cannot teach a probe that picks one value
        labeled = counts > 0 if recipe.kind == "several" else counts == 1
        model, held_out = fit_probe(taps, attribute, targets, labeled, groups)

        self.sample, self.recipe, self.labels, self.attribute = sample, recipe, labels, attribute
        self._raw, self.targets = joined(taps, [RAW])[labeled], targets[labeled]
        self.grade = grade_probe(
            attribute, held_out[labeled], self.targets, groups[labeled], by_examples
        )
        if by_examples and not labeled.all():
            model, held_out = with_catalog_prior(model, held_out, targets, labeled)
        self.model, self.held_out = model, held_out[:inside]
        self.truth = GroundTruth(attribute, targets[:inside], known[:inside], sample.groups)

    def directions(self, method: Method) -> Matrix:
        return fit_directions(self._raw, self.attribute, self.targets, method)

    @cached_property
    def other_fields(self) -> dict[str, Indices]:
        return self.sample.other_fields(but=[self.recipe.column])

    @cached_property
    def kept_fields(self) -> dict[str, Indices]:
        """The other fields, but for those that only restate this attribute."""
        fields = self.other_fields.items()
        return {n: f for n, f in fields if association(*self.pairs_with(f)[1:]) < SYNONYM_FROM}

    def pairs_with(self, field: Indices) -> Indices:
        """Return three rows: the group, the value and the field's code of photos that have both."""
        targets = self.truth.targets
        both = targets.any(axis=1) & (field >= 0)
        return np.stack([self.truth.groups, targets.argmax(axis=1), field])[:, both]


def folded(recipe: Recipe, labels: Sequence[Stated], kept: Container[str]) -> list[Stated]:
    """Replace each name by its family, but for those that are kept or have none."""

    def fold(name: str) -> tuple[str, ...]:
        return (name,) if name in kept else recipe.families_in([name]) or (name,)

    return [
        tuple(sorted({each for name in label for each in fold(name)}))
        if isinstance(label, tuple)
        else label
        for label in labels
    ]
