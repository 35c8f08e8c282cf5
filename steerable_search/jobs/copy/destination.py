"""The catalog that a copy fills. Until it is whole, its manifest keeps everyone else out."""

import os
import secrets
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import replace

from steerable_ingest.encoders import Fingerprint
from steerable_search.errors import SteerError, UsageError
from steerable_search.storage.connection import Connection, create_records
from steerable_search.storage.manifest import (
    Copying,
    collection_name,
    collections_of,
    read_manifest,
)
from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.interface import Store
from steerable_search.storage.records import Records


def opened(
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
def filling(
    source: Records, store: Store, name: str, encoder: Fingerprint | None, taps: Mapping[str, int]
) -> Iterator[Records]:
    """Yield an empty catalog, which others can open only if the block ends well."""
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
