"""A rejects file that is fed back."""

import json
from collections.abc import Iterator

from steerable_ingest.download import is_url
from steerable_ingest.errors import RowError
from steerable_ingest.feeds.cells import clean_value
from steerable_ingest.feeds.formats.magento import media_name
from steerable_ingest.feeds.formats.plain import Format, Records
from steerable_ingest.feeds.table import Record
from steerable_ingest.values import spreadsheet_restored

CAUSE = "rejected because"
IMAGE_BASE = "rejected image folder"
JSON_CELLS = "rejected json cells"  # names the lists, numbers and booleans, which CSV would lose
UNCHANGED = "(unchanged)"  # for a field that the row did not mention: an empty cell would clear it


class RejectedRows(Format):
    title = "rejected rows"

    def matches(self, columns: set[str]) -> bool:
        return "id" in columns and not columns.isdisjoint((CAUSE, IMAGE_BASE))

    def resolve(self, mapping: dict[str, str]) -> dict[str, str]:
        return {}  # it was applied before the rows were rejected

    def items(self, records: Records) -> Iterator[Record]:
        for record in records():
            record.cells = {
                spreadsheet_restored(name): (
                    spreadsheet_restored(cell) if isinstance(cell, str) else cell
                )
                for name, cell in record.cells.items()
                if name != CAUSE and cell != UNCHANGED
            }
            names = _from_json(record.cells.pop(JSON_CELLS, None))
            for name in record.cells.keys() & (names if isinstance(names, list) else ()):
                record.cells[name] = _from_json(record.cells[name])
            base = record.cells.pop(IMAGE_BASE, None)
            if base and not is_url(record.table.base):  # a stranger must not pick a local folder
                record.base = str(base)
            yield record

    def image_name(self, image: str, base: str) -> str:
        return media_name(image, base)


def _from_json(cell: object) -> object:
    """A cell that was retyped as something else stays text."""
    if not isinstance(cell, str):
        return cell
    try:
        value = json.loads(cell.lower() if cell in ("TRUE", "FALSE") else cell)  # as Excel saves
        return cell if isinstance(value, dict) else clean_value(value)
    except (ValueError, RecursionError, RowError):
        return cell
