"""Joins sources, their formats and the user's options into one feed."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from functools import cached_property
from itertools import groupby, islice, tee
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from steerable_ingest.download import is_url
from steerable_ingest.errors import IngestError, RowError
from steerable_ingest.feeds.formats import GOOGLE, PLAIN, Format
from steerable_ingest.feeds.magento import MAGENTO
from steerable_ingest.feeds.rejects import REJECTED
from steerable_ingest.feeds.row import Row, build_rejection, build_row, locate
from steerable_ingest.feeds.shopify import SHOPIFY
from steerable_ingest.feeds.sources import Mappings, open_tables
from steerable_ingest.feeds.table import Record, Table
from steerable_ingest.feeds.woocommerce import WOOCOMMERCE
from steerable_ingest.job import Place, Rejection
from steerable_ingest.values import field_name, readings
from steerable_ingest.vectors import open_vectors

Source = str | os.PathLike[str]
LOOK_AHEAD = 100  # rows, not counting those that are rejected
MAX_LOOK_AHEAD = 10_000
_FORMATS = (REJECTED, PLAIN, SHOPIFY, WOOCOMMERCE, MAGENTO, GOOGLE)  # the first that fits counts
# A mapped column is renamed, unless it has a job of its own.
_STANDARD = {"id", "image", "group", "available", "title", "price", "link", "category", "color"}
_THREE_DIGITS = re.compile(r"[.,](?=[0-9]{3}(?![0-9]))")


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
        tables = list(open_tables(sources, lambda names: _has_ids(names, mapped), fetch))
        self._parts = parts = [
            _Part(layout, list(alike), mapped)
            for layout, alike in groupby(tables, lambda table: _format_of(table.columns))
        ]
        if vectors is not None:
            for table in tables:
                table.keep_rows()
            counts = [sum(1 for _ in table) for table in tables]
            vectors = fetch(vectors) if isinstance(vectors, str) and is_url(vectors) else vectors
            rest = open_vectors(vectors, sum(counts))
            for table, count in zip(tables, counts, strict=True):
                table.vectors, rest = rest[:count], rest[count:]
        self._images = _image_base(images)
        self._peeked: Iterator[Row | Rejection] | None = None

        titles = (f"{part.format.title} ({part.tables[0].kind})" for part in parts)
        self.format = " and ".join(dict.fromkeys(titles)) or "empty feed"  # only for people
        self.is_partial = bool(parts) and all(part.format is REJECTED for part in parts)
        self.is_from_python = any(isinstance(table, Mappings) for table in tables)
        sizes = [table.size for table in tables]
        is_countable = None not in sizes and not any(part.format.shop for part in parts)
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
        self.unused_photos = 0
        for part in self._parts:
            reported = set()
            for record in part.items():
                table = record.table
                if record.problem:
                    reported.add(table)
                place = Place(f"{table.name}, {table.unit} {record.number}")
                place.base = self._images or record.base or table.base
                try:
                    yield part.row(record, place)
                    self.unused_photos += record.extra_photos
                except RowError as error:
                    yield build_rejection(record, place, str(error))
            for table in part.tables:
                self.unused_photos += table.unused_photos
                if table.cut_short:
                    self.cut_short = self.cut_short or f"{table.name}: {table.cut_short}"
                    if table not in reported:  # missing rows must not look like success
                        yield Rejection(table.name, table.cut_short)


class _Part:
    """Tables of one format, read together: a variant's parent may be in another file."""

    def __init__(self, layout: Format, tables: list[Table], mapping: dict[str, str]) -> None:
        self.format, self.tables, self._mapping = layout, tables, _resolved(layout, mapping)
        # A shop's options, and keys of JSON, are not among the columns.
        columns = {layout.renames.get(name, name) for table in tables for name in table.columns}
        unseen = {name: column for name, column in self._mapping.items() if column not in columns}
        for table in tables:
            if not _has_ids(table.columns, mapping):
                raise _no_column(table, "id", mapping.get("id", "id"))
            if layout.shop or unseen:
                table.keep_rows()
        for name, column in unseen.items():
            if not any(name in record.cells for record in self.items()):
                raise _no_column(tables[0], name, column)

    def items(self) -> Iterator[Record]:
        """Yield the items, with their cells under their final names."""
        mapping, unused, shop = self._mapping, self.format.unused, self.format.shop
        dropped = set(mapping.values()) - _STANDARD | mapping.keys()
        for record in shop.items(self._records) if shop else self._records():
            cells = record.cells
            record.cells = {
                name: value
                for name, value in cells.items()
                if name not in dropped and not (unused and unused.fullmatch(name))
            } | {name: cells[column] for name, column in mapping.items() if column in cells}
            yield record

    def row(self, record: Record, place: Place) -> Row:
        row = build_row(record, place)
        for name, text in record.cells.items():
            if "price" in name and isinstance(text, str) and _THREE_DIGITS.search(text):
                record.cells[name] = self._settled(name, text, record.table)
        if image := record.cells.get("image"):
            row.location = locate(self.format.image_name(image, place.base), place.base)
            # A feed from a URL must not name local files other than those in the images' folder.
            is_suspect = is_url(record.table.base) and not is_url(row.location)
            if is_suspect and not row.location.startswith(os.path.join(place.base, "")):
                del record.cells["image"]  # or the rejects file, which is local, would let it in
                raise RowError(f'image "{image}" is outside {place.base}')
        del row.fields["id"]  # last, since a rejection needs it
        return row

    def _records(self) -> Iterator[Record]:
        renames = self.format.renames
        for table in self.tables:
            for position, record in enumerate(table):
                if renames:
                    record.cells = {renames.get(k, k): cell for k, cell in record.cells.items()}
                if table.vectors is not None:
                    record.vector = table.vectors[position]
                self.format.prepare(record)
                yield record

    def _settled(self, name: str, price: str, table: Table) -> str:
        """Respell a price such as "1.299", which is one thing in Boston and another in Berlin.

        The other prices of its file decide, or else the platform's rule.
        """
        if len(numbers := readings(price)) < 2:
            return price
        whole, fraction = _THREE_DIGITS.sub("", price), re.sub(r"[.,]([0-9]{3})", r".\g<1>0", price)
        marks = self._decimal_marks[table] or set(self.format.decimal_mark)
        if len(marks) != 1:
            raise RowError(
                f'{name} "{price}" could be {min(numbers.values()):g} or '
                f'{max(numbers.values()):g}. Write "{whole}" or "{fraction}"'
            )
        return fraction if _THREE_DIGITS.findall(price)[0] in marks else whole

    @cached_property
    def _decimal_marks(self) -> dict[Table, set[str]]:
        """This takes a pass of its own, which few feeds need and a generator cannot give."""
        marks: dict[Table, set[str]] = defaultdict(set)
        for record in () if self.tables[0].one_shot else self.items():
            for name, text in record.cells.items():
                if "price" in name and isinstance(text, str) and not record.problem:
                    found = readings(text)
                    marks[record.table].update(found if len(found) == 1 else ())
        return marks


def _format_of(columns: list[str]) -> Format:
    fitting = (f for f in _FORMATS if all(names.intersection(columns) for names in f.marks))
    return next(fitting, PLAIN)


def _resolved(layout: Format, mapping: dict[str, str]) -> dict[str, str]:
    """Put the user's mapping in terms of the renamed columns."""
    if layout is REJECTED:  # it was applied before the rows were rejected
        return {}
    return {name: layout.renames.get(column, column) for name, column in mapping.items()}


def _has_ids(columns: list[str], mapping: dict[str, str]) -> bool:
    layout = _format_of(columns)
    column = _resolved(layout, mapping).get("id", "id")
    return bool(layout.shop) or any(layout.renames.get(name, name) == column for name in columns)


def _no_column(table: Table, name: str, column: str) -> IngestError:
    def containing(*patterns: str) -> list[str]:
        return [name for pattern in patterns for name in table.columns if re.search(pattern, name)]

    likely = get_close_matches(column, table.columns, 1)
    if column == "id":
        likely = containing("sku", "^reference", "id$")
    example = f'--map "{name}={likely[0] if likely else "COLUMN"}"'
    if name == "id" and "image" not in table.columns:
        photos = containing("image.?url", "image|photo|picture")
        example += f' --map "image={photos[0] if photos else "COLUMN"}"'
    found = ", ".join(f'"{column[:60]}"' for column in table.columns[:100]) or "none"
    cause = f" ({table.cut_short})" if table.cut_short else ""
    return IngestError(
        f'{table.name} has no column "{column}"{cause}. Columns found: {found}. '
        f"Say which to use, as in: {example}"
    )


def _image_base(images: str | Path | None) -> str:
    if images is None:
        return ""
    if is_url(str(images)):
        return str(images).rstrip("/") + "/"
    folder = os.path.abspath(os.path.expanduser(images))
    if not os.path.isdir(folder):
        raise IngestError(f"--images must be a folder or a URL, and {images} is neither.")
    return folder
