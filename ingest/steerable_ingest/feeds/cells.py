"""Make cells that are safe as JSON from any source's values, and name a product's options."""

import io
import math
import os
import re
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from functools import lru_cache
from typing import Any

from steerable_ingest.errors import RowError
from steerable_ingest.feeds.tables.table import VECTOR_COLUMNS, Cells
from steerable_ingest.values import field_name

MAX_DEPTH = 16
NOT_UTF8 = 'is not UTF-8 text. Save the file as UTF-8 ("CSV UTF-8" in a spreadsheet)'
_SURROGATE = re.compile("[\ud800-\udfff]")
_LANGUAGE = r"( (de|en|es|fr|it|nl))?"
_USUAL_NAMES = {
    "color": rf"(colou?rs?|farbe|couleur|colore|cor|kleur|färg|farve|farge|kolor){_LANGUAGE}",
    "size": rf"(sizes?|grö(ß|ss)e|taille|talla|taglia|tamanho|maat|storlek|rozmiar){_LANGUAGE}",
}
_TAKEN = {"id", "image", "group", "available", "title", "price", "link", "sku", *VECTOR_COLUMNS}


@lru_cache(maxsize=1024)
def option_field(option: str) -> str:
    """Give `color` for "Colour", and keep an option named "Title" out of the item's title."""
    name = field_name(option).removeprefix("pa_").rstrip(":")  # pa_ is WooCommerce's prefix
    for usual, spellings in _USUAL_NAMES.items():
        if re.fullmatch(spellings, name):
            return usual
    return f"option {name}" if name in _TAKEN else name


def has_surrogates(text: str) -> bool:
    return not text.isascii() and _SURROGATE.search(text) is not None


def mended(text: str) -> str:
    return _SURROGATE.sub("\ufffd", text)


def as_text(value: object) -> str:
    """Spell a cell, with 7.0 as "7": a spreadsheet does not tell them apart."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)


def fill_cells(cells: Cells, row: Mapping[Any, Any], prefix: str = "", depth: int = 1) -> None:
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
            fill_cells(cells, value, f"{name}.", depth + 1)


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
