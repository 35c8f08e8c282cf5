"""This product's top 10 for a split's queries: in memory, or through a scratch catalog."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from itertools import compress

import numpy as np

from steerable_ingest.item import Edit, Item
from steerable_probes.arrays import Indices
from steerable_probes.fit.calibration import calibrate
from steerable_probes.fit.identity import fit_identity, gallery_of
from steerable_probes.fit.queries import Queries
from steerable_probes.score import axis_of, bar_misses, stated_or_predicted
from steerable_search.jobs.evaluate.measures import NOTHING, TOP, barred, top_hits
from steerable_search.jobs.evaluate.scratch import photo_of, probe_name, scratch_catalog, with_label
from steerable_search.jobs.evaluate.split import Split
from steerable_search.model.request import SearchRequest
from steerable_search.search import search
from steerable_search.storage import changes
from steerable_search.storage.paging import pages
from steerable_search.storage.records import Records

# Takes queries, whether the held-out labels are stated, a strength, and whether only the photos
# of `Split.judged` may be hits. Returns each query's hits.
Ranker = Callable[[Queries, bool, float, bool], Indices]


def ranker(
    records: Records, split: Split, through_store: bool, titles: bool
) -> AbstractContextManager[Ranker]:
    return (
        in_scratch_catalog(records, split, titles) if through_store else in_memory(records, split)
    )


@contextmanager
def in_memory(records: Records, split: Split) -> Iterator[Ranker]:
    fit, taps, names = split.fit, split.sample.taps, records.manifest.identity_taps
    identity = fit_identity(taps, names, fit.sample.groups, fit.kept_fields.values())
    calibration = calibrate(fit.truth, fit.held_out, identity.folds)
    gallery = gallery_of(identity.space(taps), identity.space.hub)

    def rank(queries: Queries, stated: bool, strength: float, judged_only: bool) -> Indices:
        known, attribute = split.known(stated), split.attribute
        believed = stated_or_predicted(split.truth.targets, known, split.predicted)
        evidence = [calibration.evidence(attribute, believed)]
        terms = [{axis_of(attribute, c, queries.toward): strength} for c in queries.columns]
        scores = replace(gallery, evidence=evidence).scores(queries.rows, terms)
        if judged_only:
            scores += barred(split.judged)
        misses = known & ~split.truth.meets(queries.toward).T[queries.columns]
        return top_hits(bar_misses(scores, misses, strength), queries)

    yield rank


@contextmanager
def in_scratch_catalog(records: Records, split: Split, titles: bool) -> Iterator[Ranker]:
    """Train and search a copy of the catalog in which the held-out products have no groups."""
    sample, recipe, labels_stated = split.sample, split.fit.recipe, False

    def items() -> Iterator[Item]:
        known = split.known(labels_stated)
        for row, (item, *_) in enumerate(split.catalog(labels_stated, titles).items):
            fields = item.fields | {"available": bool(split.judged[row])}
            label = split.labels[row] if known[row] else None
            yield with_label(replace(item, id=str(row), fields=fields), recipe, label)

    def rank(queries: Queries, stated: bool, strength: float, judged_only: bool) -> Indices:
        nonlocal labels_stated
        if stated != labels_stated:
            labels_stated = stated
            for page in pages(compress(items(), split.held_out)):
                changes.write(scratch, list(map(Edit, page)), [])
        top = np.full((len(queries), min(TOP, len(sample))), NOTHING, np.intp)
        for found, row, column in zip(top, queries.rows, queries.columns, strict=True):
            term = split.term(probe_name(recipe), column)
            toward, away = (term, None) if queries.toward else (None, term)
            request = SearchRequest(
                str(row),
                toward=toward,
                away=away,
                strength=strength,
                include_unavailable=not judged_only,
            )
            hits = search(scratch, request, connection.encoder)
            found[: len(hits)] = [int(hit.id) for hit in hits]
        return top

    rows = [(item, photo_of(sample, row)) for row, item in enumerate(items())]
    with scratch_catalog(records, recipe, rows) as connection:
        scratch = connection.records()
        yield rank
