"""Run a copy. Until it is whole, its manifest keeps everyone else out."""

import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import replace

from msgspec import structs

from steerable_ingest.download import Downloader
from steerable_ingest.encoders import EncoderChoice
from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_search.errors import SteerError, UsageError
from steerable_search.model.summaries import CopyResult, OnStep
from steerable_search.storage.connection import Connection, create_records
from steerable_search.storage.indexing import index_live
from steerable_search.storage.manifest import (
    LM,
    Copying,
    collection_name,
    collections_of,
    read_manifest,
)
from steerable_search.storage.paging import pages
from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.interface import CheckedCollection, Store
from steerable_search.storage.records import Records
from steerable_search.storage.switch import copy_version


def run_copy(
    connection: Connection,
    destination: str | os.PathLike[str],
    name: str | None,
    encoder: str | None,
    quality: str | None,
    api_key: str | None,
    allow_hosts: Sequence[str],
    on_step: OnStep,
) -> CopyResult:
    # An old catalog is read as it is: its key may be read-only, or its disk too full to migrate.
    source = connection.unmigrated() or connection.records()
    name, model = (name or source.catalog).lower(), _new_encoder(source, encoder, quality)
    with (
        Downloader(allow_hosts) as downloader,
        _opened(destination, connection, api_key) as store,
        _filling(source, store, name, model) as target,
    ):
        result = CopyResult(store.location, name)
        if model:
            # Imported here: a plain copy needs no scikit-learn.
            from steerable_search.jobs.copy.reembed import reembed, retrain

            result.embedded, result.from_thumbnails = reembed(
                source, target, model, downloader, on_step
            )
            result.left_behind = retrain(source, target, model, on_step)
        else:
            _copy_items(source, target, on_step)
            _copy_versions(source, target, on_step)
        _copy_lm_vectors(source, target)
        index_live(target)
        result.items, result.photos = target.items.count(), target.photos.collection.count()
        result.probes = list(target.version(target.manifest.live).probes)
    if result.from_thumbnails:
        result.notes.append(
            f"{result.from_thumbnails:,} of {result.embedded:,} photos were embedded from their"
            " thumbnails, because the original is gone, has changed or is on a private host (see"
            " --allow-host). An ingest that can read them embeds them again."
        )
    result.notes += [f'The probe "{n}" was left behind: {c}' for n, c in result.left_behind.items()]
    return result


def _new_encoder(source: Records, names: str | None, quality: str | None) -> ImageEncoder | None:
    """What is not named stays as it is in the source, whose own model is never loaded."""
    if not (names or quality):
        return None
    if source.manifest.encoder is None:
        raise UsageError(
            "this catalog was made from supplied vectors, and has no photos to embed. Ingest the"
            " photos into a new catalog: steer ingest FEED --catalog NAME"
        )
    return ImageEncoder(EncoderChoice.parse(names, quality, source.manifest.encoder.choice))


def _opened(
    location: str | os.PathLike[str], source: Connection, api_key: str | None
) -> AbstractContextManager[Store]:
    """A copy within one store uses the source's handle. No other server is sent its key."""
    location = os.fspath(location)
    with suppress(OSError):  # a folder cannot be opened twice
        if os.path.samefile(*map(os.path.expanduser, (location, source.store().location))):
            return nullcontext(source.store())
    if api_key is None:
        if location.rstrip("/") == os.fspath(source.location).rstrip("/"):
            return nullcontext(source.store())
        api_key = os.environ.get("QDRANT_DESTINATION_API_KEY", "")
    return closing(open_store(location, create=True, api_key=api_key))


@contextmanager
def _filling(
    source: Records, store: Store, name: str, model: ImageEncoder | None
) -> Iterator[Records]:
    """Yield an empty catalog, which others can open only if the block ends well."""
    encoder = model.fingerprint if model else source.manifest.encoder
    taps = model.fingerprint.taps if model else source.manifest.taps
    origin = f'"{source.catalog}" in {source.store.location}'
    origin += f" with {encoder.choice}" if encoder else ""
    ours = Copying(origin, secrets.token_hex(8))
    if earlier := read_manifest(store, name):
        # On a server that copy may still be running, and would write its items among ours.
        if not earlier.copying or (store.shared and earlier.copying.origin != origin):
            raise _taken(store, name, earlier.copying)
        _discard(store, name)
    target = create_records(store, name, encoder, taps, ours)
    if target.manifest.copying != ours:
        raise _taken(store, name, target.manifest.copying)
    try:
        target.add_fields(set(source.names("field")))
        target.add_indexes(source.names("index"))
        yield target
        target.write_manifest(replace(target.manifest, copying=None))
    except BaseException:
        with suppress(SteerError):  # the next try tidies up otherwise
            if target.refresh().copying == ours:
                _discard(store, name)
        raise


def _discard(store: Store, name: str) -> None:
    manifests_home = collection_name(name, "probes")  # goes last: it marks the others as ours
    for collection in [*collections_of(store, name) - {manifests_home}, manifests_home]:
        store.drop(collection)


def _taken(store: Store, name: str, copying: Copying | None) -> UsageError:
    what = f", an unfinished copy of {copying.origin}" if copying else ""
    return UsageError(
        f'{store.location} already has a catalog "{name}"{what}. A copy never overwrites one:'
        " choose another store or another name."
    )


def _copy_items(source: Records, target: Records, on_step: OnStep) -> None:
    on_step("Copying items and photos")
    for ids in pages(payload["id"] for payload in source.items.scan_keys("id")):
        target.refresh()
        with source.writing:  # or a photo could be swept between the two reads
            dated = source.items.get_dated(ids).values()
            keys = {item.photo for item, _ in dated}
            source.photos.copy(keys - target.photos.known(keys), target.photos)
        target.items.put(dated)


def _copy_versions(source: Records, target: Records, on_step: OnStep) -> None:
    """Listings are made from the copied items, so the copy agrees with itself even if the source
    is being written to."""
    copies = []
    for slot in source.refresh().slots:
        on_step(f"Copying version {slot.number}")
        target.refresh()
        copies.append(structs.replace(slot, collection=target.new_slot(slot.number).collection))
        copy_version(source, slot, target, copies[-1])
    previous = copies[1] if copies[1:] else None
    target.write_manifest(replace(target.manifest, live=copies[0], previous=previous))
    target.drop_unused_versions()


def _copy_lm_vectors(source: Records, target: Records) -> None:
    for name in collections_of(source.store, source.catalog, LM):
        new = collection_name(target.catalog, LM)
        if new not in target.store.names():
            target.store.create(new, {}, {})
        points = list(CheckedCollection(source.store.collection(name)).scroll())
        CheckedCollection(target.store.collection(new)).upsert(points)
