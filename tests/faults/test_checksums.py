"""A record that has changed in the store is never used, however plausible it looks."""

import shutil
from contextlib import closing

import pytest

from steerable_search import Catalog, StoreError
from steerable_search.lm import Vectors
from steerable_search.storage.qdrant import open_store
from steerable_search.storage.qdrant.embedded import files, schema
from tests.format.make_store import ITEM
from tests.format.released import unpack

READS = {
    "search": lambda catalog: catalog.search(ITEM),
    "item": lambda catalog: catalog.items[ITEM],
    "ids": lambda catalog: list(catalog.items),
    "thumbnail": lambda catalog: catalog.items.thumbnails([ITEM]),
    "taps": lambda catalog: list(catalog.connection.records().photos.scan_taps()),
    "journal": lambda catalog: catalog.connection.records().journal.entries("unused"),
    "info": Catalog.info,
}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    store = unpack(tmp_path_factory.mktemp("whole"), 1, "1.lm")
    with Catalog.open(store) as catalog:
        catalog.connection.records().journal.note("unused", ["1"])
        for read in READS.values():  # control
            assert read(catalog)
    return store


@pytest.fixture
def store(whole):
    return shutil.copytree(whole, "store", copy_function=files.copy_sparse)


def altered(value):
    """Change a number or one character, so that it still parses."""
    if not isinstance(value, str):
        return value * 0.99
    at = max((at for at, character in enumerate(value) if character.isdigit()), default=0)
    return f"{value[:at]}{3 if value[at] == '2' else 2}{value[at + 1 :]}"


def alter(location, part, key, only=lambda payload: True):
    with closing(open_store(location)) as store:
        for name in (name for name in store.names() if name.split(".")[2] == part):
            collection = store.collection(name)
            vectors = schema.vector_specs(files.live_shard(collection.shard.folder))
            points = collection.scroll(vectors=list(vectors.keys() - {schema.PLACEHOLDER}))
            for point in (point for point in list(points) if only(point.payload)):
                for values in (point.payload, point.vectors):
                    if key in values:
                        values[key] = altered(values[key])
                collection.upsert([point])


@pytest.mark.parametrize(
    ("part", "kind", "key", "read"),
    [
        ("items", None, "fields", "item"),
        ("items", None, "changed", "item"),
        ("items", None, "id", "ids"),
        ("photos", None, "taps", "taps"),
        ("photos", None, "thumbnail", "thumbnail"),
        ("search", None, "steer", "search"),
        ("probes", "manifest", "json", "info"),
        ("probes", "version", "json", "info"),
        ("probes", "probe", "json", "info"),
        ("probes", "direction", "direction", "info"),
        ("probes", "field", "name", "info"),
        ("probes", "unused", "json", "journal"),
    ],
)
def test_a_changed_record_is_damage(store, part, kind, key, read):
    alter(store, part, key, lambda payload: payload.get("kind") == kind)
    with Catalog.open(store) as catalog, pytest.raises(StoreError, match=f'damaged.*"{key}"'):
        READS[read](catalog)


def test_a_changed_hit_is_damage(store):
    alter(store, "search", "shown", lambda payload: ITEM not in payload.get("shown", ITEM))
    with Catalog.open(store) as catalog, pytest.raises(StoreError, match=r'damaged.*"shown"'):
        catalog.search(ITEM)


def test_a_changed_lm_vector_is_damage(store):
    alter(store, "lm", "json")
    with pytest.raises(StoreError, match=r"damaged.*checksum"):
        Vectors(store).all()


def test_a_copy_does_not_give_damage_a_new_checksum(store):
    alter(store, "photos", "thumbnail")
    with Catalog.open(store) as catalog, pytest.raises(StoreError, match="checksum"):
        catalog.copy("copy")
