"""Tell a placeholder, such as "photo coming soon", from a photo that one product's sizes share."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from steerable_ingest.item import Item
from steerable_search.model.families import Families, families_of

MANY_PRODUCTS = 5
# Added to a placeholder's hub term. Similarities lie between -1 and 1, so it ranks below them all.
PLACEHOLDER_HUB = 30.0
# So many items with like titles may be one product, in sizes that no field states.
UNSTATED_SIZES = 8

_OPTION = re.compile(r"colou?r|size")
_SIZE = re.compile(r"\d?x*[sl]|m|small|medium|large")
_COLOR_NAMES = "red orange yellow green blue purple pink brown beige white gray black gold silver"
_COLORS: Families = dict.fromkeys(_COLOR_NAMES.split(), ())


def is_placeholder(items: Sequence[Item]) -> bool:
    """Judge a photo by the items that show it."""
    return len(items) >= MANY_PRODUCTS and count_products(items) >= MANY_PRODUCTS


def marks_placeholder(hub: float) -> bool:
    return hub > PLACEHOLDER_HUB / 2


def count_products(items: Iterable[Item]) -> int:
    """Count the groups of some items that share a photo. Without groups, titles tell them apart."""
    groups, others = set(), []
    for item in items:
        # A shop that has no variants lists each size as a product, which is then its own group.
        if item.group and not (item.group == item.id and "title" in item.fields):
            groups.add(item.group)
        else:
            others.append(item)
    repeats = (max(Counter(map(_options, alike)).values()) for alike in _by_title(others))
    return len(groups) + sum(math.ceil(count / UNSTATED_SIZES) for count in repeats)


def _by_title(items: Iterable[Item]) -> Iterator[list[Item]]:
    """Yield runs of items of one category whose titles have most of their words in common."""
    named = [(str(item.fields.get("category")), _name(item), item.id, item) for item in items]
    run: list[Item] = []
    run_category, run_words = "", set[str]()
    for category, name, _, item in sorted(named):
        words = set(name)
        is_like = words == run_words or 2 * len(words & run_words) > max(len(words), len(run_words))
        if not (run and category == run_category and is_like):
            yield from [run] if run else []
            run, run_category, run_words = [], category, words
        run.append(item)
    yield from [run] if run else []


def _name(item: Item) -> list[str]:
    """Return the words of a title, without those for colors and sizes."""
    own = _options(item)
    return [
        word
        for word in _words(item.fields.get("title", ""))
        if not (word in own or _SIZE.fullmatch(word) or families_of(word, _COLORS))
    ]


def _options(item: Item) -> tuple[str, ...]:
    names = sorted(filter(_OPTION.search, item.fields))
    return tuple(word for name in names for word in _words(item.fields[name]))


def _words(cell: object) -> list[str]:
    return re.findall(r"\w+", str(cell).casefold())
