"""What a catalog holds, and what a job did to it."""

from collections.abc import Callable
from dataclasses import dataclass, field

from steerable_ingest.job import IngestSummary

OnStep = Callable[[str], None]  # hears what a job is doing now


@dataclass(frozen=True)
class CatalogInfo:
    store: str
    catalog: str
    format: int
    items: int
    photos: int
    encoder: str | None  # None for supplied vectors
    quality: str | None
    dimension: int  # of the raw embedding
    reads_text: bool
    version: int
    previous_version: int | None
    identity: str
    probes: list[str]
    fields: list[str]
    indexed_fields: list[str]  # beside the standard ones and the probes' own


@dataclass
class IngestResult(IngestSummary):
    items: int = 0  # in the catalog now
    # Groups with two or more distinct photos, which are what teaches the identity space.
    # Counting reads every item, so it is None after a feed of under half of the catalog.
    groups_with_two_photos: int | None = None
    rejects_file: str | None = None


@dataclass
class CopyResult:
    store: str
    catalog: str
    items: int = 0
    photos: int = 0
    embedded: int = 0  # photos that went through the new encoder
    from_thumbnails: int = 0  # those of them whose original is gone or has changed
    probes: list[str] = field(default_factory=list)
    left_behind: dict[str, str] = field(default_factory=dict)  # probes, each with the cause
    notes: list[str] = field(default_factory=list)  # the last two, as sentences
