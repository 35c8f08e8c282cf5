"""Qdrant behind one interface: embedded in a folder, or on a server."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from steerable_search.errors import UsageError
from steerable_search.storage.qdrant.interface import Json, Store, Vector

# Such as localhost:6333, which would otherwise become a folder of that name.
_MISTYPED_URL = re.compile(r"https?:.*|[\w.-]{2,}:\d+/?", re.IGNORECASE)


def open_store(location: str | Path, *, create: bool = False, api_key: str | None = None) -> Store:
    """Open the Qdrant server at an http(s) URL, or else the embedded store in a folder.

    With `create`, a missing or empty folder becomes a store. `api_key` defaults to QDRANT_API_KEY.
    """
    # Imported here: qdrant_client alone takes longer to import than an embedded search to run.
    if isinstance(location, str) and "://" in location:
        from steerable_search.storage.qdrant.remote.store import ServerStore

        return ServerStore(location, api_key)
    if not location:
        raise UsageError("The store's name is empty. Name a folder, or a Qdrant server's URL.")
    if _MISTYPED_URL.fullmatch(str(location)) and not os.path.isdir(location):
        raise UsageError("Write a server's address in full, as text: http://qdrant.example:6333.")
    from steerable_search.storage.qdrant.embedded.store import EdgeStore

    return EdgeStore(Path(location), create=create)


def read_collection(
    url: str, name: str, vector: str | None = None, api_key: str | None = None
) -> Iterator[tuple[str, Json, Vector]]:
    """Yield the id, payload and dense vector of each point in someone's own collection.

    It only reads. `vector` names one of several. A point that lacks it gets an empty vector.
    """
    from steerable_search.storage.qdrant.remote.store import read_points

    return read_points(url, name, vector, api_key)
