"""Named cells as a source holds them, before any platform's rules."""

import gzip
import io
import json
import math
import os
import re
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from steerable_ingest.availability import Checks
from steerable_ingest.errors import RowError
from steerable_ingest.values import field_name

Cells = dict[str, Any]
VECTOR_COLUMNS = ("vector", "embedding")
COLUMNS_WITHIN = 100  # rows, where each names its own cells
MAX_LINE = 4_000_000  # characters
READ_ERRORS = (OSError, EOFError, zlib.error, UnicodeError)
MAX_DEPTH = 16
NOT_UTF8 = 'is not UTF-8 text. Save the file as UTF-8 ("CSV UTF-8" in a spreadsheet)'
SURROGATE = re.compile("[\ud800-\udfff]")
_LANGUAGE = r"( (de|en|es|fr|it|nl))?"
_USUAL_NAMES = {
    "color": rf"(colou?rs?|farbe|couleur|colore|cor|kleur|färg|farve|farge|kolor){_LANGUAGE}",
    "size": rf"(sizes?|grö(ß|ss)e|taille|talla|taglia|tamanho|maat|storlek|rozmiar){_LANGUAGE}",
}
_TAKEN = {"id", "image", "group", "available", "title", "price", "link", "sku", *VECTOR_COLUMNS}


@dataclass(slots=True)
class Record:
    """One data row."""

    table: "Table"
    number: int  # as a spreadsheet or an editor shows it
    cells: Cells
    problem: str = ""  # why the cells cannot be trusted
    vector: Any = None  # its row of the separate vectors
    extra_photos: int = 0  # further photos that its own cells list
    base: str = ""  # in place of the table's
    checks: Checks | None = None  # as in Row
    stands_alone: bool = False  # as in Row


@dataclass(eq=False)
class Table:
    """One source of a feed. Each kind of source is a subclass."""

    name: str
    path: Path
    base: str = ""  # the folder or URL that image names are relative to
    is_header: Callable[[list[str]], bool] = bool  # whether these names are a feed's columns
    columns: list[str] = field(default_factory=list)
    size: int | None = None
    vectors: Any = None  # one for each record, if they are given separately
    cut_short: str = ""  # once read to its end: why rows seem to be missing
    unused_photos: int = 0  # a shop's photos that no item shows, which no one row can tell

    kind = ""
    unit = "row"
    one_shot = False  # reading it uses it up

    def __post_init__(self) -> None:
        """Find the columns."""
        self.columns = list({n: None for row in islice(self, COLUMNS_WITHIN) for n in row.cells})

    def __iter__(self) -> Iterator[Record]:
        """Read from the start."""
        raise NotImplementedError

    def keep_rows(self) -> None:
        """Prepare to be read more than once."""

    def lines(self) -> Iterator[str]:
        """Yield lines for as long as the file is sound."""
        try:
            with open_text(self.path) as text:
                while line := text.readline(MAX_LINE):
                    if len(line) == MAX_LINE:
                        self.cut_short = f"a line is over the limit of {MAX_LINE:,} characters"
                        return
                    yield line
        except READ_ERRORS as error:
            self.cut_short = f"the file is damaged or incomplete ({error})"

    def record_of(self, number: int, row: object) -> Record:
        """Read a row that names its own cells."""
        record = Record(self, number, {})
        try:
            if not isinstance(row, Mapping):
                raise RowError(f'is a {type(row).__name__}, not an object such as {{"id": "A1"}}')
            _fill_cells(record.cells, row)
        except RowError as error:
            record.problem = str(error)
        return record


def open_bytes(path: Path) -> gzip.GzipFile | io.BufferedReader:
    with path.open("rb") as file:
        gzipped = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if gzipped else path.open("rb")


def open_text(path: Path) -> io.TextIOWrapper:
    """Open UTF-8 or UTF-16. Bad bytes become surrogates, so that they spoil only their own row."""
    file = open_bytes(path)
    encoding = json.detect_encoding(file.peek(4)[:4])
    return io.TextIOWrapper(file, encoding, errors="surrogateescape", newline="")


def estimate_lines(path: Path) -> int | None:
    with path.open("rb") as file:
        sample = file.read(2**20)
    if not sample or sample.startswith(b"\x1f\x8b"):
        return None
    return round(len(sample.splitlines()) * path.stat().st_size / len(sample))


@lru_cache(maxsize=1024)
def option_field(option: str) -> str:
    """Give `color` for "Colour", and keep an option named "Title" out of the item's title."""
    name = field_name(option).removeprefix("pa_").rstrip(":")  # pa_ is WooCommerce's prefix
    for usual, spellings in _USUAL_NAMES.items():
        if re.fullmatch(spellings, name):
            return usual
    return f"option {name}" if name in _TAKEN else name


def has_surrogates(text: str) -> bool:
    return not text.isascii() and SURROGATE.search(text) is not None


def as_text(value: object) -> str:
    """Spell a cell, with 7.0 as "7": a spreadsheet does not tell them apart."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def _fill_cells(cells: Cells, row: Mapping[Any, Any], prefix: str = "", depth: int = 1) -> None:
    """Add a row's values, with {"a": {"b": 1}} as "a.b". The id is first, to outlast an error."""
    if depth > MAX_DEPTH:
        raise RowError(f"is nested over {MAX_DEPTH} deep")
    named = [(prefix + field_name(key), value) for key, value in row.items()]
    for name, value in sorted(named, key=lambda pair: pair[0] != "id"):
        if has_surrogates(name):
            raise RowError(NOT_UTF8)
        if name in cells:
            raise RowError(f'names "{name}" twice')
        if name in VECTOR_COLUMNS and hasattr(value, "__len__") and not isinstance(value, str):
            cells[name] = value
        elif not isinstance(value, Mapping):
            cells[name] = clean_value(value, depth)
        elif value.keys() == {"bytes", "path"}:  # an image in a Hugging Face data set
            cells[name] = value["bytes"] or clean_value(value["path"], depth)
        else:
            _fill_cells(cells, value, f"{name}.", depth + 1)


def clean_value(value: Any, depth: int = 1) -> Any:
    """Return a field's value, None for an empty one, or an image's bytes."""
    if isinstance(value, str):
        if has_surrogates(value):
            raise RowError(NOT_UTF8)
        return value.strip() or None
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return value if abs(value) < 2**63 else str(value)
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Decimal):
        return clean_value(int(value) if value.as_tuple().exponent == 0 else float(value))
    if isinstance(value, bytes | bytearray | memoryview):
        return bytes(value)
    if type(value).__name__ in ("NAType", "NaTType"):  # what pandas has for an empty cell
        return None
    if isinstance(value, date | time):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, list | tuple | set | frozenset):
        if depth > MAX_DEPTH:
            raise RowError(f"is nested over {MAX_DEPTH} deep")
        parts = sorted(value, key=str) if isinstance(value, set | frozenset) else value
        return [text for part in parts if (text := as_text(clean_value(part, depth + 1)))] or None
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays
        return clean_value(value.tolist(), depth + 1)
    if hasattr(value, "getexif"):
        return _image_bytes(value)
    return clean_value(os.fspath(value) if isinstance(value, os.PathLike) else str(value))


def _image_bytes(image: Any) -> bytes:
    """Encode a PIL image without loss, with its orientation and color profile."""
    file = io.BytesIO()
    try:
        kind = "TIFF" if image.mode in ("CMYK", "F", "I", "LAB") else "PNG"
        image.save(file, kind, compress_level=1, exif=image.getexif())
    except (OSError, ValueError) as error:
        raise RowError(f"its image cannot be read ({error})") from error
    return file.getvalue()
