"""What a catalog holds: items, and the photos that they share."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Value = str | int | float | bool | list[str]
Fields = dict[str, Value]
# Pooled layers of the encoder, by name. Every photo has at least the raw embedding.
Taps = dict[str, NDArray[np.float32]]
RAW = "raw"


@dataclass(frozen=True, slots=True)
class Item:
    """One sellable variant."""

    id: str
    # As the feed gave them, without the id and without empty cells.
    # `group` and `image` are text and `available` is a bool.
    fields: Fields
    photo: str  # the key of its Photo
    source: str = ""
    location: str = ""  # the absolute path or URL that the photo was read from
    stamp: str = ""  # tells, without reading the image there again, that it has not changed

    @property
    def group(self) -> str:
        return str(self.fields.get("group", ""))


@dataclass(frozen=True, slots=True)
class Edit:
    """An item to store, and the stored one that it was derived from."""

    item: Item
    base: Item | None = None

    def onto(self, current: Item | None) -> Item | None:
        """Return the item to store, keeping what another writer has changed since `base`."""
        item, base = self.item, self.base
        if current == base:
            return item
        if current is None:
            return None
        if base is None:
            base = replace(current, fields={}, photo="", source="")
        kept = {n: v for n, v in current.fields.items() if n in item.fields or n not in base.fields}
        changed = {n: v for n, v in item.fields.items() if base.fields.get(n) != v}
        newer_photo = current if item.photo == base.photo else item
        source = current.source if item.source == base.source else item.source
        return replace(newer_photo, fields=kept | changed, source=source)


@dataclass(frozen=True, slots=True)
class Photo:
    """One distinct image, embedded once however many items show it."""

    key: str  # a hash of the image file's bytes, or of the supplied vector
    taps: Taps
    thumbnail: bytes = b""  # a JPEG; empty for a supplied vector
