"""Draw the photos to fit on: all of a small catalog, and whole groups of a large one."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from heapq import nsmallest

import numpy as np

from steerable_ingest.item import Item
from steerable_probes.arrays import Indices
from steerable_probes.attribute import Stated
from steerable_search.errors import TrainingError
from steerable_search.model.category import CategoryField, find_category
from steerable_search.model.recipe import Recipe
from steerable_search.storage.items import TapRows
from steerable_search.storage.paging import pages
from steerable_search.storage.records import Records

SIZE = 12_000  # photos of each pool: any, labeled and grouped
MAX_GROUPS = 2  # a photo that more groups share is a placeholder
PHOTOS_PER_KIND = 8  # on average; a field with fewer to a value is like a title or a price
_ITEMS_KEPT = 8  # of one photo: enough to see whether they disagree
# A shop's bookkeeping says nothing of what a photo shows.
_OF_SALE = re.compile(r"(un)?availab.*|status|published|inventory .*|stock|qty")


@dataclass(frozen=True)
class Sample:
    """A row for each distinct photo."""

    items: list[list[Item]]
    taps: TapRows
    groups: Indices

    def __len__(self) -> int:
        return len(self.items)

    def labels(self, recipe: Recipe) -> list[Stated]:
        """A photo teaches nothing if its items disagree, or if it is a placeholder."""
        labels: list[Stated] = []
        for items in self.items:
            stated = {recipe.stated(item) for item in items} - {None}
            labels.append(stated.pop() if len(stated) == 1 and not _is_placeholder(items) else None)
        return labels

    @cached_property
    def firsts(self) -> list[Item]:
        """The item that stands for each photo."""
        return [items[0] for items in self.items]

    @cached_property
    def category(self) -> CategoryField | None:
        return find_category(self.firsts)

    @cached_property
    def categories(self) -> list[str | None]:
        field = self.category
        return [field.read(item.fields) if field else None for item in self.firsts]

    def without_groups(self, rows: Indices) -> "Sample":
        groups = self.groups.copy()
        groups[rows] = groups.max() + 1 + np.arange(len(rows))
        return replace(self, groups=groups)

    def other_fields(self, but: Collection[str]) -> dict[str, Indices]:
        """Code the fields that sort photos into kinds, unlike titles or prices. -1 is unknown."""
        columns: dict[str, dict[int, str]] = {}
        for row, (first, *others) in enumerate(self.items):
            for name, value in first.fields.items():
                if all(other.fields.get(name) == value for other in others):
                    columns.setdefault(name, {})[row] = str(value).casefold()
        coded = {}
        for name, cells in columns.items():
            codes = {cell: code for code, cell in enumerate(Counter(cells.values()))}
            is_attribute = name not in (*but, "image", "group") and not _OF_SALE.fullmatch(name)
            if is_attribute and 2 <= len(codes) <= min(500, len(cells) / PHOTOS_PER_KIND):
                coded[name] = np.full(len(self), -1, np.intp)
                coded[name][list(cells)] = [codes[cell] for cell in cells.values()]
        return coded


def draw_sample(records: Records, recipes: Sequence[Recipe], size: int = SIZE) -> Sample:
    columns = [recipe.column for recipe in recipes]

    def labels(item: Item) -> list[object]:
        examples = [recipe.examples.get(item.photo) for recipe in recipes]
        return [*map(item.fields.get, columns), *examples]

    by_photo = _choose(records.items.scan(), labels, size)
    parts = [records.photos.taps(page) for page in pages(sorted(by_photo))]
    items = [sorted(by_photo[key], key=lambda item: item.id) for keys, _ in parts for key in keys]
    if not items:
        raise TrainingError("the catalog has no items. Add some with: steer ingest")
    taps = {
        name: np.concatenate([each[name] for _, each in parts]) for name in records.manifest.taps
    }
    names = [_group_name(each) for each in items]
    codes = {name: code for code, name in enumerate(dict.fromkeys(names))}
    return Sample(items, taps, np.array([codes[name] for name in names], np.intp))


def stable_hash(text: str) -> int:
    """Return 64 bits. A checksum would not do: it is linear, so similar ids get related bits."""
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])


def _choose(
    items: Iterable[Item], labels: Callable[[Item], list[object]], size: int
) -> dict[str, list[Item]]:
    """Keep each pool's photos of lowest hash. The hash is the group's, so groups stay whole."""
    kept: dict[str, list[Item]] = {}
    pools: list[dict[str, int]] = [{}, {}, {}]
    bars = [2**64] * 3

    def trim() -> dict[str, list[Item]]:
        for index, pool in enumerate(pools):
            if len(pool) > size:
                lowest = nsmallest(size, ((rank, photo) for photo, rank in pool.items()))
                pools[index], bars[index] = {photo: rank for rank, photo in lowest}, lowest[-1][0]
        return {photo: kept[photo] for pool in pools for photo in pool}

    for item in items:
        group, said = item.group, labels(item)
        rank = stable_hash(group or item.photo)
        for index, belongs in enumerate((True, any(each is not None for each in said), group)):
            if belongs and rank <= bars[index]:
                pools[index][item.photo] = rank
                kept.setdefault(item.photo, [])
        if (same := kept.get(item.photo)) is not None and len(same) < _ITEMS_KEPT:
            if len(same) < 3 or all((o.group, labels(o)) != (group, said) for o in same):
                same.append(item)
            if len(pools[0]) > 1.5 * size or len(kept) > 4 * size:
                kept = trim()
    return trim()


def _is_placeholder(items: list[Item]) -> bool:
    return len({item.group for item in items}) > MAX_GROUPS


def _group_name(items: list[Item]) -> tuple[str, str]:
    group = "" if _is_placeholder(items) else items[0].group
    return (group, "") if group else ("", items[0].photo)
