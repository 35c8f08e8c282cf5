"""The rules by which a row and its stored item become the new item."""

from collections.abc import Callable
from functools import partial

from steerable_ingest.availability import with_availability
from steerable_ingest.download import is_url
from steerable_ingest.errors import IngestError, RowError
from steerable_ingest.feeds.row import Rejection, Row
from steerable_ingest.item import Fields, Item
from steerable_ingest.job import IngestOptions
from steerable_ingest.originals import for_messages, is_unchanged_file
from steerable_ingest.vectors import photo_of_vector
from steerable_ingest.worker.ledger import Entry, Loaded, rejection_of
from steerable_ingest.worker.loader import PhotoLoader
from steerable_ingest.worker.writer import BatchWriter


class Merger:
    """Without a loader, the catalog is one of supplied vectors."""

    def __init__(
        self,
        options: IngestOptions,
        loader: PhotoLoader | None,
        writer: BatchWriter,
        on_rejection: Callable[[Rejection], None],
    ) -> None:
        self._options, self._loader, self._writer = options, loader, writer
        self._on_rejection = on_rejection
        self._dimension = options.dimension

    def brings_photo(self, row: Row) -> bool:
        if row.vector is not None:
            return True
        return self._loader is not None and (bool(row.location) or row.image is not None)

    def merge(self, entry: Entry, stored: Item | None) -> None:
        source = self._options.source
        entry = Entry(entry.number, with_availability(entry.row, stored))
        if source and stored and stored.source not in ("", source):
            cause = f'id "{stored.id}" belongs to the source "{stored.source}"'
            self._reject(entry.row, f"{cause}; use another id, or delete that item first")
        elif self._loader:
            self._merge_with_image(entry, stored, self._loader)
        else:
            self._merge_with_vector(entry, stored)

    def _merge_with_image(self, entry: Entry, stored: Item | None, loader: PhotoLoader) -> None:
        row = entry.row
        if row.vector is not None:
            raise IngestError(
                f"{row.place} has a vector, but this catalog embeds its own images. "
                "Ingest vectors into a new catalog (--catalog NAME), or leave them out of the feed."
            )
        if row.image is not None:
            loader.request(row, stored, partial(self._merge_loaded, entry, stored, ""))
        elif not row.location:
            if stored and "image" not in row.fields:
                self._keep_photo(entry, stored)
            else:
                self._fail(entry, stored, "no image is given; name a file or a URL")
        elif not is_url(row.location) and not self._options.may_read(row.location):
            self._reject(row, "local files are not accepted here; give the image's URL")
        elif stored and stored.location == row.location and is_unchanged_file(stored):
            self._keep_photo(entry, stored)
        else:
            loader.request(row, stored, partial(self._merge_loaded, entry, stored, row.location))

    def _merge_loaded(
        self, entry: Entry, stored: Item | None, location: str, loaded: Loaded
    ) -> None:
        if not loaded.failure:
            self._write(entry, stored, loaded.key, location, loaded.stamp)
        elif location:
            self._fail(entry, stored, f'image "{for_messages(location)}": {loaded.failure}')
        else:
            self._fail(entry, stored, loaded.failure)

    def _merge_with_vector(self, entry: Entry, stored: Item | None) -> None:
        vector = entry.row.vector
        if vector is None:
            if stored:
                self._keep_photo(entry, stored)
            else:
                cause = "no vector is given, and this catalog has no encoder to embed an image"
                self._reject(entry.row, cause)
            return
        try:
            photo = photo_of_vector(vector, self._dimension)
        except RowError as error:
            self._fail(entry, stored, str(error))
            return
        self._dimension = len(vector)
        if not stored or stored.photo != photo.key:
            self._writer.add_supplied(photo)
        self._write(entry, stored, photo.key, "", "")

    def _fail(self, entry: Entry, stored: Item | None, cause: str) -> None:
        """A stored item still takes the other fields, and `image` goes on naming its photo."""
        number, row = entry
        if stored:
            fields = {name: value for name, value in row.fields.items() if name != "image"}
            self._keep_photo(Entry(number, Row(row.id, fields, row.place)), stored)
            cause += " (the item keeps its earlier photo)"
        self._reject(row, cause)

    def _keep_photo(self, entry: Entry, stored: Item) -> None:
        self._write(entry, stored, stored.photo, stored.location, stored.stamp)

    def _write(
        self, entry: Entry, stored: Item | None, photo: str, location: str, stamp: str
    ) -> None:
        number, row = entry
        cells = stored.fields | row.fields if stored else row.fields
        fields: Fields = {name: value for name, value in cells.items() if value is not None}
        source = self._options.source or (stored.source if stored else "")
        self._writer.add(number, Item(row.id, fields, photo, source, location, stamp), stored)

    def _reject(self, row: Row, cause: str) -> None:
        self._on_rejection(rejection_of(row, cause))
