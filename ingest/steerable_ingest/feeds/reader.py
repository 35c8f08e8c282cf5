"""Joins sources, their formats and the user's options into one feed."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from steerable_ingest.download import is_url
from steerable_ingest.errors import IngestError, RowError
from steerable_ingest.feeds.formats import recognize
from steerable_ingest.feeds.locations import locate, stays_within
from steerable_ingest.feeds.part import Part
from steerable_ingest.feeds.prices import Prices
from steerable_ingest.feeds.row import Feed, Rejection, Row
from steerable_ingest.feeds.rows import as_vector, build_rejection, build_row
from steerable_ingest.feeds.table import Place, Record, Table
from steerable_ingest.feeds.tables import open_table
from steerable_ingest.feeds.tables.objects import Mappings
from steerable_ingest.feeds.vectors import open_vectors
from steerable_ingest.values import field_name

Source = str | os.PathLike[str]


def read_feed(
    sources: Source | Iterable[Source] | Iterable[Mapping[str, Any]],
    *,
    mapping: Mapping[str, str] | None = None,
    images: str | Path | None = None,
    vectors: str | Path | NDArray[Any] | None = None,
    fetch: Callable[[str], Path] | None = None,
) -> Feed:
    """Open files, URLs, folders of photos or an iterable of mappings as one feed.

    `mapping` names the column for a field, as in {"id": "SKU"}. `images` is the folder or URL
    of relative image names. `vectors` has one row for each data row. `fetch` downloads a file.
    Raises IngestError for what makes the whole feed unusable; bad rows come as rejections.
    """
    mapped = {field_name(name): field_name(column) for name, column in (mapping or {}).items()}
    tables = _open_tables(sources, mapped, fetch)
    parts = [
        Part(layout, list(alike), mapped)
        for layout, alike in groupby(tables, lambda table: recognize(table.columns))
    ]
    if fetch and isinstance(vectors, str) and is_url(vectors):
        vectors = fetch(vectors)
    if vectors is not None:
        vectors = open_vectors(vectors, sum(part.record_count for part in parts))
    return _Feed(parts, _image_base(images), vectors)


def _open_tables(
    sources: Any, mapping: dict[str, str], fetch: Callable[[str], Path] | None
) -> list[Table]:
    def is_header(names: list[str]) -> bool:
        return recognize(names).has_ids(names, mapping)

    whole: Any = [sources] if isinstance(sources, str | os.PathLike | Mapping) else sources
    rest = iter(whole)
    for first in rest:
        if isinstance(first, str | os.PathLike):
            return [open_table(source, is_header, fetch) for source in chain([first], rest)]
        return [Mappings(whole if isinstance(whole, Sequence) else chain([first], rest), is_header)]
    return []


def _image_base(images: str | Path | None) -> str:
    if images is None:
        return ""
    if is_url(str(images)):
        return str(images).rstrip("/") + "/"
    folder = os.path.abspath(os.path.expanduser(images))
    if not os.path.isdir(folder):
        raise IngestError(f"--images must be a folder or a URL, and {images} is neither.")
    return folder


class _Feed:
    def __init__(self, parts: list[Part], images: str, vectors: NDArray[Any] | None) -> None:
        self._parts, self._images, self._vectors = parts, images, vectors
        self.format = " and ".join(dict.fromkeys(part.title for part in parts)) or "empty feed"
        sizes = [part.size for part in parts]
        self.size = None if None in sizes else sum(filter(None, sizes))
        self.cut_short = ""

    def __iter__(self) -> Iterator[Row | Rejection]:
        start = 0
        for part in self._parts:
            prices = Prices(part.reread, part.format.decimal_mark)
            reported = set()
            for record in part.read():
                if record.problem:
                    reported.add(record.table)
                record.position += start
                place = self._place(record)
                try:
                    yield self._row(part, record, place, prices)
                except RowError as error:
                    yield build_rejection(record, place, str(error))
            if self._vectors is not None:
                start += part.record_count
            for table in part.tables:
                if table.cut_short:
                    self.cut_short = self.cut_short or f"{table.name}: {table.cut_short}"
                    if table not in reported:  # missing rows must not look like success
                        yield Rejection(table.name, table.cut_short)

    def _place(self, record: Record) -> Place:
        table = record.table
        place = Place(f"{table.name}, {table.unit} {record.number}")
        place.base = self._images or record.base or table.base
        return place

    def _row(self, part: Part, record: Record, place: Place, prices: Prices) -> Row:
        row = build_row(record, place)
        prices.settle(record.cells, record.table)
        if image := record.cells.get("image"):
            name = part.format.image_name(image, place.base)
            row.location = locate(name, place.base)
            if is_url(record.table.base) and not stays_within(row.location, place.base):
                del record.cells["image"]  # or the rejects file, which is local, would let it in
                raise RowError(f'image "{image}" is outside {place.base}')
        if self._vectors is not None:
            row.vector = as_vector(self._vectors[record.position])
        row.id = record.cells.pop("id")
        return row
