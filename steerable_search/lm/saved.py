"""Trained vectors in the store: a point for each, in a collection of their own."""

from contextlib import suppress
from dataclasses import dataclass

import msgspec

from steerable_probes.activation.vector import SteeringVector
from steerable_search.errors import MissingCollectionError, StoreError
from steerable_search.storage.codec import from_text, point_id, to_text
from steerable_search.storage.manifest import LM, collection_name
from steerable_search.storage.qdrant.interface import Point, Store

FORMAT = 1
KIND = "steering-vector"


@dataclass(frozen=True)
class TrainedVector:
    name: str
    model: str  # a name on the Hub, or a folder
    fingerprint: str  # of the model's weights
    vector: SteeringVector
    toward: float  # the calibrated α in each direction
    away: float


class SavedVectors:
    def __init__(self, store: Store, catalog: str) -> None:
        self._store, self._name = store, collection_name(catalog, LM)
        self._collection = store.collection(self._name)

    def load(self) -> dict[str, TrainedVector]:
        points = []
        with suppress(MissingCollectionError):
            points = list(self._collection.scroll())
        return {each.name: each for each in sorted(map(self._read, points), key=lambda v: v.name)}

    def save(self, trained: TrainedVector) -> None:
        if self._name not in self._store.names():
            self._store.create(self._name, {}, {})
        # In the payload, since a collection's vectors have one size and models have many.
        payload = {"kind": KIND, "format": FORMAT, "json": to_text(trained)}
        self._collection.upsert([Point(point_id(KIND, trained.name), payload)])

    def delete(self, name: str) -> None:
        self._collection.delete([point_id(KIND, name)])

    def _read(self, point: Point) -> TrainedVector:
        if point.payload.get("kind") != KIND:
            raise StoreError(
                f'the collection "{self._name}" holds other data, so it is left alone. Choose'
                " another name with --catalog."
            )
        if point.payload["format"] > FORMAT:
            raise StoreError(
                f"a vector has format {point.payload['format']}, and this release reads up to"
                f" {FORMAT}. Upgrade steerable-search."
            )
        try:
            return from_text(point.payload["json"], TrainedVector)
        except msgspec.DecodeError as error:
            message = f"a vector is damaged ({error}). Restore the store from a copy."
            raise StoreError(message) from error
