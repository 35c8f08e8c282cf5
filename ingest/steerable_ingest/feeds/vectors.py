"""Vectors that come beside a feed, one for each data row."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steerable_ingest.errors import IngestError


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
