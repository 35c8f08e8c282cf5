"""What the shop exports share: parents to look up, lists of photos, and rules of stock."""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import Any

from steerable_ingest.availability import Cause
from steerable_ingest.disk_dict import DiskDict
from steerable_ingest.feeds.cells import as_text
from steerable_ingest.feeds.formats.plain import Format, Records
from steerable_ingest.feeds.tables.table import Cells, Record
from steerable_ingest.values import as_flag, as_number


class Index(DiskDict[Any]):
    """What a first pass has learned, by kind and key. The keys 7, 7.0 and "7" are one."""

    def add(self, kind: str, key: object, value: object = True) -> bool:
        """Keep the first value for each key, and tell whether this one was it."""
        if is_new := self.find(kind, key) is None:
            self[kind, as_text(key)] = value
        return is_new

    def find(self, kind: str, key: object) -> Any:
        return self.get((kind, as_text(key)))


class Shop(Format):
    """A first pass indexes the products, and a second completes each item from its product."""

    has_parents = True

    def items(self, records: Records) -> Iterator[Record]:
        with closing(Index()) as index:
            record, unused_photos = None, 0
            for record in records():
                unused_photos += sum(index.add("photo", url) for url in self.photos(record.cells))
                self.learn(record, index)
            for record in records():
                if record.problem or self.is_item(record.cells, index):
                    self.complete(record, index)
                    if index.find("photo", image := record.cells.get("image")):
                        unused_photos -= index.add("shown", image)
                    yield record
            if record:
                record.table.unused_photos = unused_photos

    def photos(self, cells: Cells) -> list[str]:
        raise NotImplementedError

    def learn(self, record: Record, index: Index) -> None:
        """Note what other rows will need of this one. One with a problem is noted as "broken"."""
        raise NotImplementedError

    def is_item(self, cells: Cells, index: Index) -> bool:
        raise NotImplementedError

    def complete(self, record: Record, index: Index) -> None:
        """Give the record the cells of a plain feed: `id`, `group`, `image` and so on."""
        raise NotImplementedError


def reject_if_product_broken(record: Record, product: object, index: Index) -> bool:
    """Without its product's row, a variant would lose its title and its status."""
    if row := index.find("broken", product):
        record.problem = record.problem or f"its product's row, {row}, cannot be read"
    return bool(row)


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


def set_available(record: Record, answers: Mapping[Cause, object | None]) -> None:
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
