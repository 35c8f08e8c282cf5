"""Someone's own Qdrant collection, as a feed of supplied vectors."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from steerable_ingest.values import field_name
from steerable_search.storage.qdrant import read_collection


@dataclass(frozen=True)
class QdrantCollection:
    """Pass one to `Catalog.ingest`. It is only read.

    Each point's payload gives the fields, and its id the item's id unless the payload has one.
    """

    url: str
    name: str
    vector: str | None = None  # which one, if the collection has several
    api_key: str | None = field(default=None, repr=False)  # by default QDRANT_SOURCE_API_KEY

    def __iter__(self) -> Iterator[dict[str, Any]]:
        for id, payload, vector in read_collection(self.url, self.name, self.vector, self.api_key):
            own = [payload.pop(key) for key in list(payload) if field_name(key) == "id"]
            yield {"id": id if own in ([], [None]) else own[0], **payload, "vector": vector}
