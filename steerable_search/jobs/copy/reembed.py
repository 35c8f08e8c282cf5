"""Fill a catalog with another's items, embedded anew."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from PIL.Image import Image

from steerable_ingest.download import FETCH_THREADS, Downloader
from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_ingest.errors import RowError
from steerable_ingest.images import decode
from steerable_ingest.item import Edit, Item, Photo
from steerable_ingest.originals import photo_key, read_original
from steerable_search.model.summaries import CopyResult
from steerable_search.storage import changes
from steerable_search.storage.paging import pages
from steerable_search.storage.records import Records

LOCATIONS_TRIED = 3  # of one photo

Decoded = tuple[str, Image, bytes]  # a photo's new key, its image and its thumbnail


def thumbnail_key(key: str) -> str:
    """Name a photo that was embedded from its thumbnail, so that the original can replace it."""
    return photo_key(f"thumbnail of {key}".encode())


class Reembedder:
    def __init__(
        self, source: Records, target: Records, encoder: ImageEncoder, downloader: Downloader
    ) -> None:
        self._source, self._target = source, target
        self._encoder, self._downloader = encoder, downloader

    def run(self, result: CopyResult) -> Iterator[int]:
        """Yield the number of items done so far."""
        source, target, done = self._source, self._target, 0
        for ids in pages(payload["id"] for payload in source.items.scan_keys("id")):
            with source.writing:  # or a photo could be swept between the two reads
                items = source.items.get(ids).values()
                keys = {item.photo for item in items}
                new = keys - target.photos.known(keys) - self._from_thumbnails(keys)
                thumbnails = source.photos.thumbnails(new)
            photos = self._embedded(thumbnails)
            target.refresh()
            target.photos.put(photos)
            small = self._from_thumbnails(keys)
            changes.write(target, [Edit(_moved(item, small)) for item in items], [])
            result.embedded += len(photos)
            result.from_thumbnails += len(small & new)
            yield (done := done + len(items))

    def _from_thumbnails(self, keys: set[str]) -> set[str]:
        originals = {thumbnail_key(key): key for key in keys}
        return {originals[key] for key in self._target.photos.known(originals)}

    def _embedded(self, thumbnails: dict[str, bytes]) -> list[Photo]:
        locations = defaultdict[str, dict[str, None]](dict)
        for item in self._source.items.having("photo", thumbnails):
            if item.location:
                locations[item.photo][item.location] = None

        def read(key: str) -> Decoded:
            for location in islice(locations.get(key, ()), LOCATIONS_TRIED):
                with suppress(RowError):
                    found, _, data = read_original(location, None, self._downloader)
                    if data and found == key:  # another file there may show another product
                        return key, decode(data, self._encoder.side), thumbnails[key]
            return thumbnail_key(key), decode(thumbnails[key], self._encoder.side), thumbnails[key]

        with (
            ThreadPoolExecutor(FETCH_THREADS) as readers,
            ThreadPoolExecutor(self._encoder.workers) as embedders,
        ):
            batches = pages(readers.map(read, thumbnails), self._encoder.batch_size)
            return list(chain.from_iterable(embedders.map(self._embed, batches)))

    def _embed(self, batch: list[Decoded]) -> list[Photo]:
        every = self._encoder.embed([image for _, image, _ in batch])
        return [Photo(key, taps, small) for (key, _, small), taps in zip(batch, every, strict=True)]


def _moved(item: Item, from_thumbnails: set[str]) -> Item:
    if item.photo in from_thumbnails:
        return replace(item, photo=thumbnail_key(item.photo), stamp="")
    return item
