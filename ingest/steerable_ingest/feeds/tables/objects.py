"""Sources whose rows name their own cells: JSON Lines and Python mappings."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from itertools import chain, islice
from pathlib import Path

from steerable_ingest.errors import RowError
from steerable_ingest.feeds.cells import fill_cells
from steerable_ingest.feeds.tables.table import IsHeader, Record, Table, estimate_lines, read_lines

COLUMNS_WITHIN = 100  # rows


def object_record(table: Table, number: int, row: object) -> Record:
    record = Record(table, number, {})
    try:
        if not isinstance(row, Mapping):
            raise RowError(f'is a {type(row).__name__}, not an object such as {{"id": "A1"}}')
        fill_cells(record.cells, row)
    except RowError as error:
        record.problem = str(error)
    return record


def first_columns(records: Iterable[Record]) -> list[str]:
    return list({name: None for row in islice(records, COLUMNS_WITHIN) for name in row.cells})


class JsonLines(Table):
    kind = "JSON Lines"
    unit = "line"

    def __init__(self, name: str, base: str, path: Path) -> None:
        super().__init__(name, base, size=estimate_lines(path))
        self._path = path
        self.columns = first_columns(self)

    def __iter__(self) -> Iterator[Record]:
        for number, line in enumerate(read_lines(self._path, self), 1):
            if line.isspace():
                continue
            try:
                row = json.loads(line.lstrip("\ufeff"))
            except (ValueError, RecursionError) as error:
                # Its id is unknown, so its item would seem to have left the feed.
                self.cut_short = f"line {number} is not whole JSON"
                cause = getattr(error, "msg", "too deep or too long")
                yield Record(self, number, {}, f"is not valid JSON ({cause})")
            else:
                yield object_record(self, number, row)


class Mappings(Table):
    kind = "Python"

    def __init__(self, rows: Iterable[object], is_header: IsHeader) -> None:
        super().__init__("items", os.getcwd(), size=len(rows) if isinstance(rows, Sized) else None)
        seen, rest = [], iter(rows)
        for row in islice(rest, COLUMNS_WITHIN):
            seen.append(_copy(row))
            self.columns = list(dict.fromkeys([*self.columns, *object_record(self, 0, row).cells]))
            if is_header(self.columns):  # further rows may be slow to come
                break
        self.one_shot = rest is rows
        self._rows = chain(seen, rest) if self.one_shot else rows

    def __iter__(self) -> Iterator[Record]:
        return (object_record(self, number, row) for number, row in enumerate(self._rows, 1))

    def keep_rows(self) -> None:
        """Hold a generator's rows in memory, for a job that takes two passes."""
        if self.one_shot:
            self._rows, self.one_shot = list(map(_copy, self._rows)), False


def _copy(row: object) -> object:
    """A generator may fill the same dict again."""
    return dict(row) if isinstance(row, Mapping) else row
