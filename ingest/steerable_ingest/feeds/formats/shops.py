"""What the shop exports share: parents to look up, lists of photos, and rules of stock."""

import json
import re
import sqlite3
from collections.abc import Iterable, Mapping
from typing import Any

from steerable_ingest.feeds.cells import as_text
from steerable_ingest.feeds.table import Cells, Record
from steerable_ingest.values import as_flag, as_number


class Index:
    """What a first pass has learned. It is on disk, so that memory does not grow with the feed."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)  # "" is a temporary file
        self._db.execute("CREATE TABLE known (kind, key, value, PRIMARY KEY (kind, key))")

    def close(self) -> None:
        self._db.close()

    def add(self, kind: str, key: object, value: object = True) -> bool:
        """Keep the first value for each key, and tell whether this one was it."""
        entry = (kind, ascii(as_text(key)), json.dumps(value, default=str))
        return self._db.execute("INSERT OR IGNORE INTO known VALUES (?, ?, ?)", entry).rowcount > 0

    def get(self, kind: str, key: object) -> Any:
        query = "SELECT value FROM known WHERE kind = ? AND key = ?"
        found = self._db.execute(query, (kind, ascii(as_text(key)))).fetchone()
        return json.loads(found[0]) if found else None

    def mark_used(self, photos: Iterable[object]) -> None:
        self.count_unused(photos)

    def count_unused(self, photos: Iterable[object]) -> int:
        """Count those that no item shows, and that have not been counted before."""
        return sum(self.add("photo", photo) for photo in photos if photo)


def comma_list(cell: object) -> list[str]:
    """Split at commas, except those inside a URL, as in ".../w_400,h_400/a.jpg"."""
    if isinstance(cell, list):
        return cell
    text = as_text(cell)
    comma = r",(?=\s|https?://|$)" if "://" in text else r"(?<!\\),"
    return [name for part in re.split(comma, text) if (name := part.strip().replace("\\,", ","))]


def split_tags(cells: Cells) -> None:
    """A filter matches a whole cell or a member of a list, and "sale, new" is two tags."""
    if "tags" in cells:
        cells["tags"] = comma_list(cells["tags"]) or None


def inherit(cells: Cells, parent: Mapping[str, Any]) -> None:
    for name, value in parent.items():
        if cells.get(name) is None:
            cells[name] = value


def meaning(cell: object, words: Mapping[str, bool] | None = None) -> object:
    """Read a cell as yes or no. A blank is no objection, and an unknown word comes back as is."""
    if cell is None:
        return True
    word = as_text(cell).lower().removesuffix(".0")  # pandas saves 1 as 1.0 in a column with blanks
    flag = (words or {}).get(word, as_flag(word))
    return as_text(cell) if flag is None else flag


def in_stock(quantity: object) -> object:
    """Like `meaning`, for a quantity."""
    if quantity is None:
        return True
    number = as_number(as_text(quantity).lstrip("'").replace(",", "."))
    return as_text(quantity) if number is None else number > 0


def stated(cells: Cells, column: str, words: Mapping[str, bool] | None = None) -> object | None:
    """Like `meaning`, but None where the row says nothing."""
    return None if cells.get(column) is None else meaning(cells[column], words)


def set_available(record: Record, answers: Mapping[str, object | None]) -> None:
    """Derive `available` from the answers that the export gives, and note which those are."""
    given = {cause: answer for cause, answer in answers.items() if answer is not None}
    if given:
        record.cells["available"] = all_hold(*given.values())
        record.checks = {cause: answer is not False for cause, answer in given.items()}


def all_hold(*answers: object) -> object:
    """Join what `meaning` gave. An unknown word is passed on, for the row to be rejected."""
    if any(answer is False for answer in answers):
        return False
    return next((answer for answer in answers if answer is not True), True)
