"""The plain feed, and what another format may do differently."""

from collections.abc import Callable, Iterator, Mapping
from types import MappingProxyType

from steerable_ingest.feeds.tables.table import Record

Records = Callable[[], Iterator[Record]]  # each call starts a pass over the rows


class Format:
    title = "plain feed"
    renames: Mapping[str, str] = MappingProxyType({})
    # Columns that have been used up, or lead to paid files. They become fields only when mapped.
    unused: Callable[[str], object] | None = None
    decimal_mark = ""  # where the platform has a rule
    has_parents = False  # if so, rows are not items one for one, and it takes two passes
    is_partial = False  # it never names a whole catalog, so nothing may be pruned by it

    def matches(self, columns: set[str]) -> bool:
        return "id" in columns

    def has_ids(self, columns: list[str], mapping: dict[str, str]) -> bool:
        if self.has_parents:
            return True
        column = self.resolve(mapping).get("id", "id")
        return any(self.renames.get(name, name) == column for name in columns)

    def resolve(self, mapping: dict[str, str]) -> dict[str, str]:
        """Put the user's mapping in terms of the renamed columns."""
        return {name: self.renames.get(column, column) for name, column in mapping.items()}

    def items(self, records: Records) -> Iterator[Record]:
        return records()

    def image_name(self, image: str, base: str) -> str:
        """Return the image's path or URL, relative to `base` or absolute."""
        return image
