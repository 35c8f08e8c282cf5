"""Work that a write has left to do. It outlives a crash, and tells a training what it missed."""

import time
import uuid
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from steerable_search.storage.codec import reader, to_text
from steerable_search.storage.qdrant.interface import Collection, Point, any_of

# "unpublished": listings whose items are being written. "published": listings that a version
# under construction may have missed. "unused": photos that an item has given up.
Kind = Literal["unpublished", "published", "unused"]


@dataclass(frozen=True)
class Entry:
    id: str
    kind: Kind
    keys: list[str]
    at: float  # Unix time


_read_entry = reader(Entry)


class Journal:
    def __init__(self, probes: Collection) -> None:
        self._probes = probes

    def note(self, kind: Kind, keys: Iterable[str], replacing: Entry | None = None) -> Entry:
        entry = Entry(
            replacing.id if replacing else str(uuid.uuid4()), kind, list(keys), time.time()
        )
        self._probes.upsert([Point(entry.id, {"kind": kind, "json": to_text(entry)})])
        return entry

    def entries(self, *kinds: Kind) -> list[Entry]:
        points = self._probes.scroll({"must": [any_of("kind", kinds)]})
        return [_read_entry(point.payload["json"]) for point in points]

    def mark_done(self, entries: Iterable[Entry]) -> None:
        if ids := [entry.id for entry in entries]:
            self._probes.delete(ids)
