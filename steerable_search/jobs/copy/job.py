"""Run a copy."""

import os
from collections.abc import Sequence

from steerable_ingest.download import Downloader
from steerable_ingest.encoders import EncoderChoice
from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_search.errors import UsageError
from steerable_search.jobs.copy.destination import filling, opened
from steerable_search.jobs.copy.verbatim import copy_verbatim
from steerable_search.model.summaries import CopyResult, OnStep
from steerable_search.storage.connection import Connection
from steerable_search.storage.indexing import index_live
from steerable_search.storage.names import LM, collection_name, collections_of
from steerable_search.storage.qdrant.interface import Store
from steerable_search.storage.records import Records


def new_encoder(source: Records, names: str | None, quality: str | None) -> ImageEncoder | None:
    """What is not named stays as it is in the source, whose own model is never loaded."""
    if not (names or quality):
        return None
    if source.manifest.encoder is None:
        raise UsageError(
            "this catalog was made from supplied vectors, and has no photos to embed. Ingest the"
            " photos into a new catalog: steer ingest FEED --catalog NAME"
        )
    return ImageEncoder(EncoderChoice.parse(names, quality, source.manifest.encoder.choice))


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
    source = connection.records()
    model = new_encoder(source, encoder, quality)
    with Downloader(allow_hosts) as downloader, opened(destination, connection, api_key) as store:
        return _copy(source, store, (name or source.catalog).lower(), model, downloader, on_step)


def _copy(
    source: Records,
    store: Store,
    name: str,
    encoder: ImageEncoder | None,
    downloader: Downloader,
    on_step: OnStep,
) -> CopyResult:
    fingerprint = encoder.fingerprint if encoder else source.manifest.encoder
    taps = encoder.fingerprint.taps if encoder else source.manifest.taps
    result = CopyResult(store.location, name)
    with filling(source, store, name, fingerprint, taps) as target:
        if encoder:
            # Imported here: a plain copy needs no image library and no scikit-learn.
            from steerable_search.jobs.copy.reembed import Reembedder
            from steerable_search.jobs.copy.retrain import retrain

            total = source.items.count()
            on_step(f"Embedding the photos of {total:,} items")
            for done in Reembedder(source, target, encoder, downloader).run(result):
                on_step(f"Embedded the photos of {done:,} of {total:,} items")
            result.left_behind = retrain(source, target, encoder, on_step)
        else:
            copy_verbatim(source, target, on_step)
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


def _copy_lm_vectors(source: Records, target: Records) -> None:
    for name in collections_of(source.store, source.catalog, LM):
        new = collection_name(target.catalog, LM)
        if new not in target.store.names():
            target.store.create(new, {}, {})
        target.store.collection(new).upsert(list(source.store.collection(name).scroll()))
