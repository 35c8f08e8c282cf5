"""The file of rejected rows, which can be fixed in a spreadsheet and fed back."""

import csv
import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from steerable_ingest.download import is_url
from steerable_ingest.errors import IngestError, RowError
from steerable_ingest.feeds.formats import Format
from steerable_ingest.feeds.magento import media_name
from steerable_ingest.feeds.table import Record, clean_value
from steerable_ingest.files import replacing
from steerable_ingest.job import Place, Rejection
from steerable_ingest.values import spreadsheet_restored, spreadsheet_safe

CAUSE = "rejected because"
IMAGE_BASE = "rejected image folder"
JSON_CELLS = "rejected json cells"  # names the lists, numbers and booleans, which CSV would lose
UNCHANGED = "(unchanged)"  # for a field that the row did not mention: an empty cell would clear it


@contextmanager
def rejects_file(path: Path) -> Iterator[Callable[[Rejection], None]]:
    """Yield a function that takes rejections. If there was one, write a CSV on leaving.

    Until then rows wait in a temporary file: the columns are not yet known, and `path` may be
    the very feed that is being read.
    """
    if path.exists() and not (path.is_file() and _is_replaceable(path)):
        raise IngestError(f"{path} is not a file of rejected rows. Name another path.")
    with tempfile.SpooledTemporaryFile(2**20, "w+") as rows:
        finished = False
        try:
            yield lambda rejection: print(json.dumps(_cells(rejection)), file=rows)
            finished = True
        finally:
            # A job that broke off has not seen all the rows that an earlier file holds.
            if rows.tell() and (finished or not path.exists()):
                _write(path, rows)


def _cells(rejection: Rejection) -> dict[str, str]:
    cells, in_json = {}, []
    for name, value in rejection.fields.items():
        if value is None or isinstance(value, str):
            cells[name] = value or ""
        elif name == "available" and isinstance(value, bool):
            cells[name] = "yes" if value else "no"
        else:
            cells[name] = json.dumps(value, ensure_ascii=False)
            in_json.append(name)
    cells[IMAGE_BASE] = rejection.place.base if isinstance(rejection.place, Place) else ""
    cells[JSON_CELLS] = json.dumps(in_json, ensure_ascii=False)
    return cells | {"id": rejection.id, CAUSE: str(rejection)}


def _write(path: Path, rows: IO[str]) -> None:
    rows.seek(0)
    names = dict.fromkeys(name for row in rows for name in json.loads(row))
    fields = [name for name in names if name not in ("id", CAUSE, IMAGE_BASE, JSON_CELLS)]
    columns = ["id", CAUSE, *fields, IMAGE_BASE, JSON_CELLS]
    rows.seek(0)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.is_file():  # it may hold fixes that a stopped job did not reach
            shutil.copy(path, f"{path}.bak")
        # Excel needs the byte-order mark. Quotes keep "a;=1" one cell where it splits at ";".
        with (
            replacing(path) as draft,
            draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
        ):
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            writer.writerow(map(spreadsheet_safe, columns))
            for cells in map(json.loads, rows):
                writer.writerow(spreadsheet_safe(cells.get(name, UNCHANGED)) for name in columns)
    except OSError as error:
        raise IngestError(
            f"Rejected rows cannot be written to {path}: {error.strerror}."
        ) from error


def _is_replaceable(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.readline(1 << 16)
    return not header or CAUSE.encode() in header or IMAGE_BASE.encode() in header


def _restore(record: Record) -> None:
    record.cells = {
        spreadsheet_restored(name): spreadsheet_restored(cell) if isinstance(cell, str) else cell
        for name, cell in record.cells.items()
        if name != CAUSE and cell != UNCHANGED
    }
    names = _from_json(record.cells.pop(JSON_CELLS, None))
    for name in record.cells.keys() & (names if isinstance(names, list) else ()):
        record.cells[name] = _from_json(record.cells[name])
    base = record.cells.pop(IMAGE_BASE, None)
    if base and not is_url(record.table.base):  # a stranger must not pick a local folder
        record.base = str(base)


def _from_json(cell: object) -> object:
    """A cell that was retyped as something else stays text."""
    if not isinstance(cell, str):
        return cell
    try:
        value = json.loads(cell.lower() if cell in ("TRUE", "FALSE") else cell)  # as Excel saves
        return cell if isinstance(value, dict) else clean_value(value)
    except (ValueError, RecursionError, RowError):
        return cell


REJECTED = Format(
    "rejected rows",
    ({"id"}, {CAUSE, IMAGE_BASE}),
    prepare=_restore,
    image_name=media_name,
)
