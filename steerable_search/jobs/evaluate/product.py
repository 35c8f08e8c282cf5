"""This product's top 10 for a split's queries: in memory, or through a scratch catalog."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from steerable_ingest.item import Edit, Item, Photo
from steerable_probes.arrays import Indices
from steerable_probes.fit.calibration import calibrate
from steerable_probes.fit.identity import fit_identity, gallery_of
from steerable_probes.fit.queries import Queries
from steerable_probes.score import axis_of, bar_misses, stated_or_predicted
from steerable_search.jobs.evaluate.measures import NOTHING, TOP, top_hits
from steerable_search.jobs.evaluate.split import Split
from steerable_search.jobs.train.definition import Definition
from steerable_search.jobs.train.job import run_training
from steerable_search.model.request import SearchRequest
from steerable_search.search import search
from steerable_search.storage import changes
from steerable_search.storage.connection import Connection
from steerable_search.storage.paging import pages
from steerable_search.storage.records import Records

# Takes queries, whether the held-out labels are stated, and a strength. Returns each one's hits.
Ranker = Callable[[Queries, bool, float], Indices]


@contextmanager
def in_memory(records: Records, split: Split) -> Iterator[Ranker]:
    fit, taps, names = split.fit, split.sample.taps, records.manifest.identity_taps
    identity = fit_identity(taps, names, fit.sample.groups, fit.kept_fields.values())
    calibration = calibrate(fit.truth, fit.held_out, identity.folds)
    gallery = gallery_of(identity.space(taps), identity.space.hub)

    def rank(queries: Queries, stated: bool, strength: float) -> Indices:
        known, attribute = split.known(stated), split.attribute
        believed = stated_or_predicted(split.truth.targets, known, split.predicted)
        evidence = [calibration.evidence(attribute, believed)]
        terms = [{axis_of(attribute, c, queries.toward): strength} for c in queries.columns]
        scores = replace(gallery, evidence=evidence).scores(queries.rows, terms)
        misses = known & ~split.truth.meets(queries.toward).T[queries.columns]
        return top_hits(bar_misses(scores, misses, strength), queries)

    yield rank


@contextmanager
def in_scratch_catalog(records: Records, split: Split) -> Iterator[Ranker]:
    """Train and search a copy of the catalog in which the held-out products have no groups."""
    sample, recipe, labels_stated = split.sample, split.fit.recipe, False
    name = recipe.column or "attribute"

    def item(row: int) -> Item:
        original, label, held_out = sample.items[row][0], split.labels[row], split.held_out[row]
        hidden = {name, "available", *(["group"] if held_out else [])}
        fields = {key: value for key, value in original.fields.items() if key not in hidden}
        if label is not None and (labels_stated or not held_out):
            fields[name] = list(label) if isinstance(label, tuple) else label
        return replace(original, id=str(row), fields=fields)

    def photo(row: int) -> Photo:
        taps = {key: tap[row].astype(np.float32) for key, tap in sample.taps.items()}
        return Photo(sample.items[row][0].photo, taps)

    def rank(queries: Queries, stated: bool, strength: float) -> Indices:
        nonlocal labels_stated
        if stated != labels_stated:
            labels_stated = stated
            for rows in pages(np.flatnonzero(split.held_out).tolist()):
                changes.write(scratch, [Edit(item(row)) for row in rows], [])
        top = np.full((len(queries), min(TOP, len(sample))), NOTHING, np.intp)
        for found, row, column in zip(top, queries.rows, queries.columns, strict=True):
            term = split.term(name, column)
            toward, away = (term, None) if queries.toward else (None, term)
            request = SearchRequest(str(row), toward=toward, away=away, strength=strength)
            hits = search(scratch, request, connection.encoder)
            found[: len(hits)] = [int(hit.id) for hit in hits]
        return top

    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Connection(folder, "scratch", None)) as connection,
    ):
        scratch = connection.create(records.manifest.encoder, records.manifest.taps)
        for rows in pages(range(len(sample))):
            changes.write(scratch, [Edit(item(row)) for row in rows], list(map(photo, rows)))
        definition = Definition(values=list(recipe.families) or None)
        run_training(connection, name, definition, refit=False, force=True, on_step=lambda _: None)
        yield rank
