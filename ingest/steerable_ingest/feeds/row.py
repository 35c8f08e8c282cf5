"""What the worker reads, whatever the format of the file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from steerable_ingest.item import Value

_PARTICULARS = re.compile(r'"[^"]*"|(?<=row )\d+|(?<=row, )\d+')


@dataclass(slots=True)
class Row:
    """One item as a feed states it."""

    id: str
    fields: dict[str, Value | None]  # None clears a field; an absent name keeps it
    place: str  # for messages: 'products.csv, row 214'
    location: str = ""  # the absolute path or URL that `image` names
    image: bytes | None = None  # an image file's content, in place of a location
    vector: NDArray[np.float32] | None = None  # a supplied embedding, in place of an image
    extra_photos: int = 0  # further photos that the feed lists for it
    # What a shop's `available` was derived from, such as {"status": True, "stock": False}.
    checks: dict[str, bool] | None = None


@dataclass(slots=True)
class Rejection:
    """A row that did not go in, or not whole."""

    place: str
    cause: str
    id: str = ""
    fields: dict[str, Value | None] = field(default_factory=dict)
    garbled: bool = False  # so that `id` may not be the item that the row was meant for

    @property
    def general_cause(self) -> str:
        """The cause without the row's own values, so that rows which failed alike share it."""
        return _PARTICULARS.sub("...", self.cause)

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


class Feed(Protocol):
    format: str  # for people: "Shopify export"
    size: int | None  # about how many rows, where that is cheap to know
    cut_short: str  # once read to its end: why rows seem to be missing, or ""

    def __iter__(self) -> Iterator[Row | Rejection]: ...
