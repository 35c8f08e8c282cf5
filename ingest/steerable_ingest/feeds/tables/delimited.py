"""CSV and TSV."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import count, islice
from pathlib import Path

from steerable_ingest.feeds.cells import NOT_UTF8, has_surrogates
from steerable_ingest.feeds.tables.grid import HEADER_WITHIN, find_header
from steerable_ingest.feeds.tables.table import IsHeader, Record, Table, estimate_lines, read_lines

MAX_CELL = 1_000_000  # characters


class Delimited(Table):
    def __init__(self, name: str, base: str, path: Path, is_header: IsHeader) -> None:
        super().__init__(name, base)
        csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
        self._path = path
        top = list(islice(read_lines(path, self), HEADER_WITHIN))
        headers = {mark: find_header(_top_rows(top, mark), is_header) for mark in ",;\t|"}
        self._separator = max(headers, key=lambda mark: headers[mark].merit)
        self._header = headers[self._separator]
        self.kind = "TSV" if self._separator == "\t" else "CSV"
        self.columns = self._header.columns(name)
        if lines := estimate_lines(path):
            self.size = max(0, lines - self._header.number)

    def __iter__(self) -> Iterator[Record]:
        header, lines = self._header, list[str]()  # the lines of the current row

        def remembered() -> Iterator[str]:
            for line in read_lines(self._path, self):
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
            if number <= header.number:
                continue
            short = len(cells) < len(header.names)
            record = header.record(self, number, [cell.strip() or None for cell in cells])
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


def _top_rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    with suppress(csv.Error):  # reported with its row, when the file is read
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)
