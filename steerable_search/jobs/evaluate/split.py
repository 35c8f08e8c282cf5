"""One split of a catalog: what may be learned from, and the queries of the held-out products."""

from collections.abc import Sequence

import numpy as np

from steerable_probes.arrays import Mask
from steerable_probes.attribute import Stated
from steerable_probes.fit.queries import GroundTruth, Queries
from steerable_search.jobs.train.probe_fit import ProbeFit
from steerable_search.jobs.train.sample import Sample, stable_hash
from steerable_search.model.recipe import Recipe

MAX_QUERIES = 8000
MAX_OPEN_QUERIES = 1000
_BLOCK = 2**23  # scores held at once


class Split:
    def __init__(
        self, number: int, sample: Sample, recipe: Recipe, labels: Sequence[Stated]
    ) -> None:
        keys = (f"{number}:{items[0].group or items[0].id}" for items in sample.items)
        self.held_out: Mask = np.array([stable_hash(key) % 2 == 1 for key in keys])
        seen = [None if held else label for held, label in zip(self.held_out, labels, strict=True)]
        self.fit = ProbeFit(sample.without_groups(np.flatnonzero(self.held_out)), recipe, seen)
        self.sample, self.labels, self.attribute = sample, labels, self.fit.attribute
        self.truth = GroundTruth(self.attribute, *self.attribute.encode(labels), sample.groups)
        self.predicted = self.fit.model.probabilities(sample.taps)

    def known(self, stated: bool) -> Mask:
        """Return which photos have their label in the catalog."""
        return self.truth.known if stated else self.truth.known & ~self.held_out

    def queries(self, toward: bool, variants: bool) -> list[Queries]:
        """Return them in blocks whose scores fit in memory."""
        rows = np.flatnonzero(self.held_out)
        if variants:
            queries = self.truth.variant_queries(rows, toward, MAX_QUERIES)
        else:
            queries = self.truth.open_queries(rows, toward, MAX_OPEN_QUERIES)
        blocks = np.array_split(range(len(queries)), 1 + len(queries) * len(self.sample) // _BLOCK)
        return [queries.pick(block) for block in blocks if len(block)]

    def term(self, name: str, column: int) -> str:
        numeric = self.attribute.kind == "numeric"
        return name if numeric else f"{name}={self.attribute.values[column]}"
