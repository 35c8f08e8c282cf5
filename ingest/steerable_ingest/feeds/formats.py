"""What a platform's export does differently from the plain feed, and the rules that they share."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

from steerable_ingest.availability import Cause
from steerable_ingest.disk_dict import DiskDict
from steerable_ingest.feeds.table import Cells, Record, as_text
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


@dataclass(frozen=True)
class Format:
    title: str
    marks: tuple[set[str], ...]  # a file is in this format if it has a column of each set
    renames: Mapping[str, str] = field(default_factory=dict)
    # Columns that have been used up, or lead to paid files. They become fields only when mapped.
    unused: re.Pattern[str] | None = None
    decimal_mark: str = ""  # where the platform has a rule
    prepare: Callable[[Record], None] = lambda record: None  # what a row needs by itself
    # Gives an image's path or URL from its cell and the folder or URL that it is relative to.
    image_name: Callable[[str, str], str] = lambda image, base: image
    shop: "Shop | None" = None


@dataclass(frozen=True)
class Shop:
    """A first pass indexes the products, and a second completes each item from its product."""

    photos: Callable[[Cells], list[str]]
    # Notes what other rows will need of this one. One with a problem is noted as "broken".
    learn: Callable[[Record, Index], None]
    is_item: Callable[[Cells, Index], bool]
    complete: Callable[[Record, Index], None]  # gives it `id`, `group`, `image` and so on

    def items(self, records: Callable[[], Iterator[Record]]) -> Iterator[Record]:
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


def _prepare_google(record: Record) -> None:
    cells = record.cells
    if "availability" in cells:
        cells.setdefault("available", cells["availability"])
    if not cells.get("category") and cells.get("google_product_category"):
        cells["category"] = cells["google_product_category"]
    has_groups = not {"item_group_id", "item group id"}.isdisjoint(record.table.columns)
    record.stands_alone = has_groups and cells.get("group") is None
    others = set(comma_list(cells.get("additional_image_link")))
    record.extra_photos = len(others - {str(cells.get("image"))})


_GOOGLE = {
    "image_link": "image",
    "item_group_id": "group",
    "product_type": "category",
    "colour": "color",
    "additional_image_link": "additional_image_link",
    "google_product_category": "google_product_category",
}
PLAIN = Format("plain feed", ({"id"}, {"image"}))
GOOGLE = Format(
    "Google Merchant feed",
    ({"id"}, {"image_link", "image link", "item_group_id", "item group id", "availability"}),
    # Google takes spaces for underscores.
    renames=_GOOGLE | {column.replace("_", " "): name for column, name in _GOOGLE.items()},
    unused=re.compile("additional_image_link"),
    decimal_mark=".",
    prepare=_prepare_google,
)
