"""One catalog's collections, and its manifest."""

import re
import secrets
import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Literal, Self

import msgspec

from steerable_ingest.encoders import Fingerprint
from steerable_ingest.item import RAW
from steerable_search.errors import MissingCollectionError, StoreError, UsageError
from steerable_search.records.codec import from_text, point_id, to_text
from steerable_search.records.fields import field_indexes
from steerable_search.records.items import ITEM_INDEXES, ItemRecords, PhotoRecords, any_of
from steerable_search.records.journal import Journal
from steerable_search.records.listings import listing_indexes
from steerable_search.records.manifest import FORMAT, Manifest, Slot
from steerable_search.records.versions import DIRECTION, delete_version, load_version, save_version
from steerable_search.store.interface import Collection, IndexSpec, Point, Store, VectorSpec
from steerable_search.version import Version

# "field": some item has had it. "index": it was asked to be indexed.
NameKind = Literal["field", "index"]
_MANIFEST = point_id("manifest")
_PROBE_INDEXES = dict.fromkeys(["kind", "version", "probe", "value"], IndexSpec("keyword"))


def collection_name(catalog: str, part: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", catalog):
        raise UsageError(
            f'"{catalog}" cannot name a catalog. Use up to 64 letters, digits, "_" and "-".'
        )
    return f"steer.{catalog}.{part}"


def catalog_names(store: Store) -> list[str]:
    found = (re.fullmatch(r"steer\.([^.]+)\.probes", name) for name in store.names())
    return sorted(match[1] for match in found if match)


class Records:
    """Safe to share between threads. Whoever changes items or the manifest holds `writing`."""

    def __init__(self, store: Store, catalog: str, manifest: Manifest) -> None:
        self.store, self.catalog, self.manifest = store, catalog, manifest
        self.probes = store.collection(collection_name(catalog, "probes"))
        self.items = ItemRecords(store.collection(collection_name(catalog, "items")))
        self.photos = PhotoRecords(
            store.collection(collection_name(catalog, "photos")), manifest.taps
        )
        self.journal = Journal(self.probes)
        self.writing = threading.RLock()
        self.training = threading.Lock()
        self._versions: dict[str, Version] = {}
        self._fields: frozenset[str] = frozenset()

    @classmethod
    def open(cls, store: Store, catalog: str) -> Self | None:
        manifest = _read_manifest(store, catalog)
        return cls(store, catalog, manifest) if manifest else None

    @classmethod
    def create(
        cls, store: Store, catalog: str, encoder: Fingerprint | None, taps: Mapping[str, int]
    ) -> Self:
        """Make an empty catalog. Several workers may do so at once, and a crashed one again."""
        version = Version(text_tap=encoder.text_tap if encoder else "")
        live = Slot(0, collection_name(catalog, "search.0"))
        records = cls(store, catalog, Manifest(encoder, dict(taps), live))
        wanted = {
            collection_name(catalog, "probes"): (
                {DIRECTION: VectorSpec(taps[RAW])},
                _PROBE_INDEXES,
            ),
            collection_name(catalog, "items"): ({}, ITEM_INDEXES),
            collection_name(catalog, "photos"): ({}, {}),
            live.collection: (records._vector_specs(version), listing_indexes(version, ())),
        }
        for name in wanted.keys() & store.names():
            ours = point_id("version", live.collection)
            if any(p.id != ours for p in store.collection(name).scroll(payload=False, limit=2)):
                if made_meanwhile := cls.open(store, catalog):
                    return made_meanwhile
                raise StoreError(
                    f'the collection "{name}" holds points but belongs to no catalog, so it is left'
                    " alone. Choose another name with --catalog."
                )
        for name, (vectors, indexes) in wanted.items():
            _ensure(store, name, vectors, indexes)
        if made_meanwhile := cls.open(store, catalog):
            return made_meanwhile
        save_version(records.probes, live.collection, version)
        records.write_manifest(records.manifest)
        return records

    def refresh(self) -> Manifest:
        """Return the manifest as it is now. Only on a server can others have changed it."""
        if self.store.shared:
            self.manifest = _read_manifest(self.store, self.catalog) or self.manifest
        return self.manifest

    def write_manifest(self, manifest: Manifest) -> None:
        payload = {"kind": "manifest", "format": FORMAT, "json": to_text(manifest)}
        self.probes.upsert([Point(_MANIFEST, payload)])
        self.manifest = manifest

    def version(self, slot: Slot) -> Version:
        if (version := self._versions.get(slot.collection)) is None:
            version = load_version(self.probes, slot.collection)
            kept = {each.collection for each in self.manifest.slots}
            self._versions = {name: old for name, old in self._versions.items() if name in kept}
            self._versions = {**self._versions, slot.collection: version}
        return version

    def search(self, slot: Slot) -> Collection:
        return self.store.collection(slot.collection)

    def next_slot(self) -> Slot:
        number = 1 + max(slot.number for slot in self.manifest.slots)
        name = collection_name(self.catalog, f"search.{number}.{secrets.token_hex(3)}")
        return Slot(number, name)

    def add_version(self, slot: Slot, version: Version) -> Collection:
        indexes = listing_indexes(version, self.names("index"))
        collection = self.store.create(slot.collection, self._vector_specs(version), indexes)
        save_version(self.probes, slot.collection, version)
        return collection

    def drop_unused_versions(self) -> None:
        # Listed first: whatever exists by now is named by any manifest read later, if it is in use.
        prefix = collection_name(self.catalog, "search.")
        ours = re.compile(rf"{re.escape(prefix)}\d+(\.[0-9a-f]{{6}})?")
        existing, manifest = set(filter(ours.fullmatch, self.store.names())), self.refresh()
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
            for slot in self.refresh().slots:
                for key, spec in field_indexes(name).items():
                    self.search(slot).index(key, spec)
            self.add_names("index", [name])

    def fields(self, fresh: bool = False) -> frozenset[str]:
        if fresh or not self._fields:
            self._fields = frozenset(["id", "group", "available", *self.names("field")])
        return self._fields

    def add_fields(self, names: set[str]) -> None:
        if new := names - self.fields():
            self.add_names("field", new)
            self._fields |= new

    def _vector_specs(self, version: Version) -> dict[str, VectorSpec]:
        sizes = version.vector_sizes(self.manifest.taps)
        return {name: VectorSpec(size, searched=name != RAW) for name, size in sizes.items()}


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


def _read_manifest(store: Store, catalog: str) -> Manifest | None:
    points = []
    with suppress(MissingCollectionError):
        points = store.collection(collection_name(catalog, "probes")).retrieve([_MANIFEST])
    if not points:
        return None
    payload = points[0].payload
    if payload["format"] > FORMAT:
        raise StoreError(
            f'the catalog "{catalog}" has format {payload["format"]}, and this release reads up to'
            f" {FORMAT}. Nothing was changed. Upgrade steerable-search."
        )
    try:
        return from_text(payload["json"], Manifest)
    except msgspec.DecodeError as error:
        message = (
            f'the manifest of "{catalog}" is damaged ({error}). Restore the store from a copy.'
        )
        raise StoreError(message) from error
