"""Named cells as a file holds them, before any platform's rules."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

Cells = dict[str, Any]
# Tells whether these column names are the header of a feed.
IsHeader = Callable[[list[str]], bool]
VECTOR_COLUMNS = ("vector", "embedding")


@dataclass(slots=True)
class Record:
    """One data row."""

    table: "Table"
    number: int  # as a spreadsheet or an editor shows it
    cells: Cells
    problem: str = ""  # why the cells cannot be trusted
    position: int = 0  # among the data rows of its part of the feed, to find its vector
    extra_photos: int = 0
    base: str = ""  # in place of the table's
    checks: dict[str, bool] | None = None  # as in Row


@dataclass(eq=False)
class Table:
    """One source of a feed. Each kind of file is a subclass."""

    name: str
    base: str  # the folder or URL that image names are relative to
    columns: list[str] = field(default_factory=list)
    size: int | None = None
    cut_short: str = ""

    kind = ""
    unit = "row"

    def __iter__(self) -> Iterator[Record]:
        """Read from the start."""
        raise NotImplementedError


class Place(str):
    """'products.csv, row 214', which also tells the rejects file where that feed's images are."""

    base = ""
