"""What CSV files and worksheets share: a header somewhere near the top, and rows under it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from steerable_ingest.errors import IngestError
from steerable_ingest.feeds.tables.table import IsHeader, Record, Table
from steerable_ingest.values import field_name

HEADER_WITHIN = 30  # rows


@dataclass(frozen=True)
class Header:
    number: int
    names: list[str]  # "" for a column without a name
    known: bool

    @property
    def merit(self) -> tuple[bool, int]:
        return self.known, sum(map(bool, self.names))

    def columns(self, table_name: str) -> list[str]:
        counts = Counter(filter(None, self.names))
        if not counts:
            raise IngestError(f"{table_name} is empty. A feed starts with a row of column names.")
        for name, count in counts.items():
            if count > 1 and self.known:
                raise IngestError(f'{table_name} has {count} columns named "{name}". Rename one.')
        return list(counts)

    def record(self, table: Table, number: int, values: list[Any]) -> Record | None:
        """Name a row's cells. An empty row, or the header once more, is no record."""
        names = self.names
        if values.count(None) == len(values):
            return None
        record = Record(table, number, dict(zip_longest(names, values[: len(names)])))
        record.cells.pop("", None)
        if len(values) > len(names) and any(cell is not None for cell in values[len(names) :]):
            record.problem = (
                f"has {len(values)} cells under {len(names)} column names. "
                "Name every column, and put quotes around a cell that holds the separator"
            )
        elif field_name(values[0] or "") == names[0] and _names(values) == names:
            return None
        return record


def find_header(rows: Iterable[Sequence[object]], is_header: IsHeader) -> Header:
    """Pass over titles and notes. With no known header, return the widest row, to be shown."""
    widest = Header(0, [], known=False)
    for number, row in enumerate(rows, 1):
        names = _names(row)
        header = Header(number, names, known=False)
        wider = header.merit > widest.merit
        # A row no wider than one above it is data, even if one of its cells reads "ID".
        if is_header(names) and (wider or "image" in names):
            return Header(number, names, known=True)
        if wider:
            widest = header
    return widest


def _names(row: Sequence[object]) -> list[str]:
    names = ["" if cell is None else field_name(cell) for cell in row]
    while names and not names[-1]:
        names.pop()
    return names
