"""What an ingest is asked to do, and what it did."""

import os
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from steerable_ingest.errors import IngestError
from steerable_ingest.item import Value

LISTED = 100  # how many rejections, causes and changes a summary lists
_PARTICULARS = re.compile(r'"[^"]*"|(?<=row )\d+|(?<=row, )\d+')


def is_within(path: str, folders: Sequence[str | Path]) -> bool:
    """Links are followed, so one that leads out of the folders does not count."""
    roots = (os.path.realpath(os.path.expanduser(folder)) for folder in folders)
    return "\0" not in path and any(map(Path(os.path.realpath(path)).is_relative_to, roots))


@dataclass(frozen=True)
class IngestOptions:
    source: str = ""
    shard: tuple[int, int] = (1, 1)  # (2, 8) is the second of eight
    prune: bool = False
    force: bool = False  # prune even when it looks like a mistake
    dry_run: bool = False
    # Whether rows may name files on this machine, or the only folders in which they may.
    local_files: bool | Sequence[str | Path] = True
    dimension: int | None = None  # of supplied vectors; None takes it from the first

    def __post_init__(self) -> None:
        number, count = self.shard
        if not 1 <= number <= count:
            raise IngestError(f"there is no shard {number}/{count}: count from 1, as in 1/8 to 8/8")

    def may_read(self, path: str) -> bool:
        allowed = self.local_files
        return allowed if isinstance(allowed, bool) else is_within(path, allowed)

    def in_shard(self, group_or_id: str) -> bool:
        number, count = self.shard
        return count == 1 or zlib.crc32(group_or_id.encode()) % count == number - 1


class Place(str):
    """'products.csv, row 214', which also tells the rejects file where that feed's images are."""

    base = ""


@dataclass(slots=True)
class Rejection:
    """A row that did not go in, or not whole."""

    place: str
    cause: str
    id: str = ""
    fields: dict[str, Value | None] = field(default_factory=dict)
    garbled: bool = False  # so that `id` may not be the item that the row was meant for

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


@dataclass(frozen=True)
class Change:
    """What a dry run would do to one item."""

    id: str
    action: str  # "add", "update" or "remove"
    changed: tuple[str, ...] = ()  # for an update: the fields' names, "photo" and "source"

    def __str__(self) -> str:
        details = f" ({', '.join(self.changed)})" if self.changed else ""
        return f"{self.action} {self.id}{details}"


@dataclass
class IngestSummary:
    """The counts so far; in a dry run, what they would be."""

    format: str = ""
    total: int | None = None  # about how many rows the feed has
    rows: int = 0  # dealt with so far, those left to other shards included
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    embedded: int = 0  # distinct photos that went through the encoder
    removed: int = 0
    rejected: int = 0
    rejections: list[Rejection] = field(default_factory=list)  # the first, without their fields
    rejected_by_cause: dict[str, int] = field(default_factory=dict)  # of the first causes
    unused_photos: int = 0  # extra photos that the feed lists
    seconds: float = 0.0
    stopped: bool = False
    dry_run: bool = False
    notes: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)  # the first, in a dry run only

    def count_rejected(self, rejection: Rejection) -> None:
        self.rejected += 1
        if len(self.rejections) < LISTED:
            # A summary gets printed and logged, and a URL among the fields may hold a password.
            self.rejections.append(replace(rejection, fields={}))
        # Without the row's own values, so that rows which failed alike share a cause.
        counts, cause = self.rejected_by_cause, _PARTICULARS.sub("...", rejection.cause)
        if cause in counts or len(counts) < LISTED:
            counts[cause] = counts.get(cause, 0) + 1
