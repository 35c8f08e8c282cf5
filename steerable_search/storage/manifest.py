"""The one point that says what a catalog is, and which of its versions is live."""

from contextlib import suppress
from dataclasses import dataclass

import msgspec

from steerable_ingest.encoders import Fingerprint
from steerable_ingest.item import RAW
from steerable_search.errors import MissingCollectionError, NotFoundError, StoreError
from steerable_search.storage.codec import from_text, point_id, to_text
from steerable_search.storage.names import collection_name
from steerable_search.storage.qdrant.interface import Point, Store

FORMAT = 1
DEFAULT_EF = 128
_ID = point_id("manifest")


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
    try:
        return from_text(payload["json"], Manifest)
    except msgspec.DecodeError as error:
        message = (
            f'the manifest of "{catalog}" is damaged ({error}). Restore the store from a copy.'
        )
        raise StoreError(message) from error
