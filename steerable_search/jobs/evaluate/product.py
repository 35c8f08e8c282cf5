"""This product's top 10 for a split's queries: in memory, or through a scratch catalog."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cache
from itertools import compress

import numpy as np

from steerable_ingest.item import Edit, Item
from steerable_probes.arrays import Indices
from steerable_probes.fit.identity import gallery_of
from steerable_probes.fit.queries import Queries
from steerable_probes.score import Gallery
from steerable_search.jobs.evaluate.measures import NOTHING, TOP
from steerable_search.jobs.evaluate.scratch import photo_of, probe_name, scratch_catalog, with_label
from steerable_search.jobs.evaluate.split import Split
from steerable_search.jobs.train.job import version_of
from steerable_search.model.request import SearchRequest
from steerable_search.model.version import Version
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
        in_scratch_catalog(records, split, titles)
        if through_store
        else in_memory(records, split, titles)
    )


@contextmanager
def in_memory(records: Records, split: Split, titles: bool) -> Iterator[Ranker]:
    taps, sample = split.sample.taps, split.catalog(False, titles)
    version = version_of(records, None, Version(), sample, {"": split.fit}, False, lambda _: None)
    probe, photos = version.probes[""], gallery_of(version.identity(taps), version.identity.hub)

    @cache
    def gallery(stated: bool) -> Gallery:
        items, known = split.catalog(stated, titles).firsts, split.known(stated)
        labels = [label if known[row] else None for row, label in enumerate(split.labels)]
        evidence, doubts, _ = probe.read(split.predicted, labels)
        rest, _ = replace(version, probes={}).read(taps, items, photos.identity, photos.hubs)
        return replace(rest, evidence=[evidence], doubts=[doubts])

    def rank(queries: Queries, stated: bool, strength: float, judged_only: bool) -> Indices:
        axes = queries.columns + (0 if queries.toward else len(probe.columns))
        curve, leads = probe.calibration.curve(queries.toward), probe.calibration.varies
        barred = ~split.judged if judged_only else False
        return gallery(stated).pages(queries.rows, axes, curve, leads, strength, barred)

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
