"""Write what changed in batches, and count it."""

import time
from collections.abc import Collection, Iterator, Sequence
from typing import Protocol

from steerable_ingest.item import Edit, Item, Photo
from steerable_ingest.job import LISTED, Change, IngestSummary
from steerable_ingest.worker.ledger import Entry

# A batch ends at the first of these. It is all that a killed run loses.
BATCH_PHOTOS = 128
BATCH_ITEMS = 1000
BATCH_SECONDS = 2.0

# An item that several rows name counts once, under the highest of these.
_UNCHANGED, _UPDATED, _ADDED = 1, 2, 3


class Sink(Protocol):
    """What the worker needs of a store. Calls are batched: each may be a round trip."""

    def get(self, ids: Collection[str]) -> dict[str, Item]: ...

    def scan(self) -> Iterator[Item]: ...

    def known_photos(self, keys: Collection[str]) -> set[str]: ...

    def write(self, edits: Sequence[Edit], photos: Sequence[Photo]) -> None:
        """Store the photos, then the items, each of whose photo is given here or known."""

    def delete(self, ids: Collection[str]) -> None: ...


class BatchWriter:
    def __init__(self, sink: Sink, summary: IngestSummary) -> None:
        self.sink, self._summary, self.dry_run = sink, summary, summary.dry_run
        self._edits: list[Edit] = []
        self._embedded: list[Photo] = []
        self._supplied: dict[str, Photo] = {}
        self._outcomes = bytearray()  # by the entry's number
        self._due = time.monotonic() + BATCH_SECONDS

    def add_embedded(self, photo: Photo) -> None:
        self._embedded.append(photo)
        self._summary.embedded += 1

    def add_supplied(self, photo: Photo) -> None:
        self._supplied[photo.key] = photo

    def add(self, entry: Entry, item: Item) -> None:
        """Take an item whose photo is stored or was added before."""
        stored, changes = entry.stored, self._summary.changes
        if stored is None:
            outcome = _ADDED
        elif (item.photo, item.source, item.fields) != (stored.photo, stored.source, stored.fields):
            outcome = _UPDATED
        else:
            outcome = _UNCHANGED
        self._outcomes.extend(bytes(max(0, entry.number + 1 - len(self._outcomes))))
        self._outcomes[entry.number] = max(outcome, self._outcomes[entry.number])
        if item != stored:  # an unchanged item's photo may have a new location or stamp
            self._edits.append(Edit(item, stored))
        if self.dry_run and outcome != _UNCHANGED and len(changes) < LISTED:
            changes.append(_change(item, stored))

    def has_added(self, entry: Entry) -> bool:
        return entry.number < len(self._outcomes) and self._outcomes[entry.number] == _ADDED

    def write_if_due(self) -> None:
        if (
            len(self._embedded) >= BATCH_PHOTOS
            or len(self._edits) >= BATCH_ITEMS
            or time.monotonic() >= self._due
        ):
            self.write()

    def write(self) -> None:
        if (self._edits or self._embedded) and not self.dry_run:
            known = self.sink.known_photos(list(self._supplied)) if self._supplied else set()
            supplied = [photo for key, photo in self._supplied.items() if key not in known]
            self.sink.write(self._edits, self._embedded + supplied)
        self._edits, self._embedded, self._supplied = [], [], {}
        self._due = time.monotonic() + BATCH_SECONDS

    def update_summary(self) -> None:
        counts = map(self._outcomes.count, (_UNCHANGED, _UPDATED, _ADDED))
        self._summary.unchanged, self._summary.updated, self._summary.added = counts


def _change(item: Item, stored: Item | None) -> Change:
    if stored is None:
        return Change(item.id, "add")
    new, old = item.fields, stored.fields
    names = sorted(name for name in old | new if new.get(name) != old.get(name))
    names += [name for name in ("photo", "source") if getattr(item, name) != getattr(stored, name)]
    return Change(item.id, "update", tuple(names))
