"""The hub term of CSLS (Conneau et al. 2018, "Word Translation Without Parallel Data").

hub(x) = weight · mean similarity of x to its nearest other photos. Subtracting it stops generic
items from being everyone's neighbor.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from steerable_probes.arrays import Indices, Matrix, Vector, normalize
from steerable_probes.identity import Hub

EXACT_UP_TO = 20_000
CELL_SIZE = 1_000
CELLS_JOINED = 3  # each photo is a candidate in this many of its nearest cells
_BLOCK = 2**23  # similarities held at once


def hub_term(nearest: Matrix, hub: Hub) -> Vector:
    """`nearest` holds each photo's similarities to its neighbors, highest first."""
    if not nearest.shape[1]:
        return np.zeros(len(nearest), np.float32)
    return np.asarray(hub.weight * nearest[:, : hub.neighbors].mean(axis=1), np.float32)


def nearest_similarities(vectors: NDArray[Any], count: int) -> Matrix:
    """Return each row's `count` highest similarities to other rows, highest first.

    Past EXACT_UP_TO rows, neighbors are sought within k-means cells, so that time stays near
    linear. `vectors` is only read in parts, and may be a memory map.
    """
    count = max(0, min(count, len(vectors) - 1))
    everyone = np.arange(len(vectors))
    if len(vectors) <= EXACT_UP_TO:
        return _among(np.asarray(vectors, np.float32), everyone, count)
    cells = _nearest_cells(vectors)
    by_cell = np.argsort(cells, axis=None, kind="stable")
    nearest = np.zeros((len(vectors), count), np.float32)
    for entries in np.split(by_cell, np.cumsum(np.bincount(cells.ravel()))[:-1]):
        members, at_home = entries // CELLS_JOINED, np.flatnonzero(entries % CELLS_JOINED == 0)
        found = _among(np.asarray(vectors[members], np.float32), at_home, count)
        nearest[members[at_home], : found.shape[1]] = found
    return nearest


def highest(similarities: Matrix, count: int) -> Matrix:
    """Return each row's `count` highest entries, highest first."""
    if count == 0:
        return similarities[:, :0]
    return -np.sort(-np.partition(similarities, -count, axis=1)[:, -count:], axis=1)


def _among(gallery: Matrix, rows: Indices, count: int) -> Matrix:
    count = max(0, min(count, len(gallery) - 1))
    parts = []
    for block in np.array_split(rows, 1 + len(rows) * len(gallery) // _BLOCK):
        similarities = gallery[block] @ gallery.T
        similarities[np.arange(len(block)), block] = -np.inf
        parts.append(highest(similarities, count))
    return np.concatenate(parts)


def _nearest_cells(vectors: NDArray[Any]) -> NDArray[np.int32]:
    count = max(CELLS_JOINED + 1, len(vectors) // CELL_SIZE)
    sample = np.asarray(vectors[:: max(1, len(vectors) // (30 * count))], np.float32)
    centers = sample[np.random.default_rng(0).choice(len(sample), count, replace=False)]
    for _ in range(5):
        sums = np.zeros_like(centers)
        np.add.at(sums, (sample @ centers.T).argmax(axis=1), sample)
        centers = normalize(sums)
    cells = np.empty((len(vectors), CELLS_JOINED), np.int32)
    step = min(8192, _BLOCK // count)
    for start in range(0, len(vectors), step):
        distances = -(np.asarray(vectors[start : start + step], np.float32) @ centers.T)
        cells[start : start + step] = distances.argpartition(range(CELLS_JOINED))[:, :CELLS_JOINED]
    return cells
