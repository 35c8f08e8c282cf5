"""What one run has seen: the ids of its rows, and the rows kept for later."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from steerable_ingest.disk_dict import DiskDict
from steerable_ingest.errors import RowError
from steerable_ingest.feeds.row import Row
from steerable_ingest.item import Item


@dataclass(slots=True)
class Entry:
    """A row on its way through the worker."""

    number: int  # counts the feed's distinct ids from 0
    row: Row
    stored: Item | None = None  # the catalog's item of that id, once it has been looked up


class Ledger:
    def __init__(self) -> None:
        # By id: its number, the place of its first row, and all that its rows have stated.
        self._seen: DiskDict[tuple[int, str, dict[str, Any]]] = DiskDict()
        self._deferred: DiskDict[Entry] = DiskDict()
        self.rejected: DiskDict[bool] = DiskDict()  # by id
        self._distinct = self.deferred_rows = 0

    def close(self) -> None:
        for table in self._seen, self._deferred, self.rejected:
            table.close()

    def admit(self, row: Row) -> Entry | None:
        """Return the entry of a new id. A row that only adds columns to an earlier one is deferred.

        Raises RowError for a row that contradicts an earlier one.
        """
        cells, seen = _cells(row), self._seen.get(row.id)
        if seen is None:
            self._seen[row.id] = self._distinct, str(row.place), cells
            self._distinct += 1
            return Entry(self._distinct - 1, row)
        number, place, earlier = seen
        if names := [name for name, cell in cells.items() if earlier.get(name, cell) != cell]:
            raise RowError(
                f'id "{row.id}" is also on an earlier row ({place}) with a different '
                f"{', '.join(names)}; that row wins, so give this one an id of its own"
            )
        if not cells.keys() <= earlier.keys():
            self._seen[row.id] = number, place, earlier | cells
            if "group" in earlier:  # which keeps both rows in one shard
                row = replace(row, fields=row.fields | {"group": earlier["group"]})
            self.defer(Entry(number, row))
        return None

    def is_named(self, id: str) -> bool:
        """Whether any row had this id, even a rejected one."""
        return bool(self._seen.get(id) or self.rejected.get(id))

    def defer(self, entry: Entry) -> None:
        """Keep a row until the feed has been read, joined with any other kept for its id."""
        if kept := self._deferred.get(entry.number):
            entry = Entry(entry.number, _joined(kept.row, entry.row))
        else:
            self.deferred_rows += 1
        self._deferred[entry.number] = entry

    def deferred_entries(self) -> Iterator[Entry]:
        for entry in self._deferred.values():
            self.deferred_rows -= 1
            yield entry


def _cells(row: Row) -> dict[str, Any]:
    """Everything that a row states, in a small form that can be compared."""
    cells: dict[str, Any] = dict(row.fields)
    if row.has_image:
        cells["image"] = row.location or hash(row.image)
    if row.vector is not None:
        cells["vector"] = hash(row.vector.tobytes())
    return cells


def _joined(first: Row, second: Row) -> Row:
    has_photo = first.has_image or first.vector is not None
    vector = second.vector if first.vector is None else first.vector
    fields = second.fields | first.fields
    checks = {**(second.checks or {}), **(first.checks or {})}
    return replace(first if has_photo else second, fields=fields, vector=vector, checks=checks)
