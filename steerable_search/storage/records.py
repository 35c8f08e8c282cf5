"""One catalog's collections, and its manifest."""

import secrets
import threading
from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, Self

from steerable_ingest.item import RAW
from steerable_search.errors import StoreBusyError, StoreError
from steerable_search.model.summaries import CatalogInfo
from steerable_search.model.version import Version
from steerable_search.storage.codec import point_id
from steerable_search.storage.items import ItemRecords, PhotoRecords
from steerable_search.storage.journal import Journal
from steerable_search.storage.listings import EXACT_FIELDS, field_indexes, listing_indexes
from steerable_search.storage.manifest import (
    FORMAT,
    SEARCH,
    Manifest,
    Slot,
    collection_name,
    collections_of,
    manifest_point,
    read_manifest,
)
from steerable_search.storage.qdrant.interface import (
    CheckedCollection,
    Collection,
    Point,
    Store,
    VectorSpec,
    any_of,
)
from steerable_search.storage.versions import delete_version, load_version, save_version

# "field": some item has had it. "index": it was asked to be indexed.
NameKind = Literal["field", "index"]


class Records:
    """Safe to share between threads. Whoever changes items or the manifest holds `writing`."""

    def __init__(self, store: Store, catalog: str, manifest: Manifest) -> None:
        self.store, self.catalog, self.manifest = store, catalog, manifest
        self._collection = lru_cache(8)(lambda name: CheckedCollection(store.collection(name)))
        self.probes = self._collection(collection_name(catalog, "probes"))
        self.items = ItemRecords(self._collection(collection_name(catalog, "items")))
        self.photos = PhotoRecords(
            self._collection(collection_name(catalog, "photos")), manifest.taps
        )
        self.journal = Journal(self.probes)
        self.writing = threading.RLock()
        self.training = threading.Lock()
        self._versions: dict[str, Version] = {}
        self._fields: frozenset[str] = frozenset()

    @classmethod
    def open(cls, store: Store, catalog: str) -> Self | None:
        manifest = read_manifest(store, catalog)
        if manifest and manifest.copying:
            raise StoreError(
                f'the catalog "{catalog}" is an unfinished copy of {manifest.copying.origin}. If'
                " that copy is no longer running, run it again."
            )
        return cls(store, catalog, manifest) if manifest else None

    def refresh(self) -> Manifest:
        """Return the manifest as it is now. Only on a server can others have changed it.

        A copy calls this before each write: it fails once another run of it has taken over.
        """
        if self.store.shared:
            latest = read_manifest(self.store, self.catalog) or self.manifest
            if self.manifest.copying not in (None, latest.copying):
                raise StoreBusyError(f'another copy to "{self.catalog}" took over from this one.')
            self.manifest = latest
        return self.manifest

    def write_manifest(self, manifest: Manifest) -> None:
        if self.manifest.copying:
            self.refresh()
        self.probes.upsert([manifest_point(manifest)])
        self.manifest = manifest

    def version(self, slot: Slot) -> Version:
        if (version := self._versions.get(slot.collection)) is None:
            version = load_version(self.probes, slot.collection)
            kept = {each.collection for each in self.manifest.slots}
            self._versions = {name: old for name, old in self._versions.items() if name in kept}
            self._versions = {**self._versions, slot.collection: version}
        return version

    def search(self, slot: Slot) -> Collection:
        return self._collection(slot.collection)

    def next_slot(self) -> Slot:
        return self.new_slot(1 + max(slot.number for slot in self.manifest.slots))

    def new_slot(self, number: int) -> Slot:
        name = collection_name(self.catalog, f"search.{number}.{secrets.token_hex(3)}")
        return Slot(number, name)

    def add_version(self, slot: Slot, version: Version) -> Collection:
        indexes = listing_indexes(version, self.names("index"))
        self.store.create(slot.collection, self.vector_specs(version), indexes)
        save_version(self.probes, slot.collection, version)
        return self.search(slot)

    def drop_unused_versions(self) -> None:
        # Listed first: whatever exists by now is named by any manifest read later, if it is in use.
        existing, manifest = collections_of(self.store, self.catalog, SEARCH), self.refresh()
        in_use = {slot.collection for slot in (*manifest.slots, manifest.building) if slot}
        for name in existing - in_use:
            delete_version(self.probes, name)
            self.store.drop(name)

    def names(self, kind: NameKind) -> list[str]:
        points = self.probes.scroll({"must": [any_of("kind", [kind])]})
        return sorted(point.payload["name"] for point in points)

    def add_names(self, kind: NameKind, names: Iterable[str]) -> None:
        self.probes.upsert([Point(point_id(kind, n), {"kind": kind, "name": n}) for n in names])

    def add_indexes(self, fields: Iterable[str]) -> None:
        for name in fields:
            with self.writing:
                for slot in self.refresh().slots:
                    self.index_field(slot, name)
                self.add_names("index", [name])

    def index_field(self, slot: Slot, name: str) -> None:
        for key, spec in field_indexes(name).items():
            self.search(slot).index(key, spec)

    def fields(self, fresh: bool = False) -> frozenset[str]:
        if fresh or not self._fields:
            self._fields = frozenset([*EXACT_FIELDS, *self.names("field")])
        return self._fields

    def add_fields(self, names: set[str]) -> None:
        if new := names - self.fields():
            self.add_names("field", new)
            self._fields |= new

    def vector_specs(self, version: Version) -> dict[str, VectorSpec]:
        sizes = version.vector_sizes(self.manifest.taps)
        return {name: VectorSpec(size, searched=name != RAW) for name, size in sizes.items()}


def catalog_info(records: Records) -> CatalogInfo:
    manifest = records.refresh()
    version, encoder = records.version(manifest.live), manifest.encoder
    return CatalogInfo(
        store=records.store.location,
        catalog=records.catalog,
        format=FORMAT,
        items=records.items.count(),
        photos=records.photos.collection.count(),
        encoder=encoder.choice.names if encoder else None,
        quality=encoder.choice.quality if encoder else None,
        dimension=manifest.taps[RAW],
        reads_text=bool(version.text_tap),
        version=manifest.live.number,
        previous_version=manifest.previous.number if manifest.previous else None,
        identity=version.identity_summary or "the raw embedding, until the first training",
        probes=list(version.probes),
        fields=sorted(records.fields(fresh=True)),
        indexed_fields=records.names("index"),
    )
