"""What a catalog is: the names of its collections, and which of its versions is live."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace

import msgspec

from steerable_ingest.encoders import Fingerprint
from steerable_ingest.item import RAW
from steerable_search.errors import MissingCollectionError, NotFoundError, StoreError, UsageError
from steerable_search.storage.codec import point_id, reader, to_text
from steerable_search.storage.qdrant.interface import Point, Store, verified

LM = "lm"  # the part that holds language models' steering vectors
LM_KIND = "steering-vector"  # of its points
SEARCH = r"search\.\d+(\.[0-9a-f]{6})?"
MIGRATION = r"migration\.\d+"  # the part that is the lock of a migration
FORMAT = 2
DEFAULT_EF = 128
_ID = point_id("manifest")


def collection_name(catalog: str, part: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", catalog):
        raise UsageError(
            f'"{catalog}" cannot name a catalog. Use up to 64 letters, digits, "_" and "-".'
        )
    return f"steer.{catalog}.{part}"


def collections_of(
    store: Store, catalog: str, parts: str = f"probes|items|photos|{SEARCH}"
) -> set[str]:
    """Return the collections that exist under the names of these parts of a catalog."""
    pattern = re.compile(f"{re.escape(collection_name(catalog, ''))}({parts})")
    return set(filter(pattern.fullmatch, store.names()))


def catalog_names(store: Store) -> list[str]:
    found = (re.fullmatch(r"steer\.([^.]+)\.probes", name) for name in store.names())
    return sorted(match[1] for match in found if match)


class Slot(msgspec.Struct, frozen=True):
    """A version's number, and the search collection that holds it."""

    number: int
    collection: str
    # Calibrated when the index is built. The keys are "" for no term, and the likes of "toward
    # color" and "away color": some terms lead much further afield than others.
    hnsw_ef: dict[str, int] = msgspec.field(default_factory=dict, name="breadths")
    calibrated_on: int = 0  # points

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Slot) and other.collection == self.collection


@dataclass(frozen=True)
class Building:
    collection: str
    started: float  # Unix time


@dataclass(frozen=True)
class Copying:
    origin: str  # what is being copied, for people
    token: str  # tells one run of that copy from another


@dataclass(frozen=True)
class Manifest:
    encoder: Fingerprint | None  # None for supplied vectors
    taps: dict[str, int]  # their sizes, in their stored order
    live: Slot
    previous: Slot | None = None
    building: Building | None = None
    copying: Copying | None = None  # until a copy is whole
    format: int = FORMAT

    @property
    def slots(self) -> list[Slot]:
        return [self.live, self.previous] if self.previous else [self.live]

    def require_previous(self) -> Slot:
        if self.previous is None:
            raise NotFoundError("there is no previous version: this catalog has not been trained.")
        return self.previous

    @property
    def identity_taps(self) -> tuple[str, ...]:
        return self.encoder.identity_taps if self.encoder else (RAW,)


def manifest_point(manifest: Manifest) -> Point:
    return Point(_ID, {"kind": "manifest", "format": FORMAT, "json": to_text(manifest)})


def read_manifest(store: Store, catalog: str) -> Manifest | None:
    points = []
    with suppress(MissingCollectionError):
        points = store.collection(collection_name(catalog, "probes")).retrieve([_ID])
    if not points:
        return None
    payload = points[0].payload
    if payload["format"] > FORMAT:
        raise StoreError(
            f'the catalog "{catalog}" has format {payload["format"]}, and this release reads up to'
            f" {FORMAT}. Nothing was changed. Upgrade steerable-search."
        )
    verified(points[0])  # only now: a newer format may have other checksums
    return replace(reader(Manifest)(payload["json"]), format=payload["format"])
