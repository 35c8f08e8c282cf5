"""The names of a catalog's collections."""

import re

from steerable_search.errors import UsageError
from steerable_search.storage.qdrant.interface import Store

LM = "lm"  # the part that holds language models' steering vectors
SEARCH = r"search\.\d+(\.[0-9a-f]{6})?"


def collection_name(catalog: str, part: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", catalog):
        raise UsageError(
            f'"{catalog}" cannot name a catalog. Use up to 64 letters, digits, "_" and "-".'
        )
    return f"steer.{catalog}.{part}"


def collections_of(
    store: Store, catalog: str, parts: str = f"probes|items|photos|{SEARCH}"
) -> set[str]:
    """Return the collections that exist under the names of these parts of a catalog."""
    pattern = re.compile(f"{re.escape(collection_name(catalog, ''))}({parts})")
    return set(filter(pattern.fullmatch, store.names()))


def catalog_names(store: Store) -> list[str]:
    found = (re.fullmatch(r"steer\.([^.]+)\.probes", name) for name in store.names())
    return sorted(match[1] for match in found if match)
