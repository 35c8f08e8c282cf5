"""Make an empty catalog. Several workers may do so at once, and a crashed one again."""

from collections.abc import Mapping

from steerable_ingest.encoders import Fingerprint
from steerable_ingest.item import RAW
from steerable_search.errors import StoreError
from steerable_search.model.version import Version
from steerable_search.storage.codec import point_id
from steerable_search.storage.items import ITEM_INDEXES
from steerable_search.storage.listings import listing_indexes
from steerable_search.storage.manifest import Copying, Manifest, Slot
from steerable_search.storage.names import collection_name, collections_of
from steerable_search.storage.qdrant.interface import IndexSpec, Store, VectorSpec
from steerable_search.storage.records import Records
from steerable_search.storage.versions import DIRECTION, save_version

_PROBE_INDEXES = dict.fromkeys(["kind", "version", "probe", "value"], IndexSpec("keyword"))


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
            if made_meanwhile := Records.open(store, catalog):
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
    if made_meanwhile := Records.open(store, catalog):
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
