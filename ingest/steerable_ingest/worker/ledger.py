"""What one run has seen, in a temporary database so that memory does not grow with the feed."""

import os
import pickle
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from steerable_ingest.feeds.row import Rejection, Row
from steerable_ingest.item import Item

# Only what this process pickled is ever unpickled: the database has no name and ends with it.
_SCHEMA = """
PRAGMA journal_mode = OFF;
CREATE TABLE first_rows (number INTEGER PRIMARY KEY, id TEXT UNIQUE, place TEXT, cells BLOB);
CREATE TABLE rejected (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE deferred (number INTEGER PRIMARY KEY, row BLOB);
CREATE TABLE images (name BLOB PRIMARY KEY, key TEXT, stamp TEXT, failure TEXT) WITHOUT ROWID;
"""


@dataclass(slots=True)
class Entry:
    """A row on its way through the worker."""

    number: int  # counts the feed's distinct ids from 0
    row: Row
    stored: Item | None = None  # the catalog's item of that id, once it has been looked up


class Loaded(NamedTuple):
    """What came of reading an image or a vector: a photo's key, or a failure."""

    key: str = ""
    stamp: str = ""
    failure: str = ""


class Ledger:
    """Methods that take several ids take one chunk of the feed: a thousand at most."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)
        self._distinct = 0
        self.deferred = 0

    def close(self) -> None:
        self._db.close()

    def admit(self, rows: Sequence[Row]) -> tuple[list[Entry], list[Rejection]]:
        """Return the rows whose id is new, and those that contradict an earlier row.

        A row that only adds columns to an earlier one is deferred.
        """
        ids = [row.id for row in rows]
        query = f"SELECT * FROM first_rows WHERE id IN ({_marks(ids)})"
        records = {record[1]: record for record in self._db.execute(query, ids)}
        entries, conflicts = [], []
        for row in rows:
            cells = _cells(row)
            if row.id not in records:
                records[row.id] = (self._distinct, row.id, row.place, pickle.dumps(cells))
                entries.append(Entry(self._distinct, row))
                self._distinct += 1
                continue
            number, _, place, pickled = records[row.id]
            earlier = pickle.loads(pickled)
            if names := [name for name, cell in cells.items() if earlier.get(name, cell) != cell]:
                cause = (
                    f'id "{row.id}" is also on an earlier row ({place}) with a different '
                    f"{', '.join(names)}; that row wins, so give this one an id of its own"
                )
                conflicts.append(row.with_availability(None).rejection(cause))
            elif not cells.keys() <= earlier.keys():
                records[row.id] = (number, row.id, place, pickle.dumps(earlier | cells))
                if "group" in earlier:  # which keeps both rows in one shard
                    row = replace(row, fields=row.fields | {"group": earlier["group"]})
                self.defer(Entry(number, row))
        self._db.executemany("REPLACE INTO first_rows VALUES (?, ?, ?, ?)", records.values())
        return entries, conflicts

    def note_rejected(self, id: str) -> None:
        self._db.execute("REPLACE INTO rejected VALUES (?)", (id,))

    def absent(self, ids: Collection[str]) -> list[str]:
        """Return those of the ids that no row named, not even a rejected one."""
        query = " UNION ".join(
            f"SELECT id FROM {table} WHERE id IN ({_marks(ids)})"
            for table in ("first_rows", "rejected")
        )
        present = {id for (id,) in self._db.execute(query, [*ids, *ids])}
        return [id for id in ids if id not in present]

    def defer(self, entry: Entry) -> None:
        """Keep a row until the feed has been read, joined with any other kept for its id."""
        number, row = entry.number, entry.row
        kept = self._db.execute("SELECT row FROM deferred WHERE number = ?", (number,)).fetchone()
        if kept:
            row = _joined(pickle.loads(kept[0]), row)
        else:
            self.deferred += 1
        self._db.execute("REPLACE INTO deferred VALUES (?, ?)", (number, pickle.dumps(row)))

    def deferred_entries(self) -> Iterator[Entry]:
        for number, pickled in self._db.execute("SELECT * FROM deferred ORDER BY number"):
            self.deferred -= 1
            yield Entry(number, pickle.loads(pickled))

    def remember(self, name: str, loaded: Loaded) -> None:
        """Note what came of an image, named by its location or its key."""
        self._db.execute("REPLACE INTO images VALUES (?, ?, ?, ?)", (os.fsencode(name), *loaded))

    def recall(self, name: str) -> Loaded | None:
        query = "SELECT key, stamp, failure FROM images WHERE name = ?"
        record = self._db.execute(query, (os.fsencode(name),)).fetchone()
        return Loaded(*record) if record else None


def _cells(row: Row) -> dict[str, object]:
    """Everything that a row states, in a small form that can be compared."""
    cells: dict[str, object] = dict(row.fields)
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


def _marks(values: Collection[str]) -> str:
    return ",".join("?" * len(values))
