"""How an attribute is defined: what states its value, and what it was learned from."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from steerable_ingest.item import Item, Value
from steerable_ingest.values import as_flag, as_number, split_values
from steerable_probes.attribute import NO, YES, Kind, Stated
from steerable_probes.direction import Method
from steerable_search.model.families import Families, families_of, shade_of


@dataclass(frozen=True)
class Example:
    """A photo from outside the catalog."""

    thumbnail: bytes
    positive: bool


@dataclass(frozen=True)
class Recipe:
    column: str = ""  # the field that states the attribute
    kind: Kind = "one-of"
    families: Families = field(default_factory=dict)
    words: bool = False  # whether CLIP named the families in photos that have no label
    examples: dict[str, bool] = field(default_factory=dict)  # by the key of a catalog photo
    outside: tuple[Example, ...] = ()
    method: Method = "logistic"
    imported: bool = False
    shades_of: tuple[str, ...] = ()  # built-in families that the names belong to, if none are given

    def stated(self, item: Item) -> Stated:
        if item.photo in self.examples:
            return (YES if self.examples[item.photo] else NO,)
        cell = item.fields.get(self.column)
        return None if cell is None else self.read(cell)

    def read(self, cell: Value) -> Stated:
        if self.kind == "numeric":
            return as_number(cell)
        if self.kind == "yes-no":
            flag = as_flag(cell)
            return None if flag is None else (YES if flag else NO,)
        names = [" ".join(name.casefold().split()) for name in split_values(cell)]
        if self.families:
            names = [family for name in names for family in families_of(name, self.families)]
        return tuple(sorted(set(names))) or None

    def families_in(self, names: Iterable[str]) -> tuple[str, ...]:
        """Return the families that these names are shades of."""
        return tuple(sorted({f for name in names for f in shade_of(name, self.shades_of)}))

    def shades_among(self, values: Sequence[str]) -> dict[str, tuple[str, ...]]:
        families = self.families_in(values)
        return {f: tuple(v for v in values if f in self.families_in([v])) for f in families}

    @property
    def origin(self) -> str:
        if self.imported:
            return "imported from another catalog"
        if self.words:
            return "model-labeled: CLIP named the values in a sample of photos"
        return f'the field "{self.column}"' if self.column else "examples"
