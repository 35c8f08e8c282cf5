"""Prices such as "1.299", which mean one thing in Boston and another in Berlin."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from steerable_ingest.errors import RowError
from steerable_ingest.feeds.tables.table import Cells, Record, Table
from steerable_ingest.values import readings

_THREE_DIGITS = re.compile(r"[.,](?=[0-9]{3}(?![0-9]))")


class Prices:
    """Settles such a price by the other prices of its file, or else by the platform's rule."""

    def __init__(self, records: Callable[[], Iterable[Record]], usual_mark: str) -> None:
        self._records = records
        self._usual_mark = usual_mark
        self._marks: dict[Table, set[str]] | None = None

    def settle(self, cells: Cells, table: Table) -> None:
        """Respell each doubtful price, so that `as_number` reads it correctly."""
        for name, text in cells.items():
            if "price" in name and isinstance(text, str) and _THREE_DIGITS.search(text):
                if len(numbers := readings(text)) < 2:
                    continue
                whole, fraction = _THREE_DIGITS.sub("", text), _as_fraction(text)
                marks = self._decimal_marks(table) or set(self._usual_mark)
                if len(marks) != 1:
                    raise RowError(
                        f'{name} "{text}" could be {min(numbers.values()):g} or '
                        f'{max(numbers.values()):g}. Write "{whole}" or "{fraction}"'
                    )
                cells[name] = fraction if _THREE_DIGITS.findall(text)[0] in marks else whole

    def _decimal_marks(self, table: Table) -> set[str]:
        if self._marks is None:  # a pass of its own, which few feeds need
            self._marks = defaultdict(set)
            for record in self._records():
                for name, text in record.cells.items():
                    if "price" in name and isinstance(text, str) and not record.problem:
                        found = readings(text)
                        self._marks[record.table].update(found if len(found) == 1 else ())
        return self._marks[table]


def _as_fraction(text: str) -> str:
    return re.sub(r"[.,]([0-9]{3})", r".\g<1>0", text)
