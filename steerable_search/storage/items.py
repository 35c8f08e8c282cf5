"""The truth of a catalog: its items, and the photos that they share."""

import base64
from collections.abc import Collection as Many
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from steerable_ingest.item import Item, Photo
from steerable_search.errors import damaged
from steerable_search.storage.codec import point_id, reader, to_text
from steerable_search.storage.listings import listing_key
from steerable_search.storage.paging import pages
from steerable_search.storage.qdrant.interface import Collection, IndexSpec, Json, Point, any_of

TapRows = dict[str, NDArray[np.float16]]  # by tap, a row for each photo

ITEM_INDEXES = {
    "photo": IndexSpec("keyword"),
    "listing": IndexSpec("keyword"),
    "changed": IndexSpec("float"),
}
_read_fields = reader(dict[str, Any])


class ItemRecords:
    def __init__(self, collection: Collection) -> None:
        self.collection = collection

    def get(self, ids: Many[str]) -> dict[str, Item]:
        return {id: item for id, (item, _) in self.get_dated(ids).items()}

    def get_dated(self, ids: Many[str]) -> dict[str, tuple[Item, float]]:
        """Also return when each item's photo or labels last changed."""
        points = self.collection.retrieve([point_id("item", id) for id in ids])
        return {p.payload["id"]: (_item(p), p.payload["changed"]) for p in points}

    def scan(self, limit: int | None = None, filter: Json | None = None) -> Iterator[Item]:
        return map(_item, self.collection.scroll(filter, limit=limit))

    def scan_keys(self, *keys: str) -> Iterator[Json]:
        return (point.payload for point in self.collection.scroll(payload=list(keys)))

    def having(self, key: str, values: Many[str]) -> list[Item]:
        """Return the items of some photos, or of some listings."""
        filters = ({"must": [any_of(key, page)]} for page in pages(values))
        return [_item(point) for each in filters for point in self.collection.scroll(each)]

    def count(self, changed_after: float | None = None) -> int:
        since = {"must": [{"key": "changed", "range": {"gt": changed_after}}]}
        return self.collection.count(None if changed_after is None else since)

    def put(self, dated: Iterable[tuple[Item, float]]) -> None:
        self.collection.upsert([_point(item, changed) for item, changed in dated])

    def delete(self, ids: Iterable[str]) -> None:
        self.collection.delete([point_id("item", id) for id in ids])


class PhotoRecords:
    """Taps are one float16 string in the payload, which reads far faster than vectors do."""

    def __init__(self, collection: Collection, sizes: Mapping[str, int]) -> None:
        self.collection, self._sizes = collection, sizes

    def known(self, keys: Many[str]) -> set[str]:
        by_id = {point_id("photo", key): key for key in keys}
        return {by_id[point.id] for point in self.collection.retrieve(list(by_id), payload=False)}

    def taps(self, keys: Many[str]) -> tuple[list[str], TapRows]:
        """Return the keys that exist, in their order, and their taps."""
        ids = {point_id("photo", key): row for row, key in enumerate(keys)}
        points = self.collection.retrieve(list(ids), ["key", "taps"])
        return self._stacked(sorted(points, key=lambda point: ids[point.id]))

    def scan_taps(self) -> Iterator[tuple[list[str], TapRows]]:
        return map(self._stacked, pages(self.collection.scroll(payload=["key", "taps"])))

    def thumbnails(self, keys: Many[str]) -> dict[str, bytes]:
        ids = [point_id("photo", key) for key in keys]
        payloads = (point.payload for point in self.collection.retrieve(ids, ["key", "thumbnail"]))
        return {p["key"]: base64.b64decode(p["thumbnail"]) for p in payloads if p["thumbnail"]}

    def put(self, photos: Sequence[Photo]) -> None:
        self.collection.upsert([self._point(photo) for photo in photos])

    def copy(self, keys: Iterable[str], other: "PhotoRecords") -> None:
        other.collection.upsert(self.collection.retrieve([point_id("photo", key) for key in keys]))

    def delete(self, keys: Iterable[str]) -> None:
        self.collection.delete([point_id("photo", key) for key in keys])

    def _point(self, photo: Photo) -> Point:
        taps = np.concatenate([photo.taps[name] for name in self._sizes], dtype="<f2")
        payload = {
            "key": photo.key,
            "taps": base64.b64encode(taps.data).decode(),
            "thumbnail": base64.b64encode(photo.thumbnail).decode(),
        }
        return Point(point_id("photo", photo.key), payload)

    def _stacked(self, points: Sequence[Point]) -> tuple[list[str], TapRows]:
        ends = np.cumsum(list(self._sizes.values()))
        texts = [point.payload["taps"] for point in points]
        try:
            blob = b"".join(msgspec.convert(texts, list[bytes]))
            rows = np.frombuffer(blob, "<f2").reshape(len(points), ends[-1])
        except (msgspec.ValidationError, ValueError) as error:
            raise damaged("The store", "a photo's taps are garbled") from error
        taps = dict(zip(self._sizes, np.split(rows, ends[:-1], axis=1), strict=True))
        return [point.payload["key"] for point in points], taps


def _point(item: Item, changed: float) -> Point:
    payload = {
        "id": item.id,
        "fields": to_text(item.fields),  # as text, which keeps their order and their numbers exact
        "photo": item.photo,
        "listing": listing_key(item),
        "source": item.source,
        "location": item.location,
        "stamp": item.stamp,
        "changed": changed,
    }
    return Point(point_id("item", item.id), payload)


def _item(point: Point) -> Item:
    p: dict[str, Any] = point.payload
    fields = _read_fields(p["fields"])
    return Item(p["id"], fields, p["photo"], p["source"], p["location"], p["stamp"])
