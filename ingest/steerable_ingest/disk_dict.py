"""A dict in a temporary file, so that memory does not grow with the feed."""

import pickle
import sqlite3
from collections.abc import Iterator
from typing import Generic, TypeVar

V = TypeVar("V")


class DiskDict(Generic[V]):
    """Only what this process pickled is ever unpickled: the file has no name and ends with it.

    Keys are stored as `ascii(key)`, since SQLite refuses a file name that is not UTF-8.
    """

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)  # "" is a temporary file
        self._db.executescript("PRAGMA journal_mode = OFF; CREATE TABLE dict (key UNIQUE, value)")

    def close(self) -> None:
        self._db.close()

    def get(self, key: object) -> V | None:
        found = self._db.execute("SELECT value FROM dict WHERE key = ?", (ascii(key),)).fetchone()
        return pickle.loads(found[0]) if found else None

    def __setitem__(self, key: object, value: V) -> None:
        self._db.execute("REPLACE INTO dict VALUES (?, ?)", (ascii(key), pickle.dumps(value)))

    def values(self) -> Iterator[V]:
        """Yield them in the order in which they were last set."""
        found = self._db.execute("SELECT value FROM dict ORDER BY rowid")
        return (pickle.loads(value) for (value,) in found)
