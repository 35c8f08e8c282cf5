"""This product's top 10 for a split's queries: by its formula, or through a scratch catalog."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Protocol

import numpy as np

from steerable_ingest.item import Edit, Item, Photo
from steerable_probes.arrays import Indices, Matrix
from steerable_probes.fit.queries import Queries
from steerable_probes.hub import hub_term, nearest_similarities
from steerable_probes.metrics import top_columns
from steerable_probes.score import stated_or_predicted
from steerable_search.catalog import Catalog
from steerable_search.jobs.evaluate.split import Split
from steerable_search.jobs.train.job import identity_of
from steerable_search.storage import changes
from steerable_search.storage.connection import Connection
from steerable_search.storage.paging import pages
from steerable_search.storage.records import Records

TOP = 10
NOTHING = -1  # in place of a hit, where fewer than TOP pass a filter


class Ranker(Protocol):
    def top(self, queries: Queries, stated: bool, strength: float) -> Indices: ...


def top_hits(scores: Matrix, queries: Queries) -> Indices:
    """Return each query's best rows, never itself. `scores` is changed."""
    scores[np.arange(len(queries)), queries.rows] = -np.inf
    top = top_columns(scores, TOP)
    return np.where(np.isfinite(np.take_along_axis(scores, top, 1)), top, NOTHING)


class InMemory:
    def __init__(self, records: Records, split: Split) -> None:
        lesson = split.lesson
        fitted = identity_of(records, lesson.sample, lesson.kept_fields)
        self._split, self._calibration = split, lesson.calibrate(fitted.trials)
        self._identity, hub = fitted.space(lesson.sample.taps), fitted.space.hub
        self._hubs = hub_term(nearest_similarities(self._identity, hub.neighbors), hub)

    def top(self, queries: Queries, stated: bool, strength: float) -> Indices:
        split, known = self._split, self._split.known(stated)
        believed = stated_or_predicted(split.truth.targets, known, split.predicted)
        toward, away = np.hsplit(self._calibration.evidence(split.attribute, believed), 2)
        extra = strength * (toward if queries.toward else away) - self._hubs[:, None]
        if strength >= 1:
            extra[known[:, None] & ~split.truth.meets(queries.toward)] = -np.inf
        similarity = self._identity[queries.rows] @ self._identity.T
        return top_hits(similarity + extra.T[queries.columns], queries)


class ThroughStore:
    """Trains and searches a copy of the catalog in which the held-out products have no groups."""

    def __init__(self, connection: Connection, records: Records, split: Split) -> None:
        self._catalog, self._split, self._stated = Catalog(connection), split, False
        self._scratch = connection.create(records.manifest.encoder, records.manifest.taps)
        self._name, sample = split.lesson.recipe.column or "attribute", split.lesson.sample
        for rows in pages(range(len(sample))):
            taps = [
                {n: tap[row].astype(np.float32) for n, tap in sample.taps.items()} for row in rows
            ]
            photos = [Photo(sample.items[r][0].photo, t) for r, t in zip(rows, taps, strict=True)]
            changes.write(self._scratch, [Edit(self._item(row)) for row in rows], photos)
        values = list(split.lesson.recipe.families) or None
        self._catalog.train(self._name, values=values, force=True)

    def top(self, queries: Queries, stated: bool, strength: float) -> Indices:
        if stated != self._stated:
            self._stated = stated
            for rows in pages(np.flatnonzero(self._split.held).tolist()):
                changes.write(self._scratch, [Edit(self._item(row)) for row in rows], [])
        top = np.full((len(queries), min(TOP, len(self._split.held))), NOTHING, np.intp)
        for found, row, column in zip(top, queries.rows, queries.columns, strict=True):
            term = self._split.term(self._name, column)
            toward, away = (term, None) if queries.toward else (None, term)
            hits = self._catalog.search(str(row), toward=toward, away=away, strength=strength)
            found[: len(hits)] = [int(hit.id) for hit in hits]
        return top

    def _item(self, row: int) -> Item:
        split = self._split
        item, label, held = split.lesson.sample.items[row][0], split.labels[row], split.held[row]
        hidden = {self._name, "available", *(["group"] if held else [])}
        fields = {name: value for name, value in item.fields.items() if name not in hidden}
        if label is not None and (self._stated or not held):
            fields[self._name] = list(label) if isinstance(label, tuple) else label
        return replace(item, id=str(row), fields=fields)


@contextmanager
def ranker(records: Records, split: Split, through_store: bool) -> Iterator[Ranker]:
    if not through_store:
        yield InMemory(records, split)
        return
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Connection(folder, "scratch", None)) as scratch,
    ):
        yield ThroughStore(scratch, records, split)
