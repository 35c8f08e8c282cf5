"""Draw a shop's catalog: its photos, and a feed with the gaps that real ones have."""

import csv
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

from steerable_search.demo import shapes
from steerable_search.demo.parts import Part
from steerable_search.demo.studio import PATTERNS, shade
from steerable_search.errors import UsageError

FEED = "products.csv"
COLUMNS = ("id", "image", "group", "title", "category", "color", "pattern", "price")
COLORS = {
    "red": (0.86, 0.16, 0.17),
    "blue": (0.16, 0.42, 0.85),
    "green": (0.17, 0.6, 0.38),
    "yellow": (0.98, 0.76, 0.16),
    "purple": (0.56, 0.33, 0.74),
    "black": (0.17, 0.17, 0.19),
}
UNLABELED = 0.25  # the share of items whose color cell is empty
# The demo's query. Its variants have no group and state no color: only their photos tell.
QUERY = "shirt-01-red-solid"


@dataclass(frozen=True)
class Category:
    name: str
    price: int
    parts: Callable[[str, str, float], Iterable[Part]]
    features: Sequence[str]  # four of each, which combine into sixteen shapes
    forms: Sequence[str]


CATEGORIES = (
    Category("shirt", 30, shapes.shirt, list(shapes.SLEEVES), shapes.SHIRTS),
    Category("mug", 12, shapes.mug, shapes.EXTRAS, shapes.MUGS),
    Category("chair", 190, shapes.chair, shapes.LEGS, shapes.CHAIRS),
    Category("lamp", 70, shapes.lamp, shapes.BASES, shapes.LAMPS),
    Category("bag", 90, shapes.bag, shapes.HANDLES, shapes.BAGS),
    Category("shoe", 80, shapes.shoe, shapes.FASTENINGS, list(shapes.SHOE_TOPS)),
)
MAX_PRODUCTS = 16 * len(CATEGORIES)


def draw_catalog(folder: str | os.PathLike[str], products: int = MAX_PRODUCTS) -> Path:
    """Draw five variants of each product into a folder, and return the feed that lists them.

    A product is the same on every run, however many others are drawn.
    """
    if not 1 <= products <= MAX_PRODUCTS:
        raise UsageError(f"the demo has 1 to {MAX_PRODUCTS} distinct products to draw.")
    feed = Path(folder, FEED)
    if feed.exists() and not _is_drawn(feed):
        raise UsageError(f"{feed} is not the demo's, and would be overwritten. Name a new folder.")
    Path(folder, "photos").mkdir(parents=True, exist_ok=True)
    rows = [row for number in range(products) for row in _draw_product(feed.parent, number)]
    with feed.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([COLUMNS, *rows])
    return feed


def _is_drawn(feed: Path) -> bool:
    with feed.open("rb") as file:
        return f"photos/{QUERY}.jpg".encode() in file.read(1000)


def _draw_product(folder: Path, number: int) -> Iterator[tuple[str, ...]]:
    place, which = divmod(number, len(CATEGORIES))
    category, chance = CATEGORIES[which], Random(number)
    group = f"{category.name}-{place + 1:02}"
    featured = QUERY.startswith(group)
    # Diagonally through the features and forms, so that a few products already differ in both.
    feature = category.features[(place + place // 4) % 4]
    form = category.forms[place % 4]
    shaded = shade(category.parts(feature, form, chance.random()))
    price = f"{round(category.price * chance.uniform(0.6, 1.6)) - 0.01:.2f}"
    for color, pattern in _variants(chance, category, featured):
        id = f"{group}-{color}-{pattern}"
        image, tone = f"photos/{id}.jpg", chance.uniform(0.88, 1.04)
        red, green, blue = (tone * level + chance.uniform(-0.03, 0.03) for level in COLORS[color])
        shaded.photo((red, green, blue), pattern, chance).save(folder / image, quality=92)
        labeled = id == QUERY if featured else chance.random() > UNLABELED
        stated = color if labeled else ""
        title = f"{feature} {form}".capitalize()
        yield id, image, "" if featured else group, title, category.name, stated, pattern, price


def _variants(chance: Random, category: Category, featured: bool) -> Iterator[tuple[str, str]]:
    """Return five colors, with every pattern among them."""
    if featured:
        return zip(list(COLORS)[:5], ["solid", *PATTERNS], strict=True)
    colors = chance.sample(list(COLORS), 5)
    if category.name == "shirt":  # all come in solid red, so that the query has red look-alikes
        colors = ["red", *[color for color in colors if color != "red"][:4]]
    return zip(colors, [*PATTERNS, chance.choice(PATTERNS)], strict=True)
