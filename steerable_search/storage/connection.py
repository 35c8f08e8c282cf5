"""A catalog's store, records and encoder, each opened when it is first needed."""

import os
import threading
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from steerable_search.errors import NotFoundError, StoreError, UsageError, did_you_mean
from steerable_search.storage.creation import create_records
from steerable_search.storage.names import catalog_names, collection_name
from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.interface import Store
from steerable_search.storage.records import Records

if TYPE_CHECKING:
    from steerable_ingest.encoders import Fingerprint
    from steerable_ingest.encoders.encoder import ImageEncoder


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
                self._records = self._records or Records.open(self.store(), self.name)
            except NotFoundError:
                return None
            return self._records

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
