"""The last step of every format: a record becomes a Row, or a Rejection."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steerable_ingest.availability import CAUSES, failed
from steerable_ingest.errors import RowError
from steerable_ingest.feeds.cells import as_text, mended
from steerable_ingest.feeds.row import Rejection, Row
from steerable_ingest.feeds.table import VECTOR_COLUMNS, Cells, Place, Record
from steerable_ingest.values import as_flag

_ROUNDED = re.compile(r"[1-9][.,][0-9]+E\+[0-9]{2}")
_STOCK_WORDS = dict.fromkeys(
    ("instock", "preorder", "backorder", "limitedavailability", "availablefororder"), True
) | dict.fromkeys(("outofstock", "soldout", "discontinued"), False)


def build_row(record: Record, place: Place) -> Row:
    """Check a record's cells, which become the row's fields."""
    if record.problem:
        raise RowError(record.problem)
    cells = record.cells
    vector = image = None
    for name in VECTOR_COLUMNS:
        if name in cells and not isinstance(cells[name], str):  # text is an ordinary field
            value = cells.pop(name)
            vector = vector if value is None else value
    if isinstance(cells.get("image"), bytes):
        image = cells.pop("image")
    if bytes in map(type, cells.values()):
        name = next(name for name, value in cells.items() if isinstance(value, bytes))
        raise RowError(f'"{name}" holds bytes. If it is the photo, add --map "image={name}"')
    for name in ("id", "group"):
        if cells.get(name) is not None:
            cells[name] = _code(name, cells[name])
    if cells.get("id") is None:
        raise RowError("has no id")
    if cells.get("available") is not None:
        cells["available"] = _available(cells["available"])
    row = Row("", cells, place, image=image, extra_photos=record.extra_photos, checks=record.checks)
    if isinstance(photos := cells.get("image"), list):
        cells["image"] = photos[0]
        row.extra_photos += len(photos) - 1
    elif photos is not None:
        cells["image"] = as_text(photos)
    if vector is not None:
        row.vector = as_vector(vector)
    return row


def as_vector(values: Any) -> NDArray[np.float32]:
    try:
        with np.errstate(over="ignore"):
            vector = np.array(values, dtype=np.float32)
    except (TypeError, ValueError, OverflowError) as error:
        raise RowError("its vector is not a list of numbers") from error
    if not vector.size:
        raise RowError("has no vector")
    if vector.ndim != 1 or not np.isfinite(vector).all() or not vector.any():
        raise RowError("its vector must be a flat list of finite numbers, not all zero")
    return vector


def build_rejection(record: Record, place: Place, cause: str) -> Rejection:
    # The cells of a broken row may be cut off or under the wrong names: they are not passed on.
    cells: Cells = {} if record.problem else record.cells
    fields = {
        name: value
        for name, value in cells.items()
        if name not in ("id", *VECTOR_COLUMNS) and not isinstance(value, bytes)
    }
    if fields and (causes := failed(record.checks or {})):
        fields[CAUSES] = causes
    id = mended(as_text(record.cells.get("id")))
    return Rejection(place, mended(cause), id, fields, bool(record.problem or _ROUNDED.match(id)))


def _code(name: str, value: object) -> str:
    if isinstance(value, str) and not _ROUNDED.fullmatch(value):
        return value
    if isinstance(value, list | bool):
        raise RowError(f"{name} must be one text or number, not {value}")
    if isinstance(value, str) or (isinstance(value, float) and abs(value) >= 2**53):
        raise RowError(f'{name} "{value}" lost its digits in a spreadsheet. Format it as text')
    return as_text(value)


def _available(value: object) -> bool:
    flag = as_flag(value)
    if flag is None:
        flag = _STOCK_WORDS.get(re.sub(r"[ _-]", "", str(value).lower()))
    if flag is None:
        raise RowError(f'cannot tell from "{value}" whether it is available. Write yes or no')
    return flag
