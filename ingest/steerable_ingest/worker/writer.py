"""Write what changed in batches, and count it."""

import time

from steerable_ingest.item import Edit, Item, Photo
from steerable_ingest.job import LISTED, Change, IngestSummary
from steerable_ingest.worker.protocols import Sink

# A batch ends at the first of these. It is all that a killed run loses.
BATCH_PHOTOS = 128
BATCH_ITEMS = 1000
BATCH_SECONDS = 2.0

# An item that several rows name counts once, under the highest of these.
_UNSEEN, _UNCHANGED, _UPDATED, _ADDED = range(4)


class BatchWriter:
    def __init__(self, sink: Sink, summary: IngestSummary) -> None:
        self._sink, self._summary = sink, summary
        self._edits: list[Edit] = []
        self._embedded: list[Photo] = []
        self._supplied: dict[str, Photo] = {}
        self._outcomes = bytearray()  # by the number of the ledger's entry
        self._counts = [0] * 4
        self._due = time.monotonic() + BATCH_SECONDS

    def add_embedded(self, photo: Photo) -> None:
        self._embedded.append(photo)
        self._summary.embedded += 1

    def add_supplied(self, photo: Photo) -> None:
        self._supplied[photo.key] = photo

    def add(self, number: int, item: Item, stored: Item | None) -> None:
        """Take an item whose photo is stored or was added before."""
        if stored is None:
            outcome = _ADDED
        elif (item.photo, item.source, item.fields) != (stored.photo, stored.source, stored.fields):
            outcome = _UPDATED
        else:
            outcome = _UNCHANGED
            if (item.location, item.stamp) == (stored.location, stored.stamp):
                self._count(number, outcome)
                return
        self._edits.append(Edit(item, stored))
        self._count(number, outcome)
        summary = self._summary
        if summary.dry_run and outcome != _UNCHANGED and len(summary.changes) < LISTED:
            summary.changes.append(_change(item, stored))

    def has_added(self, number: int) -> bool:
        return number < len(self._outcomes) and self._outcomes[number] == _ADDED

    def write_if_due(self) -> None:
        if (
            len(self._embedded) >= BATCH_PHOTOS
            or len(self._edits) >= BATCH_ITEMS
            or time.monotonic() >= self._due
        ):
            self.write()

    def write(self) -> None:
        if (self._edits or self._embedded) and not self._summary.dry_run:
            known = self._sink.known_photos(list(self._supplied)) if self._supplied else set()
            supplied = [photo for key, photo in self._supplied.items() if key not in known]
            self._sink.write(self._edits, self._embedded + supplied)
        self._edits, self._embedded, self._supplied = [], [], {}
        self._due = time.monotonic() + BATCH_SECONDS

    def update_summary(self) -> None:
        _, self._summary.unchanged, self._summary.updated, self._summary.added = self._counts

    def _count(self, number: int, outcome: int) -> None:
        if number >= len(self._outcomes):
            self._outcomes.extend(bytes(number + BATCH_ITEMS - len(self._outcomes)))
        if outcome > (earlier := self._outcomes[number]):
            self._outcomes[number] = outcome
            self._counts[earlier] -= 1
            self._counts[outcome] += 1


def _change(item: Item, stored: Item | None) -> Change:
    if stored is None:
        return Change(item.id, "add")
    new, old = item.fields, stored.fields
    names = sorted(name for name in old | new if new.get(name) != old.get(name))
    names += [name for name in ("photo", "source") if getattr(item, name) != getattr(stored, name)]
    return Change(item.id, "update", tuple(names))
