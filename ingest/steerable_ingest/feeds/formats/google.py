"""Google Merchant feeds."""

import re
from collections.abc import Iterator

from steerable_ingest.feeds.formats.plain import Format, Records
from steerable_ingest.feeds.formats.shops import comma_list
from steerable_ingest.feeds.tables.table import Record

_NAMES = {
    "image_link": "image",
    "item_group_id": "group",
    "product_type": "category",
    "colour": "color",
    "additional_image_link": "additional_image_link",
    "google_product_category": "google_product_category",
}


class Google(Format):
    title = "Google Merchant feed"
    # Google takes spaces for underscores.
    renames = _NAMES | {column.replace("_", " "): name for column, name in _NAMES.items()}
    unused = re.compile("additional_image_link").fullmatch
    decimal_mark = "."

    def matches(self, columns: set[str]) -> bool:
        marks = ("image_link", "image link", "item_group_id", "item group id", "availability")
        return "id" in columns and not columns.isdisjoint(marks)

    def items(self, records: Records) -> Iterator[Record]:
        for record in records():
            cells = record.cells
            if "availability" in cells:
                cells.setdefault("available", cells["availability"])
            if not cells.get("category") and cells.get("google_product_category"):
                cells["category"] = cells["google_product_category"]
            others = set(comma_list(cells.get("additional_image_link")))
            record.extra_photos = len(others - {str(cells.get("image"))})
            yield record
