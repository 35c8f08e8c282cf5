"""Open or make a catalog. Its store, records and encoder are each opened when first needed."""

import os
import threading
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from steerable_ingest.encoders import Fingerprint
from steerable_ingest.item import RAW
from steerable_search.errors import NotFoundError, StoreError, UsageError, did_you_mean
from steerable_search.model.version import Version
from steerable_search.storage.codec import point_id
from steerable_search.storage.items import ITEM_INDEXES
from steerable_search.storage.listings import listing_indexes
from steerable_search.storage.manifest import (
    FORMAT,
    MIGRATION,
    Copying,
    Manifest,
    Slot,
    catalog_names,
    collection_name,
    collections_of,
)
from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.interface import IndexSpec, Store, VectorSpec
from steerable_search.storage.records import Records
from steerable_search.storage.versions import DIRECTION, save_version

if TYPE_CHECKING:
    from steerable_ingest.encoders import Fingerprint
    from steerable_ingest.encoders.encoder import ImageEncoder
_PROBE_INDEXES = dict.fromkeys(["kind", "version", "probe", "value"], IndexSpec("keyword"))


class Connection:
    def __init__(self, location: str | os.PathLike[str], name: str, api_key: str | None) -> None:
        self.name = name.lower()
        collection_name(self.name, "probes")  # refuses a bad name now rather than at first use
        self.location = location if isinstance(location, str) else Path(location)
        self.ingests: set[object] = set()  # running in this process
        self._api_key, self._lock, self._closed = api_key, threading.RLock(), False
        self._store: Store | None = None
        self._records: Records | None = None
        self._encoder: ImageEncoder | None = None
        self.records = cache(self._required_records)

    def store(self, create: bool = False) -> Store:
        with self._lock:
            if self._closed:
                raise StoreError("this catalog is closed. Open it again with Catalog.open.")
            if self._store is None:
                self._store = open_store(self.location, create=create, api_key=self._api_key)
            return self._store

    def existing(self) -> Records | None:
        """Return the records, or None if nothing has been ingested."""
        if self._records:
            return self._records
        with self._lock:
            try:
                self._records = self._records or open_records(self.store(), self.name)
            except NotFoundError:
                return None
            return self._records

    def unmigrated(self) -> Records | None:
        """Return the records for reading, if they have an older format."""
        from steerable_search.storage.migrations import OldRecords

        old = OldRecords.open(self.store(), self.name)
        return old if old and old.manifest.format < FORMAT else None

    def _required_records(self) -> Records:
        if records := self.existing():
            return records
        store = self.store()
        others = catalog_names(store)
        hint = did_you_mean(self.name, others) or f" It has: {', '.join(others)}." * bool(others)
        raise NotFoundError(
            f'{store.location} has no catalog "{self.name}".{hint} Make it with: steer ingest FEED'
        )

    def create(self, encoder: "Fingerprint | None", taps: dict[str, int]) -> Records:
        with self._lock:
            self._records = self._records or create_records(
                self.store(True), self.name, encoder, taps
            )
            return self._records

    def encoder(self) -> "ImageEncoder":
        from steerable_ingest.encoders.encoder import ImageEncoder

        if (fingerprint := self.records().manifest.encoder) is None:
            raise UsageError(
                "this catalog was made from supplied vectors, and has no encoder for photos."
                " Use an item's id, or a vector from your own model."
            )
        with self._lock:
            self._encoder = self._encoder or ImageEncoder(fingerprint.choice, fingerprint)
            return self._encoder

    def close(self) -> None:
        with self._lock:
            store, self._store, self._records, self._closed = self._store, None, None, True
            self.records.cache_clear()
            if store:
                store.close()


def open_records(store: Store, catalog: str) -> Records | None:
    """Return a catalog in the current format, or None if there is none."""
    records = Records.open(store, catalog)
    if records and (records.manifest.format < FORMAT or collections_of(store, catalog, MIGRATION)):
        from steerable_search.storage.migrations import migrate  # which no other search needs

        return migrate(records)
    return records


def create_records(
    store: Store,
    catalog: str,
    encoder: Fingerprint | None,
    taps: Mapping[str, int],
    copying: Copying | None = None,
) -> Records:
    """Return the new catalog, or the one that another worker made first."""
    version = Version(text_tap=encoder.text_tap if encoder else "")
    live = Slot(0, collection_name(catalog, "search.0"))
    records = Records(store, catalog, Manifest(encoder, dict(taps), live, copying=copying))
    probes, found = collection_name(catalog, "probes"), collections_of(store, catalog)
    wanted = {
        probes: ({DIRECTION: VectorSpec(taps[RAW])}, _PROBE_INDEXES),  # always made first
        collection_name(catalog, "items"): ({}, ITEM_INDEXES),
        collection_name(catalog, "photos"): ({}, {}),
        live.collection: (records.vector_specs(version), listing_indexes(version, ())),
    }
    for name in sorted(found):
        if probes not in found or name not in wanted or _holds_data(store, name, live):
            if made_meanwhile := open_records(store, catalog):
                return made_meanwhile
            raise StoreError(
                f'the collection "{name}" belongs to no catalog, so it is left alone. Choose'
                " another name with --catalog."
            )
    if not store.shared:  # what a crashed run left may have another encoder's sizes
        for name in reversed(wanted):
            store.drop(name)
    for name, (vectors, indexes) in wanted.items():
        _ensure(store, name, vectors, indexes)
    if made_meanwhile := open_records(store, catalog):
        return made_meanwhile
    save_version(records.probes, live.collection, version)
    records.write_manifest(records.manifest)
    return records


def _holds_data(store: Store, name: str, live: Slot) -> bool:
    first_point = point_id("version", live.collection)
    return any(p.id != first_point for p in store.collection(name).scroll(payload=False, limit=2))


def _ensure(
    store: Store, name: str, vectors: Mapping[str, VectorSpec], indexes: Mapping[str, IndexSpec]
) -> None:
    try:
        store.create(name, vectors, indexes)
    except StoreError:
        if name not in store.names():
            raise
        for key, spec in indexes.items():
            store.collection(name).index(key, spec)
