"""The file of rejected rows, which can be fixed in a spreadsheet and fed back."""

import csv
import json
import os
import tempfile
from pathlib import Path
from typing import IO, Self

from steerable_ingest.errors import IngestError
from steerable_ingest.feeds.formats.rejected import CAUSE, IMAGE_BASE, JSON_CELLS, UNCHANGED
from steerable_ingest.feeds.row import Rejection
from steerable_ingest.feeds.table import Place
from steerable_ingest.values import spreadsheet_safe


class RejectsFile:
    """Writes a CSV on leaving the `with` block, if there was a rejection.

    Until then rows wait in a temporary file: the columns are not yet known, and `path` may be
    the very feed that is being read.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self._columns = {"id": None, CAUSE: None}
        self._waiting: IO[str] | None = None

    def __enter__(self) -> Self:
        if self.path.exists() and not (self.path.is_file() and _is_replaceable(self.path)):
            raise IngestError(f"{self.path} is not a file of rejected rows. Name another path.")
        return self

    def add(self, rejection: Rejection) -> None:
        cells, in_json = {}, []
        for name, value in rejection.fields.items():
            if value is None or isinstance(value, str):
                cells[name] = value or ""
            elif name == "available" and isinstance(value, bool):
                cells[name] = "yes" if value else "no"
            else:
                cells[name] = json.dumps(value, ensure_ascii=False)
                in_json.append(name)
        cells |= {"id": rejection.id, CAUSE: str(rejection)}
        self._columns |= dict.fromkeys(cells)
        cells[IMAGE_BASE] = rejection.place.base if isinstance(rejection.place, Place) else ""
        cells[JSON_CELLS] = json.dumps(in_json, ensure_ascii=False)
        self._waiting = self._waiting or tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._waiting.write(json.dumps(cells) + "\n")

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self._waiting is None:
            return
        with self._waiting as waiting:
            self._waiting = None
            # A job that broke off has not seen all the rows that an earlier file holds.
            if error_type is None or not self.path.exists():
                try:
                    self._write(waiting)
                except OSError as error:
                    raise IngestError(
                        f"Rejected rows cannot be written to {self.path}: {error.strerror}."
                    ) from error

    def _write(self, waiting: IO[str]) -> None:
        columns = [*self._columns, IMAGE_BASE, JSON_CELLS]
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_name(f".{self.path.name}.{os.getpid()}")
        waiting.seek(0)
        # Excel needs the byte-order mark. Quotes keep "a;=1" one cell where it splits at ";".
        with draft.open("w", encoding="utf-8-sig", errors="replace", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            writer.writerow(map(spreadsheet_safe, columns))
            for cells in map(json.loads, waiting):
                writer.writerow(spreadsheet_safe(cells.get(name, UNCHANGED)) for name in columns)
        if self.path.is_file():  # it may hold fixes that a stopped job did not reach
            self.path.replace(f"{self.path}.bak")
        draft.replace(self.path)


def _is_replaceable(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.readline(1 << 16)
    return not header or CAUSE.encode() in header or IMAGE_BASE.encode() in header
