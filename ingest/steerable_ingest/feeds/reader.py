"""Joins sources, their formats and the user's options into one feed."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice, tee
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from steerable_ingest.download import is_url
from steerable_ingest.errors import IngestError, RowError
from steerable_ingest.feeds.convert import build_rejection, build_row, locate
from steerable_ingest.feeds.formats import recognize
from steerable_ingest.feeds.part import Part
from steerable_ingest.feeds.prices import Prices
from steerable_ingest.feeds.row import Place, Rejection, Row
from steerable_ingest.feeds.tables.objects import Mappings
from steerable_ingest.feeds.tables.opening import open_table
from steerable_ingest.feeds.tables.table import Record, Table
from steerable_ingest.values import field_name
from steerable_ingest.vectors import as_vector, open_vectors

Source = str | os.PathLike[str]
LOOK_AHEAD = 100  # rows, not counting those that are rejected
MAX_LOOK_AHEAD = 10_000


class Feed:
    """Files, URLs, folders of photos or an iterable of mappings, read as one series of rows.

    `fetch` downloads a file. `mapping` names the column for a field, as in {"id": "SKU"}.
    `images` is the folder or URL of relative image names. `vectors` has one row for each data row.
    Raises IngestError for what makes the whole feed unusable; bad rows come as rejections.
    """

    def __init__(
        self,
        sources: Source | Iterable[Source] | Iterable[Mapping[str, Any]],
        fetch: Callable[[str], Path],
        mapping: Mapping[str, str] | None = None,
        images: str | Path | None = None,
        vectors: str | Path | NDArray[Any] | None = None,
    ) -> None:
        mapped = {field_name(name): field_name(column) for name, column in (mapping or {}).items()}
        tables = _open_tables(sources, mapped, fetch)
        self._parts = parts = [
            Part(layout, list(alike), mapped)
            for layout, alike in groupby(tables, lambda table: recognize(table.columns))
        ]
        self._vectors = None
        if vectors is not None:
            vectors = fetch(vectors) if isinstance(vectors, str) and is_url(vectors) else vectors
            self._vectors = open_vectors(vectors, sum(part.record_count for part in parts))
        self._images = _image_base(images)
        self._peeked: Iterator[Row | Rejection] | None = None

        titles = (f"{part.format.title} ({part.tables[0].kind})" for part in parts)
        self.format = " and ".join(dict.fromkeys(titles)) or "empty feed"  # only for people
        self.is_partial = bool(parts) and all(part.format.is_partial for part in parts)
        self.is_from_python = any(isinstance(table, Mappings) for table in tables)
        sizes = [table.size for table in tables]
        is_countable = None not in sizes and not any(part.format.has_parents for part in parts)
        self.size = sum(filter(None, sizes)) if is_countable else None  # about how many rows
        # These two are known once it has been read to its end.
        self.cut_short = ""  # why rows seem to be missing
        self.unused_photos = 0  # photos that it lists beyond each item's one

    def has_vectors(self) -> bool:
        """Look at the first rows, which the next pass still yields."""
        ahead, self._peeked = tee(self._read())
        rows = (row for row in islice(ahead, MAX_LOOK_AHEAD) if isinstance(row, Row))
        return any(row.vector is not None for row in islice(rows, LOOK_AHEAD))

    def __iter__(self) -> Iterator[Row | Rejection]:
        rows, self._peeked = self._peeked or self._read(), None
        return rows

    def _read(self) -> Iterator[Row | Rejection]:
        start = self.unused_photos = 0
        for part in self._parts:
            prices = Prices(part.reread, part.format.decimal_mark)
            reported = set()
            for record in part.read():
                table = record.table
                if record.problem:
                    reported.add(table)
                record.position += start
                place = Place(f"{table.name}, {table.unit} {record.number}")
                place.base = self._images or record.base or table.base
                try:
                    yield self._row(part, record, place, prices)
                except RowError as error:
                    yield build_rejection(record, place, str(error))
            if self._vectors is not None:
                start += part.record_count
            for table in part.tables:
                self.unused_photos += table.unused_photos
                if table.cut_short:
                    self.cut_short = self.cut_short or f"{table.name}: {table.cut_short}"
                    if table not in reported:  # missing rows must not look like success
                        yield Rejection(table.name, table.cut_short)

    def _row(self, part: Part, record: Record, place: Place, prices: Prices) -> Row:
        row = build_row(record, place)
        prices.settle(record.cells, record.table)
        if image := record.cells.get("image"):
            row.location = locate(part.format.image_name(image, place.base), place.base)
            # A feed from a URL must not name local files other than those in the images' folder.
            is_suspect = is_url(record.table.base) and not is_url(row.location)
            if is_suspect and not row.location.startswith(os.path.join(place.base, "")):
                del record.cells["image"]  # or the rejects file, which is local, would let it in
                raise RowError(f'image "{image}" is outside {place.base}')
        if self._vectors is not None:
            row.vector = as_vector(self._vectors[record.position])
        del row.fields["id"]  # last, since a rejection needs it
        self.unused_photos += record.extra_photos
        return row


def _open_tables(
    sources: Any, mapping: dict[str, str], fetch: Callable[[str], Path]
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
