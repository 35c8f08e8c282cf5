"""Fill a catalog with another's items, embedded anew, and train its probes again."""

from collections import defaultdict
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

from PIL.Image import Image

from steerable_ingest.download import FETCH_THREADS, Downloader
from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_ingest.errors import RowError
from steerable_ingest.images import decode
from steerable_ingest.item import Edit, Photo
from steerable_ingest.originals import photo_key, read_original
from steerable_search.errors import IngestError, TrainingError, translated
from steerable_search.jobs.train.job import fit_version
from steerable_search.model.summaries import OnStep
from steerable_search.storage import changes
from steerable_search.storage.paging import pages
from steerable_search.storage.records import Records
from steerable_search.storage.switch import changing_version, install

LOCATIONS_TRIED = 3  # of one photo
_IMPORTED = "it was imported, and has no labels here. Import one trained with the new encoder."


def reembed(
    source: Records, target: Records, encoder: ImageEncoder, downloader: Downloader, on_step: OnStep
) -> tuple[int, int]:
    """Return how many photos were embedded, and how many of those from their thumbnails."""
    total, done, embedded, small = source.items.count(), 0, 0, 0
    on_step(f"Embedding the photos of {total:,} items")
    for ids in pages(payload["id"] for payload in source.items.scan_keys("id")):
        with source.writing:  # or a photo could be swept between the two reads
            items = source.items.get(ids).values()
            keys = {item.photo for item in items}
            new = keys - target.photos.known(keys) - _from_thumbnails(target, keys).keys()
            thumbnails = source.photos.thumbnails(new)
        photos = _embed(source, thumbnails, encoder, downloader)
        target.refresh()
        target.photos.put(photos)
        moved = _from_thumbnails(target, keys)
        copies = [
            replace(i, photo=moved[i.photo], stamp="") if i.photo in moved else i for i in items
        ]
        changes.write(target, list(map(Edit, copies)), [])
        embedded += len(photos)
        small += len(new & moved.keys())
        done += len(items)
        on_step(f"Embedded the photos of {done:,} of {total:,} items")
    return embedded, small


def retrain(
    source: Records, target: Records, encoder: ImageEncoder, on_step: OnStep
) -> dict[str, str]:
    """Return the probes that could not be trained, each with the cause."""
    left_behind = {}
    with changing_version(target) as live:
        version = target.version(live)
        for name, probe in source.version(source.refresh().live).probes.items():
            if probe.recipe.imported:
                left_behind[name] = _IMPORTED
                continue
            examples, forced = probe.recipe.examples, not probe.report.passed
            moved = {new: examples[old] for old, new in _from_thumbnails(target, examples).items()}
            recipes = {name: replace(probe.recipe, examples=examples | moved)}
            try:
                with translated():
                    version = fit_version(
                        target, lambda: encoder, version, recipes, False, forced, on_step
                    )
            except (TrainingError, IngestError) as error:
                left_behind[name] = str(error)
        if version.probes:
            install(target, live, version, on_step)
    return left_behind


def _embed(
    source: Records, thumbnails: dict[str, bytes], encoder: ImageEncoder, downloader: Downloader
) -> list[Photo]:
    """Embed each photo from its original if that can still be read, or else from its thumbnail."""
    locations = defaultdict[str, dict[str, None]](dict)
    for item in source.items.having("photo", thumbnails):
        if item.location:
            locations[item.photo][item.location] = None

    def read(key: str) -> tuple[str, Image, bytes]:
        for location in islice(locations.get(key, ()), LOCATIONS_TRIED):
            with suppress(RowError):
                found, _, data = read_original(location, None, downloader)
                if data and found == key:  # another file there may show another product
                    return key, decode(data, encoder.side), thumbnails[key]
        return _thumbnail_key(key), decode(thumbnails[key], encoder.side), thumbnails[key]

    def embed(batch: list[tuple[str, Image, bytes]]) -> list[Photo]:
        keys, images, small = zip(*batch, strict=True)
        return list(map(Photo, keys, encoder.embed(images), small))

    with (
        ThreadPoolExecutor(FETCH_THREADS) as readers,
        ThreadPoolExecutor(encoder.workers) as embedders,
    ):
        batches = pages(readers.map(read, thumbnails), encoder.batch_size)
        return list(chain.from_iterable(embedders.map(embed, batches)))


def _thumbnail_key(key: str) -> str:
    """Name a photo that was embedded from its thumbnail, so that the original can replace it."""
    return photo_key(f"thumbnail of {key}".encode())


def _from_thumbnails(target: Records, keys: Iterable[str]) -> dict[str, str]:
    """Return the new key of each of these photos that was embedded from its thumbnail."""
    originals = {_thumbnail_key(key): key for key in keys}
    return {originals[key]: key for key in target.photos.known(originals)}
