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
    from steerable_search.query.request import SearchRequest
    from steerable_search.query.results import Hit, Results
    from steerable_search.report import ProbeReport
    from steerable_search.writing.existing import QdrantCollection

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
    "Hit": "query.results",
    "ProbeReport": "report",
    "QdrantCollection": "writing.existing",
    "Results": "query.results",
    "SearchRequest": "query.request",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
