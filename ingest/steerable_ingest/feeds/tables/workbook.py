"""Excel's xlsx."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from steerable_ingest.errors import IngestError
from steerable_ingest.feeds.cells import clean_value
from steerable_ingest.feeds.tables.grid import HEADER_WITHIN, find_header
from steerable_ingest.feeds.tables.table import IsHeader, Record, Table, open_bytes

MAX_UNPACKED = 1 << 30  # bytes


class Workbook(Table):
    """The first visible sheet that has a feed's columns."""

    kind = "xlsx"

    def __init__(self, name: str, base: str, path: Path, is_header: IsHeader) -> None:
        super().__init__(name, base)
        self._path = path
        with self._open() as book:
            headers = {
                sheet.title: find_header(islice(_rows(sheet), HEADER_WITHIN), is_header)
                for sheet in book.worksheets
                if sheet.sheet_state == "visible"
            }
            known = [title for title, header in headers.items() if header.known]
            self._sheet = known[0] if known else max(headers, key=lambda t: headers[t].merit)
        self._header = headers[self._sheet]
        self.columns = self._header.columns(name)
        if len(known) > 1:
            self.kind = f'xlsx, sheet "{self._sheet}" only'

    def __iter__(self) -> Iterator[Record]:
        with self._open() as book:
            for number, values in enumerate(_rows(book[self._sheet]), 1):
                if number > self._header.number and (
                    record := self._header.record(self, number, values)
                ):
                    yield record

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            with open_bytes(self._path) as file:
                if sum(part.file_size for part in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED:
                    raise ValueError(f"it unpacks to over {MAX_UNPACKED:,} bytes")
                with warnings.catch_warnings(action="ignore"):  # about styles, which do not matter
                    book = openpyxl.load_workbook(file, read_only=True, data_only=True)
                with closing(book):
                    yield book
        except Exception as error:  # openpyxl passes on whatever its parsers raise
            raise IngestError(
                f"{self.name} cannot be read as xlsx: {error}. Unzip it, or save it as CSV UTF-8."
            ) from error


def _rows(sheet: Any) -> Iterator[list[Any]]:
    sheet.reset_dimensions()  # some programs state too few rows
    for row in sheet.iter_rows():
        yield [_value(cell) for cell in row]


def _value(cell: Any) -> Any:
    # The format 000 shows 7 as the code 007.
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return None if cell.data_type == "e" else clean_value(cell.value)
