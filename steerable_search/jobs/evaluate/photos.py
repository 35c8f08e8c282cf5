"""Search by photos that are not in the catalog, and compare with plain neighbors."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from PIL.Image import Image

from steerable_ingest.download import is_url
from steerable_ingest.errors import RowError
from steerable_ingest.feeds.row import locate
from steerable_ingest.feeds.sources import open_tables
from steerable_ingest.feeds.table import Record, Table, as_text
from steerable_ingest.item import RAW, Fields, Taps
from steerable_ingest.job import is_within
from steerable_probes.fit.groups import has_variants
from steerable_search.errors import UsageError, did_you_mean
from steerable_search.jobs.evaluate.measures import estimate
from steerable_search.jobs.evaluate.scratch import photo_of, scratch_catalog, with_label
from steerable_search.jobs.train.sample import SIZE, Sample
from steerable_search.model.category import CategoryField, find_category
from steerable_search.model.evaluation import PRODUCT, PhotoRow, PhotoTest
from steerable_search.model.recipe import Recipe
from steerable_search.model.request import SearchRequest
from steerable_search.model.results import Results
from steerable_search.model.summaries import OnStep
from steerable_search.search import search
from steerable_search.search.origins import NOT_SOLD
from steerable_search.storage.connection import Connection
from steerable_search.storage.paging import pages
from steerable_search.storage.records import Records

if TYPE_CHECKING:
    from steerable_ingest.encoders.encoder import ImageEncoder

PLAIN = "nearest neighbors"
MIN_VIEWS, MAX_VIEWS = 20, 200
MAX_PHOTOS = 10_000  # in a user's table


@dataclass(frozen=True)
class PhotoQuery:
    """With no right answer, it shows something that the shop does not sell."""

    place: str  # for an error
    request: SearchRequest
    products: frozenset[str]  # groups, or the ids of items that have none
    categories: frozenset[str]


def other_views(
    connection: Connection, sample: Sample, recipe: Recipe, on_step: OnStep
) -> PhotoTest | None:
    """Search by one view of each product that has several, in a catalog trained without it."""
    records, held_out = connection.records(), _views(sample, recipe)[:MAX_VIEWS]
    if len(held_out) < MIN_VIEWS:
        return None
    on_step("Holding out other views")
    items, labels, category = sample.firsts, sample.labels(recipe), sample.category
    thumbnails: dict[str, bytes] = {}
    for page in pages(items):
        thumbnails |= records.photos.thumbnails([item.photo for item in page])
    photos = [photo_of(sample, row, thumbnails.get(i.photo, b"")) for row, i in enumerate(items)]

    def query(row: int) -> PhotoQuery:
        item, photo = items[row], photos[row]
        image, vector = (photo.thumbnail, None) if photo.thumbnail else (None, photo.taps[RAW])
        request = SearchRequest(image=image, vector=vector)
        return PhotoQuery(item.id, request, frozenset([item.group]), _of(category, item.fields))

    rest = sorted(set(range(len(sample))).difference(held_out))
    rows = [(with_label(items[row], recipe, labels[row]), photos[row]) for row in rest]
    with scratch_catalog(records, recipe, rows) as scratch:
        return _compare("other views", scratch, category, list(map(query, held_out)))


def own_photos(
    connection: Connection,
    source: str | os.PathLike[str],
    local_files: bool | Sequence[str | Path],
    on_step: OnStep,
) -> PhotoTest:
    """Search the live catalog by each photo in a table, which names its `id` or `category`."""
    table = _open(source)
    answers, queries = _Answers(connection.records()), []
    for record in table:
        place = f"{table.name}, {table.unit} {record.number}"
        try:
            if record.problem:
                raise RowError(record.problem)
            request = SearchRequest(image=_image(record, local_files))
            queries.append(PhotoQuery(place, request, *answers.of(record)))
        except RowError as error:
            raise UsageError(f"{place}: {error}") from None
        if len(queries) > MAX_PHOTOS:
            raise UsageError(f"{table.name} is over the limit of {MAX_PHOTOS:,} photos. Use fewer.")
    if table.cut_short or not queries:
        raise UsageError(f"{table.name}: {table.cut_short or 'it lists no photos'}.")
    connection.encoder()  # a catalog of supplied vectors has none, which is no row's fault
    on_step(f"Searching by the photos in {table.name}")
    return _compare("your photos", connection, answers.category, queries)


def _compare(
    source: str, connection: Connection, category: CategoryField | None, queries: list[PhotoQuery]
) -> PhotoTest:
    answered = [(query, _search_both_ways(connection, query)) for query in queries]
    sold = [(query, both) for query, both in answered if query.products or query.categories]
    clusters = np.array([min(query.products, default=query.place) for query, _ in sold])

    def row(way: int, method: str) -> PhotoRow:
        right = np.full((2, len(sold)), np.nan)
        for place, (query, both) in enumerate(sold):
            first = both[way][:1]
            if query.products:
                right[0, place] = any(_product(h.id, h.fields) in query.products for h in first)
            if query.categories:
                right[1, place] = any(_of(category, h.fields) & query.categories for h in first)
        return PhotoRow(method, *(estimate(each, clusters) for each in right))

    rows = (row(0, PRODUCT), row(1, PLAIN))
    noted, mistaken = (sum(NOT_SOLD in ours.notes for _, (ours, _) in s) for s in (answered, sold))
    return PhotoTest(source, len(sold), rows, len(queries) - len(sold), noted - mistaken, mistaken)


def _search_both_ways(connection: Connection, query: PhotoQuery) -> tuple[Results, Results]:
    records, remembering = connection.records(), _Remembering(connection)
    # Whether a photo is recognized does not depend on today's stock.
    ours = replace(query.request, include_unavailable=True)

    def run(request: SearchRequest) -> Results:
        return search(records, request, lambda: cast("ImageEncoder", remembering))

    try:
        return run(ours), run(replace(ours, version="plain"))
    except UsageError as error:
        raise UsageError(f"{query.place}: {error}") from error


class _Remembering:
    """Stands in for the encoder, so that two searches by one photo embed it once."""

    def __init__(self, connection: Connection) -> None:
        self._encoder, self._taps = connection.encoder, dict[bytes, Taps]()

    @property
    def side(self) -> int:
        return self._encoder().side

    def embed(self, images: Sequence[Image]) -> list[Taps]:
        for image in images:
            if image.tobytes() not in self._taps:
                self._taps[image.tobytes()] = self._encoder().embed([image])[0]
        return [self._taps[image.tobytes()] for image in images]


def _views(sample: Sample, recipe: Recipe) -> list[int]:
    """Return the row of one other view of each product that has any.

    A `view` field marks them with all but its commonest value. Without one, they are the photos
    of one group that agree in their label, their title and every field that sorts into kinds.
    """
    fields, rows = [item.fields for item in sample.firsts], has_variants(sample.groups).tolist()
    if marks := Counter(str(each["view"]) for each in fields if "view" in each):
        main = marks.most_common(1)[0][0]
        views = [row for row in rows if str(fields[row].get("view", main)) != main]
    else:
        labels, codes = sample.labels(recipe), [sample.groups, *sample.other_fields([]).values()]
        variant = {
            row: (labels[row], str(fields[row].get("title")), *(each[row] for each in codes))
            for row in rows
            if labels[row] is not None
        }
        photos = Counter(variant.values())
        views = [row for row in variant if photos[variant[row]] > 1]
    return list({sample.groups[row]: row for row in views}.values())


def _open(source: str | os.PathLike[str]) -> Table:
    def fetch(url: str) -> Path:
        raise UsageError("the table of photos must be a local file. Download it first.")

    table = next(open_tables(source, lambda names: "image" in names, fetch))
    if "image" not in table.columns or {"id", "category"}.isdisjoint(table.columns):
        raise UsageError(
            f'{table.name} needs a column "image", and "id" or "category" with the right answer.'
            f" Columns found: {', '.join(table.columns)[:300]}."
        )
    return table


def _image(record: Record, local_files: bool | Sequence[str | Path]) -> str | bytes:
    if not (cell := record.cells.get("image")):
        raise RowError("it names no image.")
    if isinstance(cell, bytes):
        return cell
    if is_url(path := locate(as_text(cell), record.table.base)):
        raise RowError("its image is a URL. Download it, and name the file.")
    if not (local_files if isinstance(local_files, bool) else is_within(path, local_files)):
        raise RowError(f'image "{cell}" is outside the folders that may be read.')
    if not os.path.isfile(path):
        raise RowError(f'image "{cell}" not found (looked in {record.table.base}).')
    return path


class _Answers:
    """The ids and categories that a table may name, and what each one makes right."""

    def __init__(self, records: Records) -> None:
        self.category = find_category(records.items.scan(limit=SIZE))
        self._by_id: dict[str, tuple[str, frozenset[str]]] = {}
        for item in records.items.scan():
            answer = _product(item.id, item.fields), _of(self.category, item.fields)
            self._by_id.setdefault(item.group or item.id, answer)
            self._by_id[item.id] = answer
        self._categories = {name for _, names in self._by_id.values() for name in names}

    def of(self, record: Record) -> tuple[frozenset[str], frozenset[str]]:
        """Return a row's right products and categories. A product implies its category."""
        found = list(map(self._item, _listed(record.cells.get("id"))))
        named = frozenset(map(self._category, _listed(record.cells.get("category"))))
        implied = frozenset(name for _, names in found for name in names)
        return frozenset(product for product, _ in found), named or implied

    def _item(self, id: str) -> tuple[str, frozenset[str]]:
        if id not in self._by_id:
            raise RowError(f'no item or group has the id "{id}".{did_you_mean(id, self._by_id)}')
        return self._by_id[id]

    def _category(self, text: str) -> str:
        if not self.category:
            raise RowError('the catalog has no categories. Name the right item, under "id".')
        name = self.category.read({self.category.column: text})
        if name is None or name not in self._categories:
            raise RowError(
                f'no item is in the category "{text}".{did_you_mean(text, self._categories)}'
                ' Put "|" between categories, and leave the cell empty for what is not sold.'
            )
        return name


def _listed(cell: object) -> list[str]:
    """Only "|" parts answers: commas and slashes occur in ids and in categories."""
    parts = cell if isinstance(cell, list) else as_text(cell).split("|")
    return [part.strip() for part in parts if part.strip()]


def _product(id: str, fields: Fields) -> str:
    return str(fields.get("group", id))


def _of(category: CategoryField | None, fields: Fields) -> frozenset[str]:
    return frozenset([name] if category and (name := category.read(fields)) else [])
