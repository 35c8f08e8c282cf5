"""Write what changed in batches, count it, and remove what left the feed."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Protocol

from steerable_ingest.errors import IngestError
from steerable_ingest.item import Edit, Item, Photo
from steerable_ingest.job import LISTED, Change, IngestOptions, IngestSummary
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
        self._photos: dict[str, Photo] = {}
        self._embedded = 0  # of those
        self._outcomes = bytearray()  # by the entry's number
        self._due = time.monotonic() + BATCH_SECONDS

    def add_photo(self, photo: Photo, embedded: bool) -> None:
        self._photos[photo.key] = photo
        self._embedded += embedded
        self._summary.embedded += embedded

    def add(self, entry: Entry, item: Item) -> None:
        """Take an item whose photo is stored or was added before."""
        stored, changes = entry.stored, self._summary.changes
        changed = _changed(item, stored) if stored and item != stored else ()
        outcome = _ADDED if stored is None else _UPDATED if changed else _UNCHANGED
        self._outcomes.extend(bytes(max(0, entry.number + 1 - len(self._outcomes))))
        self._outcomes[entry.number] = max(outcome, self._outcomes[entry.number])
        if item != stored:  # an unchanged item's photo may have a new location or stamp
            self._edits.append(Edit(item, stored))
        if self.dry_run and outcome != _UNCHANGED and len(changes) < LISTED:
            changes.append(Change(item.id, "update" if stored else "add", changed))

    def has_added(self, entry: Entry) -> bool:
        return entry.number < len(self._outcomes) and self._outcomes[entry.number] == _ADDED

    def write_if_due(self) -> None:
        is_full = self._embedded >= BATCH_PHOTOS or len(self._edits) >= BATCH_ITEMS
        if is_full or time.monotonic() >= self._due:
            self.write()

    def write(self) -> None:
        if (self._edits or self._embedded) and not self.dry_run:
            known = self.sink.known_photos(list(self._photos)) if self._photos else set()
            self.sink.write(self._edits, [p for p in self._photos.values() if p.key not in known])
        self._edits, self._photos, self._embedded = [], {}, 0
        self._due = time.monotonic() + BATCH_SECONDS

    def update_summary(self) -> None:
        counts = map(self._outcomes.count, (_UNCHANGED, _UPDATED, _ADDED))
        self._summary.unchanged, self._summary.updated, self._summary.added = counts

    def prune(self, options: IngestOptions, is_named: Callable[[str], bool], doubt: str) -> None:
        """Remove the items that left the feed, unless that looks like a mistake."""
        summary, gone = self._summary, []
        # Without this run's additions, or a large enough wrong feed would replace the catalog.
        before = 0 if self.dry_run else -summary.added
        for item in self.sink.scan():
            if item.source == options.source and options.in_shard(item.group or item.id):
                before += 1
                if not is_named(item.id):
                    gone.append(item.id)
        if gone and not options.force and (doubt or 5 * len(gone) > before):
            refusal = (
                f"--prune would remove {len(gone):,} of {before:,} items, and "
                f"{doubt or 'that is over a fifth'}. "
                "Nothing was removed. If the feed is right, add --force."
            )
            if not self.dry_run:
                raise IngestError(f"{refusal} The feed's rows were ingested.")
            summary.notes.append(refusal)
        elif self.dry_run:
            summary.changes += [Change(id, "remove") for id in gone[:LISTED]]
            summary.removed = len(gone)
        else:
            for start in range(0, len(gone), BATCH_ITEMS):
                self.sink.delete(ids := gone[start : start + BATCH_ITEMS])
                summary.removed += len(ids)


def _changed(item: Item, stored: Item) -> tuple[str, ...]:
    new, old = item.fields, stored.fields
    names = sorted(name for name in old | new if new.get(name) != old.get(name))
    return (*names, *(n for n in ("photo", "source") if getattr(item, n) != getattr(stored, n)))
