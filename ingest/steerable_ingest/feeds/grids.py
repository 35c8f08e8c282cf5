"""CSV files and worksheets: a header somewhere near the top, and rows under it."""

import csv
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import count, islice, zip_longest
from typing import Any, NamedTuple

from steerable_ingest.errors import IngestError
from steerable_ingest.feeds.table import (
    NOT_UTF8,
    Record,
    Table,
    clean_value,
    estimate_lines,
    has_surrogates,
    open_bytes,
)
from steerable_ingest.values import field_name

HEADER_WITHIN = 30  # rows
MAX_CELL = 1_000_000  # characters
MAX_UNPACKED = 1 << 30  # bytes


class _Header(NamedTuple):
    merit: tuple[bool, int]  # whether it is a feed's, and how many names it has
    number: int
    names: list[str]  # "" for a column without a name


class _Grid(Table):
    def _find_header(self, rows: Iterable[Sequence[object]]) -> _Header:
        """Pass over titles and notes. With no known header, return the widest row, to be shown."""
        widest = _Header((False, 0), 0, [])
        with suppress(csv.Error):  # reported with its row, when the file is read
            for number, names in enumerate(map(_names, islice(rows, HEADER_WITHIN)), 1):
                width = sum(map(bool, names))
                wider = width > widest.merit[1]
                # A row no wider than one above it is data, even if one of its cells reads "ID".
                if self.is_header(names) and (wider or "image" in names):
                    return _Header((True, width), number, names)
                if wider:
                    widest = _Header((False, width), number, names)
        return widest

    def _use(self, header: _Header) -> None:
        counts = Counter(filter(None, header.names))
        if not counts:
            raise IngestError(f"{self.name} is empty. A feed starts with a row of column names.")
        [(name, times)] = counts.most_common(1)
        if times > 1 and header.merit[0]:
            raise IngestError(f'{self.name} has {times} columns named "{name}". Rename one.')
        self._header, self.columns = header, list(counts)

    def _record(self, number: int, values: list[Any]) -> Record | None:
        """Name a row's cells. An empty row, or the header once more, is no record."""
        names = self._header.names
        if number <= self._header.number or values.count(None) == len(values):
            return None
        record = Record(self, number, dict(zip_longest(names, values[: len(names)])))
        record.cells.pop("", None)
        if any(cell is not None for cell in values[len(names) :]):
            record.problem = (
                f"has {len(values)} cells under {len(names)} column names. "
                "Name every column, and put quotes around a cell that holds the separator"
            )
        elif field_name(values[0] or "") == names[0] and _names(values) == names:
            return None
        return record


class Delimited(_Grid):
    def __post_init__(self) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
        top = list(islice(self.lines(), HEADER_WITHIN))
        headers = {
            mark: self._find_header(csv.reader(top, delimiter=mark, skipinitialspace=True))
            for mark in ",;\t|"
        }
        self._separator = max(headers, key=lambda mark: headers[mark].merit)
        self._use(headers[self._separator])
        self.kind = "TSV" if self._separator == "\t" else "CSV"
        if lines := estimate_lines(self.path):
            self.size = max(0, lines - self._header.number)

    def __iter__(self) -> Iterator[Record]:
        lines: list[str] = []  # the lines of the current row

        def remembered() -> Iterator[str]:
            for line in self.lines():
                lines.append(line)
                yield line

        rows = csv.reader(
            remembered(), delimiter=self._separator, skipinitialspace=True, strict=True
        )
        adrift = False  # after a broken quote, the next lines may be the inside of a cell
        for number in count(1):
            lines.clear()
            problem = ""
            try:
                cells = next(rows)
            except StopIteration:
                return
            except csv.Error as error:
                cells, problem = self._salvage(lines, number, error)
            short = len(cells) < len(self._header.names)
            record = self._record(number, [cell.strip() or None for cell in cells])
            if record is None:
                continue
            if problem:
                record.problem = problem
            elif short and adrift:
                record.problem = "seems to be part of the broken row above it"
            elif short and not lines[-1].endswith(("\n", "\r")):
                record.problem = "the file ends in the middle of this row. Export it again"
                self.cut_short = f"it ends in the middle of row {number}"
            elif has_surrogates("".join(lines)):
                record.problem = NOT_UTF8
            adrift = bool(problem) or (adrift and short)
            yield record

    def _salvage(self, lines: list[str], number: int, error: csv.Error) -> tuple[list[str], str]:
        """Split a row that is not valid CSV as well as can be, and say what is wrong with it."""
        cells = lines[0].split(self._separator)
        if "field limit" in str(error):
            problem = f"has an unclosed quote, or a cell over the limit of {MAX_CELL:,} characters"
        elif len(lines) > 1 or "end of data" in str(error):
            problem = f"has an unclosed quote, which runs over {len(lines):,} line(s). Close it"
        elif self._separator == "\t":  # TSV needs no quotes, so a title may well start with one
            return cells, ""
        else:
            problem = 'has text after a closing quote. Write a quote inside a cell as ""'
        self.cut_short = self.cut_short or f"row {number} {problem.partition('. ')[0]}"
        return [cell.strip('"') or "?" for cell in cells], problem


class Workbook(_Grid):
    """The first visible sheet that has a feed's columns."""

    def __post_init__(self) -> None:
        with self._open() as book:
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            headers = {sheet.title: self._find_header(_rows(sheet)) for sheet in visible}
            known = [title for title, header in headers.items() if header.merit[0]]
            self._sheet = known[0] if known else max(headers, key=lambda t: headers[t].merit)
        self._use(headers[self._sheet])
        self.kind = f'xlsx, sheet "{self._sheet}" only' if known[1:] else "xlsx"

    def __iter__(self) -> Iterator[Record]:
        with self._open() as book:
            yield from filter(None, map(self._record, count(1), _rows(book[self._sheet])))

    @contextmanager
    def _open(self) -> Iterator[Any]:
        import openpyxl

        # Styles do not matter here. catch_warnings would undo other threads' filters.
        warnings.filterwarnings("ignore", "Workbook contains no", module=r"openpyxl\.styles")
        try:
            with open_bytes(self.path) as file:
                if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED:
                    raise ValueError(f"it unpacks to over {MAX_UNPACKED:,} bytes")
                with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                    yield book
        except Exception as error:  # openpyxl passes on whatever its parsers raise
            raise IngestError(
                f"{self.name} cannot be read as xlsx: {error}. Unzip it, or save it as CSV UTF-8."
            ) from error


def _names(row: Sequence[object]) -> list[str]:
    names = ["" if cell is None else field_name(cell) for cell in row]
    while names and not names[-1]:
        names.pop()
    return names


def _rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # some programs state too few rows
    for row in sheet.iter_rows():
        yield [_value(cell) for cell in row]


def _value(cell: Any) -> Any:
    # The format 000 shows 7 as the code 007.
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return None if cell.data_type == "e" else clean_value(cell.value)
