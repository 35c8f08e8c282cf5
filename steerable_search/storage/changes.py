"""Change items so that a crash, or a training that runs meanwhile, loses nothing.

A write notes its listings in the journal, changes the items, publishes the listings to the live
and the previous version, and strikes the note, unless a version is being built: that one reads it.
"""

import time
from collections.abc import Collection as Many
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from steerable_ingest.item import Edit, Item, Photo
from steerable_search.storage.journal import Entry
from steerable_search.storage.listings import listing_key
from steerable_search.storage.manifest import Manifest
from steerable_search.storage.paging import pages
from steerable_search.storage.publish import publish
from steerable_search.storage.records import Records

# On a server, a younger note may belong to a worker that is still alive.
NOTE_SECONDS = 600
BUILD_SECONDS = 48 * 3600  # after which a build on a server is taken for dead


def write(records: Records, edits: Sequence[Edit], photos: Sequence[Photo]) -> None:
    if photos:
        records.photos.put(photos)
    if not edits:
        return
    with records.writing:
        recipes = [p.recipe for p in records.version(records.manifest.live).probes.values()]

        def lesson(item: Item) -> object:
            return item.photo, item.group, [recipe.stated(item) for recipe in recipes]

        stored, now = records.items.get_dated([edit.item.id for edit in edits]), time.time()
        dated = []
        for edit in edits:
            old, changed = stored.get(edit.item.id, (None, now))
            if item := edit.onto(old):
                dated.append((item, changed if old and lesson(old) == lesson(item) else now))
        items = [item for item, _ in dated]
        records.add_fields({name for item in items for name in item.fields})
        with _journaled(records, [old for old, _ in stored.values()], items):
            records.items.put(dated)


def delete(records: Records, ids: Many[str]) -> None:
    for page in pages(ids):
        with records.writing, _journaled(records, list(records.items.get(page).values()), []):
            records.items.delete(page)


def recover(records: Records) -> None:
    """Finish what a crashed write or training left undone."""
    with records.writing:
        manifest = records.refresh()
        if manifest.building and _is_dead(records, manifest.building.started):
            records.write_manifest(manifest := replace(manifest, building=None))
            records.drop_unused_versions()
        entries = records.journal.entries("unpublished")
        entries += [] if manifest.building else records.journal.entries("published")
        for entry in entries:
            publish(records, entry.keys, manifest.slots)
            if _is_abandoned(records, entry):
                _settle(records, entry, manifest)


def sweep_photos(records: Records) -> None:
    """Delete the photos that no item shows any more."""
    with records.writing:
        for entry in records.journal.entries("unused"):
            if _is_abandoned(records, entry):
                shown = {item.photo for item in records.items.having("photo", entry.keys)}
                records.photos.delete(set(entry.keys) - shown)
                records.journal.mark_done([entry])


@contextmanager
def _journaled(records: Records, old: Sequence[Item], new: Sequence[Item]) -> Iterator[None]:
    entry = records.journal.note("unpublished", {listing_key(item) for item in (*old, *new)})
    if given_up := {item.photo for item in old} - {item.photo for item in new}:
        records.journal.note("unused", given_up)
    yield
    manifest = records.refresh()  # only now: a build that starts later will read the new items
    publish(records, entry.keys, manifest.slots)
    _settle(records, entry, manifest)


def _settle(records: Records, entry: Entry, manifest: Manifest) -> None:
    if manifest.building:
        records.journal.note("published", entry.keys, replacing=entry)
    else:
        records.journal.mark_done([entry])


def _is_abandoned(records: Records, entry: Entry) -> bool:
    return not records.store.shared or time.time() - entry.at > NOTE_SECONDS


def _is_dead(records: Records, started: float) -> bool:
    if records.store.shared:
        return time.time() - started > BUILD_SECONDS
    return not records.training.locked()
