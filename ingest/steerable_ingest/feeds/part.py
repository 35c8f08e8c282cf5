"""Tables of one format, read together: a variant's parent may be in another file."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cached_property

from steerable_ingest.errors import IngestError
from steerable_ingest.feeds.formats.plain import Format
from steerable_ingest.feeds.tables.table import Record, Table

# A mapped column is renamed, unless it has a job of its own.
_STANDARD = {"id", "image", "group", "available", "title", "price", "link", "category", "color"}


class Part:
    def __init__(self, layout: Format, tables: list[Table], mapping: dict[str, str]) -> None:
        self.format, self.tables = layout, tables
        self._mapping = layout.resolve(mapping)
        if layout.has_parents:
            self._allow_rereading()
        for table in tables:
            if not layout.has_ids(table.columns, mapping):
                raise _no_column(table, "id", mapping.get("id", "id"))
        columns = {layout.renames.get(name, name) for table in tables for name in table.columns}
        for name, column in self._mapping.items():
            # A shop's options, and keys of JSON, are not among the columns.
            if column not in columns:
                self._allow_rereading()
                if not any(column in record.cells for record in layout.items(self._records)):
                    raise _no_column(tables[0], name, column)

    @cached_property
    def record_count(self) -> int:
        self._allow_rereading()
        return sum(1 for table in self.tables for _ in table)

    def read(self) -> Iterator[Record]:
        """Yield the items, with their cells under their final names."""
        mapping, unused = self._mapping, self.format.unused
        renamed = set(mapping.values()) - _STANDARD
        for record in self.format.items(self._records):
            cells = record.cells
            mapped = {name: cells[column] for name, column in mapping.items() if column in cells}
            if mapping or unused:
                record.cells = {
                    name: value
                    for name, value in cells.items()
                    if name not in renamed and name not in mapping and not (unused and unused(name))
                } | mapped
            yield record

    def reread(self) -> Iterator[Record]:
        """Start another pass, unless it would use up the rows of the first."""
        return iter(()) if self.tables[0].one_shot else self.read()

    def _records(self) -> Iterator[Record]:
        renames, position = self.format.renames, 0
        for table in self.tables:
            for record in table:
                if renames:
                    record.cells = {renames.get(k, k): cell for k, cell in record.cells.items()}
                record.position = position
                position += 1
                yield record

    def _allow_rereading(self) -> None:
        for table in self.tables:
            table.keep_rows()


def _containing(columns: list[str], *patterns: str) -> list[str]:
    return [column for pattern in patterns for column in columns if re.search(pattern, column)]


def _no_column(table: Table, name: str, column: str) -> IngestError:
    likely = get_close_matches(column, table.columns, 1)
    if column == "id":
        likely = _containing(table.columns, "sku", "^reference", "id$")
    example = f'--map "{name}={likely[0] if likely else "COLUMN"}"'
    if name == "id" and "image" not in table.columns:
        photos = _containing(table.columns, "image.?url", "image|photo|picture")
        example += f' --map "image={photos[0] if photos else "COLUMN"}"'
    found = ", ".join(f'"{column[:60]}"' for column in table.columns[:100]) or "none"
    cause = f" ({table.cut_short})" if table.cut_short else ""
    return IngestError(
        f'{table.name} has no column "{column}"{cause}. Columns found: {found}. '
        f"Say which to use, as in: {example}"
    )
