"""Vectors that come with the feed, in place of images."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steerable_ingest.errors import IngestError, RowError
from steerable_ingest.item import RAW, Photo
from steerable_ingest.originals import photo_key


def open_vectors(source: str | Path | NDArray[Any], rows: int) -> NDArray[Any]:
    name = "The vectors"
    if isinstance(source, str | os.PathLike):
        name = f"The vectors in {source}"
        try:
            source = np.lib.format.open_memmap(os.path.expanduser(source), mode="r")
        except (OSError, ValueError, EOFError) as error:
            raise IngestError(
                f"{name} cannot be read ({error}). Save an array of floats with numpy.save."
            ) from error
    vectors = np.asarray(source)
    if vectors.ndim != 2 or vectors.dtype.kind not in "fiu":
        raise IngestError(
            f"{name} must be numbers of shape (rows, dimensions), "
            f"not {vectors.dtype} of shape {vectors.shape}."
        )
    if len(vectors) != rows:
        raise IngestError(
            f"{name} have {len(vectors):,} rows, but the feed has {rows:,}. "
            "Give one vector for each data row, in the same order."
        )
    return vectors


def as_vector(values: Any) -> NDArray[np.float32]:
    try:
        with np.errstate(over="ignore"):
            vector = np.array(values, dtype=np.float32)
    except (TypeError, ValueError, OverflowError) as error:
        raise RowError("its vector is not a list of numbers") from error
    if not vector.size:
        raise RowError("has no vector")
    if vector.ndim != 1:
        raise RowError("the vector is not a flat list of numbers")
    if not np.isfinite(vector).all():
        raise RowError("the vector holds NaN or infinity")
    if not vector.any():
        raise RowError("the vector is all zeros")
    return vector


def photo_of_vector(vector: NDArray[np.float32], dimension: int | None) -> Photo:
    """Raises RowError for a vector that cannot be searched, or whose length is not `dimension`."""
    if vector.ndim == 1 and dimension not in (None, len(vector)):
        raise RowError(f"the vector has {len(vector)} numbers, but the catalog's have {dimension}")
    precise = as_vector(vector).astype(np.float64)  # squares overflow in float32
    unit = precise / math.sqrt(precise.dot(precise))
    return Photo(photo_key(vector.tobytes()), {RAW: unit.astype(np.float32)})
