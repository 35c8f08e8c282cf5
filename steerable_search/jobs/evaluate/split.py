"""One split of a catalog: what may be learned from, and the queries of the held-out products."""

import zlib
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from steerable_probes.arrays import RAW, Mask, Matrix, joined
from steerable_probes.attribute import Stated
from steerable_probes.fit.queries import Queries, Truth
from steerable_search.jobs.train.lesson import Lesson
from steerable_search.jobs.train.sample import Sample
from steerable_search.model.recipe import Recipe

MAX_QUERIES = 8000
MAX_OPEN_QUERIES = 1000


class Split:
    def __init__(
        self, number: int, sample: Sample, recipe: Recipe, labels: Sequence[Stated]
    ) -> None:
        self.labels = labels
        keys = (f"{number}:{items[0].group or items[0].id}" for items in sample.items)
        self.held: Mask = np.array([zlib.crc32(key.encode()) % 2 == 1 for key in keys])
        taught = [None if held else label for held, label in zip(self.held, labels, strict=True)]
        self.lesson = Lesson(sample.without_groups(np.flatnonzero(self.held)), recipe, taught)
        self.attribute = self.lesson.attribute
        self.truth = Truth(self.attribute, *self.attribute.encode(labels), sample.groups)
        self.predicted = self.lesson.model.probabilities(sample.taps)

    @cached_property
    def raw(self) -> Matrix:
        return joined(self.lesson.sample.taps, [RAW])

    def known(self, stated: bool) -> Mask:
        """Return which photos have their label in the catalog."""
        return self.truth.known if stated else self.truth.known & ~self.held

    def queries(self, toward: bool, variants: bool) -> Queries:
        rows = np.flatnonzero(self.held)
        if variants:
            return self.truth.variant_queries(rows, toward, MAX_QUERIES)
        return self.truth.open_queries(rows, toward, MAX_OPEN_QUERIES)

    def term(self, name: str, column: int) -> str:
        numeric = self.attribute.kind == "numeric"
        return name if numeric else f"{name}={self.attribute.values[column]}"
