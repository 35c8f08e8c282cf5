"""What the worker reads, whatever the format of the file: a record becomes a Row or a Rejection."""

import os
import re
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import urljoin

import numpy as np
from numpy.typing import NDArray

from steerable_ingest.availability import Checks, with_availability
from steerable_ingest.download import is_url
from steerable_ingest.errors import RowError
from steerable_ingest.feeds.table import SURROGATE, VECTOR_COLUMNS, Cells, Record, as_text
from steerable_ingest.item import Item, Value
from steerable_ingest.job import Place, Rejection
from steerable_ingest.values import as_flag
from steerable_ingest.vectors import as_vector

_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*://|data:")
_ROUNDED = re.compile(r"[1-9][.,][0-9]+E\+[0-9]{2}")
_STOCK_WORDS = dict.fromkeys(
    ("instock", "preorder", "backorder", "limitedavailability", "availablefororder"), True
) | dict.fromkeys(("outofstock", "soldout", "discontinued"), False)


@dataclass(slots=True)
class Row:
    """One item as a feed states it."""

    id: str
    fields: dict[str, Value | None]  # None clears a field; an absent name keeps it
    place: str  # for messages: 'products.csv, row 214'
    location: str = ""  # the absolute path or URL that `image` names
    image: bytes | None = None  # an image file's content, in place of a location
    vector: NDArray[np.float32] | None = None  # a supplied embedding, in place of an image
    checks: Checks | None = None  # what a shop's `available` was derived from
    stands_alone: bool = False  # whether its shop's export shows it as a product without variants

    @property
    def has_image(self) -> bool:
        return bool(self.location) or self.image is not None

    def with_availability(self, stored: Item | None) -> Self:
        fields = with_availability(self.fields, self.checks, stored.fields if stored else {})
        return self if fields is self.fields else replace(self, fields=fields)

    def rejection(self, cause: str) -> Rejection:
        """Name the image by its full location, so that the row can be fed back from any folder."""
        fields = self.fields | {"image": self.location} if self.location else self.fields
        return Rejection(self.place, cause, self.id, fields)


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
    if isinstance(photos := cells.get("image"), list):
        cells["image"] = photos[0]
        record.extra_photos += len(photos) - 1
    elif photos is not None:
        cells["image"] = as_text(photos)
    vector = vector if record.vector is None else record.vector
    vector = None if vector is None else as_vector(vector)
    return Row(cells["id"], cells, place, "", image, vector, record.checks, record.stands_alone)


def build_rejection(record: Record, place: Place, cause: str) -> Rejection:
    # The cells of a broken row may be cut off or under the wrong names: they are not passed on.
    cells: Cells = {} if record.problem else record.cells
    fields = {
        name: value
        for name, value in cells.items()
        if name not in ("id", *VECTOR_COLUMNS) and not isinstance(value, bytes)
    }
    if fields and record.checks and not all(record.checks.values()):
        fields = with_availability(fields, record.checks, {})
    id, cause = (SURROGATE.sub("\ufffd", as_text(text)) for text in (record.cells.get("id"), cause))
    return Rejection(place, cause, id, fields, bool(record.problem or _ROUNDED.match(id)))


def locate(image: str, base: str) -> str:
    """Return an absolute path or URL."""
    if is_url(image):
        return image
    if _SCHEME.match(image):
        raise RowError(f'image "{image[:60]}" is neither a file name nor an http(s) URL')
    if is_url(base):
        try:
            location = urljoin(base, image.replace("\\", "/"))
        except ValueError:
            location = ""
        if not is_url(location):
            raise RowError(f'image "{image[:60]}" is not a valid address')
        return location
    if image.startswith("//"):
        return f"https:{image}"
    return os.path.normpath(os.path.join(base, image.replace("\\", "/")))  # as typed on Windows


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
