"""What the worker needs of a store and of an encoder."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Protocol

from steerable_ingest.item import Edit, Item, Photo, Taps

if TYPE_CHECKING:
    from PIL.Image import Image


class Sink(Protocol):
    """Safe to call from any thread. Calls are batched: each may be a round trip."""

    def get(self, ids: Collection[str]) -> dict[str, Item]: ...

    def scan(self) -> Iterator[Item]: ...

    def known_photos(self, keys: Collection[str]) -> set[str]: ...

    def write(self, edits: Sequence[Edit], photos: Sequence[Photo]) -> None:
        """Store the photos, then the items, each of whose photo is given here or known."""

    def delete(self, ids: Collection[str]) -> None: ...


class Encoder(Protocol):
    """Loads its model at the first `embed`, which `workers` threads may call at once."""

    side: int  # images need no more pixels than this on their longer side

    @property
    def batch_size(self) -> int: ...

    @property
    def workers(self) -> int: ...

    def embed(self, images: Sequence[Image]) -> list[Taps]:
        """Embed upright RGB images of any size."""
