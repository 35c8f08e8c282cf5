"""Steered queries whose right answers are known: the query's own variants that meet the term."""

from dataclasses import dataclass, replace

import numpy as np

from steerable_probes.arrays import Indices, Mask, Matrix
from steerable_probes.attribute import Attribute
from steerable_probes.fit.groups import at_most, variant_pairs
from steerable_probes.score import stated_or_predicted


@dataclass(frozen=True)
class Queries:
    toward: bool
    rows: Indices  # the query photos
    columns: Indices  # the value that each goes toward or away from
    hits: tuple[Indices, Indices]  # pairs of a query's place and a right answer's row

    def __len__(self) -> int:
        return len(self.rows)

    def pick(self, places: Indices) -> "Queries":
        """`places` is sorted."""
        kept = np.isin(self.hits[0], places)
        hits = np.searchsorted(places, self.hits[0][kept]), self.hits[1][kept]
        return Queries(self.toward, self.rows[places], self.columns[places], hits)


@dataclass(frozen=True)
class GroundTruth:
    """What is stated of every photo."""

    attribute: Attribute
    targets: Matrix
    known: Mask
    groups: Indices

    def meets(self, toward: bool) -> Mask:
        """Return, for each photo and column, whether it is stated to meet that term."""
        return (self.attribute.meets(self.targets)[not toward] > 0.5) & self.known[:, None]

    def or_guessed(self, stated: Mask, predicted: Matrix) -> "GroundTruth":
        """Return labels for all: those that are `stated`, and the best guess for the others."""
        guesses = np.eye(predicted.shape[1], dtype=np.float32)[self.attribute.best_guess(predicted)]
        targets = stated_or_predicted(self.targets, stated, guesses)
        return replace(self, targets=targets, known=np.ones_like(stated))

    def variant_queries(self, rows: Indices, toward: bool, most: int) -> Queries:
        """Away from each photo's own value, or toward each other value that its product has."""
        rows = rows[self.targets[rows].any(axis=1)]
        places, variants = variant_pairs(self.groups, rows)
        own = self.targets[rows[places]] > 0
        asked = (
            ~self.meets(True)[rows[places]] if toward and self.attribute.kind != "numeric" else own
        )
        pairs, columns = np.nonzero(asked & self.meets(toward)[variants])
        width = len(self.attribute.values)
        keys, query = np.unique(places[pairs] * width + columns, return_inverse=True)
        queries = Queries(toward, rows[keys // width], keys % width, (query, variants[pairs]))
        return queries.pick(at_most(np.arange(len(queries)), most))

    def open_queries(self, rows: Indices, toward: bool, most: int) -> Queries:
        """The same for photos without variants: toward the value of another photo at random."""
        rows = at_most(rows[self.targets[rows].any(axis=1)], most)
        columns = self.targets[rows].argmax(axis=1)
        if toward and self.attribute.kind != "numeric":
            weights = self.targets[self.known].mean(axis=0) * (1 - self.targets[rows])
            luck = np.random.default_rng(0).exponential(size=weights.shape)
            columns = (weights / luck).argmax(axis=1)
        possible = self.meets(toward).sum(axis=0)[columns] > 0
        return Queries(toward, rows[possible], columns[possible], (np.arange(0), np.arange(0)))
