"""Qdrant behind one interface: embedded in a folder, or on a server."""

from pathlib import Path

from steerable_search.store.interface import Store


def open_store(location: str | Path, *, create: bool = False, api_key: str | None = None) -> Store:
    """Open the Qdrant server at an http(s) URL, or else the embedded store in a folder.

    With `create`, a missing or empty folder becomes a store. `api_key` defaults to QDRANT_API_KEY.
    """
    # Imported here: qdrant_client alone takes longer to import than an embedded search to run.
    if isinstance(location, str) and "://" in location:
        from steerable_search.store.server import ServerStore

        return ServerStore(location, api_key)
    from steerable_search.store.edge.store import EdgeStore

    return EdgeStore(Path(location), create=create)
