"""The ranking for a photo that was not taken like the catalog's own, such as a phone's.

item  = [ raw(x)      | 1 for its category               ]
query = [ restored(q) | raw(q) · each category's centroid ]

`restored` is the embedding that the catalog's own photo of the same thing would have. It is
learned from snapshots that are made up from the catalog's photos. See `fit.outside`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steerable_probes.arrays import RAW, Matrix, Taps, Vector, normalize
from steerable_probes.attribute import Probe

NEIGHBORS = 10  # a photo is judged by this many of its nearest in the raw embedding
STYLE_TAP = "mean-early"  # it sees backdrop and light, more than the product


def is_among(raw: Vector, neighbors: Matrix, share: float = 0.6) -> bool:
    """Tell, with nothing fitted, whether a photo is plainly like its nearest catalog photos.

    It is if its distance to one of them is within this `share` of theirs to each other. A photo
    from outside is far from them all. In doubt the answer is no, which costs less when wrong.
    """
    if len(neighbors) < 2:
        return False
    apart = 1 - (neighbors @ neighbors.T)[np.triu_indices(len(neighbors), 1)].mean()
    return bool(1 - (neighbors @ raw).max() <= share * apart + 1e-3)  # stored vectors are rounded


@dataclass(frozen=True)
class Quantized:
    """A matrix in one byte a number."""

    levels: bytes
    lowest: Vector  # of each column
    step: Vector

    @classmethod
    def of(cls, values: NDArray[Any]) -> "Quantized":
        values = values.astype(np.float32)
        lowest, step = values.min(axis=0), np.maximum(np.ptp(values, axis=0) / 255, 1e-9)
        return cls(np.rint((values - lowest) / step).astype(np.uint8).tobytes(), lowest, step)

    def values(self) -> Matrix:
        levels = np.frombuffer(self.levels, np.uint8).reshape(-1, len(self.step))
        return np.asarray(self.lowest + self.step * levels, np.float32)


@dataclass(frozen=True)
class Snapshots:
    """Made-up snapshots, which are kept so that a later training embeds nothing."""

    photos: tuple[str, ...]  # the key of the photo that each was made from
    taps: dict[str, Quantized]
    grounds: Matrix  # the raw embeddings of floors and fabrics with nothing on them


@dataclass(frozen=True)
class Restoration:
    """An affine map of low rank, from a snapshot's raw embedding to its original's."""

    down: Matrix
    up: Matrix
    offset: Vector

    def __call__(self, raw: Matrix) -> Matrix:
        return normalize(raw + raw @ self.down @ self.up + self.offset)

    def closeness(self, raw: Vector, neighbors: Matrix) -> float:
        """Return a photo's mean similarity to its neighbors, both as it is and restored."""
        return float((neighbors @ (raw + self(raw))).mean() / 2)


@dataclass(frozen=True)
class Centroids:
    """The mean raw embedding of each of the catalog's main categories."""

    names: tuple[str, ...]
    vectors: Matrix  # a row for each, at unit length
    reach: Vector  # three quarters of a category's photos are at least this similar to its centroid

    def members(self, raw: Matrix, categories: Sequence[str | None]) -> Matrix:
        """Return a row for each photo, with a 1 for its category if that is among these.

        A photo that states none joins the nearest, if it is as near as that one's own photos are.
        """
        members = np.zeros((len(raw), len(self.names)), np.float32)
        if not self.names:
            return members
        similarities = raw @ self.vectors.T
        columns = {name: column for column, name in enumerate(self.names)}
        for row, (name, nearest) in enumerate(zip(categories, similarities.argmax(1), strict=True)):
            if name is None:
                members[row, nearest] = similarities[row, nearest] >= self.reach[nearest]
            elif name in columns:
                members[row, columns[name]] = 1
        return members

    def pull(self, raw: Vector) -> Vector:
        """The best category gets 0, so that an item in none of them is never pushed down."""
        similarities = self.vectors @ raw
        return np.asarray(similarities - similarities.max(initial=-1), np.float32)


@dataclass(frozen=True)
class Style:
    """Tells a catalog photo from a snapshot by its backdrop and light."""

    weights: Vector
    bias: float

    def is_catalog(self, taps: Taps) -> bool:
        return bool(taps[STYLE_TAP] @ self.weights + self.bias > 0)


@dataclass(frozen=True)
class OutsidePhotos:
    """`best` is a photo's highest raw similarity to any of the catalog's."""

    restoration: Restoration
    centroids: Centroids
    style: Style
    far: float  # 5% of the made-up snapshots have a `best` below this
    near: float  # and 75% of them below this
    floor: float  # three quarters of the bare grounds have a closeness above this
    probes: dict[str, Probe]  # by name, corrected to read snapshots
    snapshots: Snapshots

    @property
    def size(self) -> int:
        """The number of axes that follow the raw embedding."""
        return len(self.centroids.names)

    def items(self, raw: Matrix, categories: Sequence[str | None]) -> Matrix:
        return np.hstack([raw, self.centroids.members(raw, categories)], dtype=np.float32)

    def query(self, raw: Vector, best: float) -> Vector:
        """The pull fades as the best match gets close: then the product matters, not its kind."""
        fade = np.interp(best, [self.far, self.near], [1, 0])
        pull = fade * self.centroids.pull(raw)
        return np.concatenate([self.restoration(raw), pull], dtype=np.float32)

    def is_like_catalog(self, taps: Taps, neighbors: Matrix) -> bool:
        """Such a photo is better ranked in the identity space, and read by the plain probes."""
        is_near = bool((neighbors @ taps[RAW]).max() >= self.near)
        # A back view passes the first two tests, but the identity space has seen none like it.
        return is_near and self.style.is_catalog(taps) and is_among(taps[RAW], neighbors, 0.8)

    def seems_unsold(self, raw: Vector, neighbors: Matrix) -> bool:
        """Whether a photo is no closer to the catalog than a bare floor is."""
        if (neighbors @ raw).max() >= self.near:  # it may be the only item of its kind
            return False
        return self.restoration.closeness(raw, neighbors) < self.floor
