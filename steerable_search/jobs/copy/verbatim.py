"""Copy a catalog as it is."""

from dataclasses import replace
from functools import partial

import numpy as np

from steerable_probes.arrays import Vector
from steerable_search.model.summaries import OnStep
from steerable_search.storage.fill import fill
from steerable_search.storage.manifest import Slot
from steerable_search.storage.paging import pages
from steerable_search.storage.qdrant.interface import Collection, any_of
from steerable_search.storage.records import Records


def copy_verbatim(source: Records, target: Records, on_step: OnStep) -> None:
    """Listings are made from the copied items, so the copy agrees with itself even if the source
    is being written to."""
    on_step("Copying items and photos")
    for ids in pages(payload["id"] for payload in source.items.scan_keys("id")):
        target.refresh()
        with source.writing:  # or a photo could be swept between the two reads
            dated = source.items.get_dated(ids).values()
            keys = {item.photo for item, _ in dated}
            source.photos.copy(keys - target.photos.known(keys), target.photos)
        target.items.put(dated)
    live, *others = [
        _copy_version(source, target, slot, on_step) for slot in source.refresh().slots
    ]
    target.write_manifest(replace(target.manifest, live=live, previous=next(iter(others), None)))
    target.drop_unused_versions()


def _copy_version(source: Records, target: Records, slot: Slot, on_step: OnStep) -> Slot:
    on_step(f"Copying version {slot.number}")
    target.refresh()
    version, new = (
        source.version(slot),
        replace(slot, collection=target.new_slot(slot.number).collection),
    )
    search = target.add_version(new, version)
    fill(target, version, search, partial(_hubs, source.search(slot)))
    return new


def _hubs(search: Collection, photos: list[str]) -> Vector:
    """Read the hub terms. They depend on when a photo came, so new ones would change results."""
    points = search.scroll({"must": [any_of("photo", photos)]}, ("photo", "hub"))
    known = {point.payload["photo"]: point.payload["hub"] for point in points}
    usual = np.mean(list(known.values()) or 0)  # for a photo that is not published yet
    return np.array([known.get(photo, usual) for photo in photos], np.float32)
