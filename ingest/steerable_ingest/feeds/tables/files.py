"""Opening a feed's file, gzipped or not."""

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from pathlib import Path

from steerable_ingest.feeds.table import Table

MAX_LINE = 4_000_000  # characters
READ_ERRORS = (OSError, EOFError, zlib.error, UnicodeError)
_SAMPLE_BYTES = 1 << 20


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
