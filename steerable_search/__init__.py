"""Attribute-steerable visual search on Qdrant: this shirt, but not red."""

from importlib import import_module
from typing import TYPE_CHECKING

from steerable_search.errors import (
    IngestError,
    NotFoundError,
    SteerError,
    StoreBusyError,
    StoreError,
    StoreUnavailableError,
    TrainingError,
    UsageError,
)

if TYPE_CHECKING:
    from steerable_search.catalog import Catalog
    from steerable_search.jobs.ingest.existing import QdrantCollection
    from steerable_search.model.report import ProbeReport
    from steerable_search.model.request import SearchRequest
    from steerable_search.model.results import Hit, Results

__all__ = [
    "Catalog",
    "Hit",
    "IngestError",
    "NotFoundError",
    "ProbeReport",
    "QdrantCollection",
    "Results",
    "SearchRequest",
    "SteerError",
    "StoreBusyError",
    "StoreError",
    "StoreUnavailableError",
    "TrainingError",
    "UsageError",
]

# Imported at first use, so that `steer --help` does not wait for NumPy.
_HOMES = {
    "Catalog": "catalog",
    "Hit": "model.results",
    "ProbeReport": "model.report",
    "QdrantCollection": "jobs.ingest.existing",
    "Results": "model.results",
    "SearchRequest": "model.request",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
