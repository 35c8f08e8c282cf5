"""The catalog, as the ingestion worker sees it."""

from collections.abc import Collection, Iterator, Sequence

from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_ingest.item import Edit, Item, Photo
from steerable_search.errors import IngestError
from steerable_search.storage import changes
from steerable_search.storage.connection import Connection
from steerable_search.storage.records import Records

# New photos look up their neighbors, which slows down as unindexed points pile up.
INDEX_EVERY = 25_000


class CatalogSink:
    """Makes the catalog at the first write, so that a run which stores nothing leaves none."""

    def __init__(
        self, connection: Connection, encoder: ImageEncoder | None, index: Sequence[str]
    ) -> None:
        self._connection, self._encoder, self._index = connection, encoder, index
        self._unindexed = 0

    def get(self, ids: Collection[str]) -> dict[str, Item]:
        return records.items.get(ids) if (records := self._connection.existing()) else {}

    def scan(self) -> Iterator[Item]:
        return records.items.scan() if (records := self._connection.existing()) else iter(())

    def known_photos(self, keys: Collection[str]) -> set[str]:
        return records.photos.known(keys) if (records := self._connection.existing()) else set()

    def write(self, edits: Sequence[Edit], photos: Sequence[Photo]) -> None:
        records = self._records_for(photos[0]) if photos else self._connection.records()
        changes.write(records, edits, photos)
        self._unindexed += len(photos)
        live = records.manifest.live
        if self._unindexed >= INDEX_EVERY and records.version(live).identity.hub.weight:
            records.search(live).optimize()
            self._unindexed = 0

    def delete(self, ids: Collection[str]) -> None:
        changes.delete(self._connection.records(), ids)

    def _records_for(self, photo: Photo) -> Records:
        fingerprint = self._encoder.fingerprint if self._encoder else None
        taps = {name: len(tap) for name, tap in photo.taps.items()}
        records = self._connection.existing() or self._connection.create(fingerprint, taps)
        # Another worker may have made the catalog since this run began.
        theirs = records.manifest.encoder
        if (
            taps != records.manifest.taps
            or bool(theirs) != bool(fingerprint)
            or (theirs and fingerprint and theirs.difference(fingerprint))
        ):
            raise IngestError(
                "another worker made this catalog with another encoder. Use the same."
            )
        records.add_indexes(self._index)
        self._index = ()
        return records
