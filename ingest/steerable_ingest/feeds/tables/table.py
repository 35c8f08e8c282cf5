"""Named cells as a file holds them, before any platform's rules."""

import gzip
import io
import json
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from steerable_ingest.availability import Checks

Cells = dict[str, Any]
# Tells whether these column names are the header of a feed.
IsHeader = Callable[[list[str]], bool]
VECTOR_COLUMNS = ("vector", "embedding")
MAX_LINE = 4_000_000  # characters
READ_ERRORS = (OSError, EOFError, zlib.error, UnicodeError)
_SAMPLE_BYTES = 1 << 20


@dataclass(slots=True)
class Record:
    """One data row."""

    table: "Table"
    number: int  # as a spreadsheet or an editor shows it
    cells: Cells
    problem: str = ""  # why the cells cannot be trusted
    position: int = 0  # among the data rows of its part of the feed, to find its vector
    extra_photos: int = 0  # further photos that its own cells list
    base: str = ""  # in place of the table's
    checks: Checks | None = None  # as in Row


@dataclass(eq=False)
class Table:
    """One source of a feed. Each kind of file is a subclass."""

    name: str
    base: str  # the folder or URL that image names are relative to
    columns: list[str] = field(default_factory=list)
    size: int | None = None
    cut_short: str = ""  # once read to its end: why rows seem to be missing
    unused_photos: int = 0  # a shop's photos that no item shows, which no one row can tell

    kind = ""
    unit = "row"
    one_shot = False  # reading it uses it up

    def __iter__(self) -> Iterator[Record]:
        """Read from the start."""
        raise NotImplementedError

    def keep_rows(self) -> None:
        """Prepare to be read more than once."""


def open_bytes(path: Path) -> gzip.GzipFile | io.BufferedReader:
    with path.open("rb") as file:
        gzipped = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if gzipped else path.open("rb")


def open_text(path: Path) -> io.TextIOWrapper:
    """Open UTF-8 or UTF-16. Bad bytes become surrogates, so that they spoil only their own row."""
    file = open_bytes(path)
    encoding = json.detect_encoding(file.peek(4)[:4])
    return io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="")


def read_lines(path: Path, table: Table) -> Iterator[str]:
    """Yield lines for as long as the file is sound, and tell the table if it is not."""
    try:
        with open_text(path) as text:
            while line := text.readline(MAX_LINE):
                if len(line) == MAX_LINE:
                    table.cut_short = f"a line is over the limit of {MAX_LINE:,} characters"
                    return
                yield line
    except READ_ERRORS as error:
        table.cut_short = f"the file is damaged or incomplete ({error})"


def estimate_lines(path: Path) -> int | None:
    with path.open("rb") as file:
        sample = file.read(_SAMPLE_BYTES)
    if not sample or sample.startswith(b"\x1f\x8b"):
        return None
    return round(len(sample.splitlines()) * path.stat().st_size / len(sample))
