"""Vectors that come with the feed, in place of images."""

import math

import numpy as np
from numpy.typing import NDArray

from steerable_ingest.errors import RowError
from steerable_ingest.item import RAW, Photo
from steerable_ingest.originals import photo_key


def photo_of_vector(vector: NDArray[np.float32], dimension: int | None) -> Photo:
    """Raises RowError for a vector that cannot be searched, or whose length is not `dimension`."""
    if vector.ndim != 1:
        raise RowError("the vector is not a flat list of numbers")
    if dimension is not None and len(vector) != dimension:
        raise RowError(f"the vector has {len(vector)} numbers, but the catalog's have {dimension}")
    precise = vector.astype(np.float64)  # squares overflow in float32
    norm = math.sqrt(precise.dot(precise))
    if not math.isfinite(norm):
        raise RowError("the vector holds NaN or infinity")
    if norm == 0:
        raise RowError("the vector is empty or all zeros")
    return Photo(photo_key(vector.tobytes()), {RAW: (precise / norm).astype(np.float32)})
