"""What the worker reads, whatever the format of the file."""

import re
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steerable_ingest.availability import Checks, with_availability
from steerable_ingest.item import Item, Value

_PARTICULARS = re.compile(r'"[^"]*"|(?<=row )\d+|(?<=row, )\d+')


class Place(str):
    """'products.csv, row 214', which also tells the rejects file where that feed's images are."""

    base = ""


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
