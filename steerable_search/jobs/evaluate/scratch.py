"""A catalog that lasts for one measurement, made of photos that are already embedded."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from steerable_ingest.item import Edit, Item, Photo
from steerable_probes.attribute import Stated
from steerable_search.jobs.train.definition import Definition
from steerable_search.jobs.train.job import run_training
from steerable_search.jobs.train.sample import Sample
from steerable_search.model.recipe import Recipe
from steerable_search.storage import changes
from steerable_search.storage.connection import Connection
from steerable_search.storage.paging import pages
from steerable_search.storage.records import Records


@contextmanager
def scratch_catalog(
    records: Records, recipe: Recipe, rows: Sequence[tuple[Item, Photo]]
) -> Iterator[Connection]:
    """Yield a catalog of these items, trained on the labels that `with_label` gave them."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Connection(folder, "scratch", None)) as connection,
    ):
        scratch = connection.create(records.manifest.encoder, records.manifest.taps)
        for page in pages(rows):
            changes.write(scratch, [Edit(item) for item, _ in page], [photo for _, photo in page])
        name, definition = probe_name(recipe), Definition(values=list(recipe.families) or None)
        run_training(connection, name, definition, refit=False, force=True, on_step=lambda _: None)
        yield connection


def probe_name(recipe: Recipe) -> str:
    return recipe.column or "attribute"


def with_label(item: Item, recipe: Recipe, label: Stated) -> Item:
    fields = {name: value for name, value in item.fields.items() if name != probe_name(recipe)}
    if label is not None:
        fields[probe_name(recipe)] = list(label) if isinstance(label, tuple) else label
    return replace(item, fields=fields)


def photo_of(sample: Sample, row: int, thumbnail: bytes = b"") -> Photo:
    taps = {name: tap[row].astype(np.float32) for name, tap in sample.taps.items()}
    return Photo(sample.items[row][0].photo, taps, thumbnail)
