"""Write predictions as they come, so that a catalog of any size takes little memory."""

import csv
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, TextIO

from steerable_search.cli.terminal import as_json_text, printable

if TYPE_CHECKING:
    from steerable_search.model.report import Prediction


def write_csv(predictions: Iterable["Prediction"], file: TextIO) -> None:
    from steerable_ingest.values import spreadsheet_safe

    shown = printable if file is sys.stdout else str
    # Quotes keep "a;=1" one cell in a spreadsheet that splits at ";".
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(["id", "value", "probability", "stated"])
    for each in predictions:
        cells = (each.id, each.value, each.probability, each.stated)
        writer.writerow(spreadsheet_safe(shown(c)) if isinstance(c, str) else c for c in cells)


def write_json(predictions: Iterable["Prediction"], file: TextIO) -> None:
    file.write("[")
    for number, each in enumerate(predictions):
        file.write(f"{',' if number else ''}\n  {as_json_text(each)}")
    file.write("\n]\n")
