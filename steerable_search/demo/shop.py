"""Draw a shop's catalog: its photos, and a feed with the gaps that real ones have."""

import csv
import os
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps

from steerable_probes.arrays import Vector
from steerable_search.demo.shapes import CATEGORIES, Part
from steerable_search.errors import UsageError

FEED = "products.csv"
COLUMNS = ("id", "image", "group", "title", "category", "color", "pattern", "price")
COLORS = {
    "red": (219, 41, 43),
    "blue": (41, 107, 217),
    "green": (43, 153, 97),
    "yellow": (250, 194, 41),
    "purple": (143, 84, 189),
    "black": (43, 43, 48),
}
UNDYED = {"wood": "#c29161", "metal": "#b8b8bd", "white": "#fffcf5"}
SIDE, OVERSAMPLING = 224, 3
_DOWN, _ACROSS = np.cos(np.mgrid[:SIDE, :SIDE] * np.pi / 9)
PATTERNS = {  # how white each makes each pixel
    "solid": 0 * _DOWN,
    "striped": 0.9 * (4 * _DOWN - 1.8).clip(0, 1),
    "dotted": 0.9 * (5 * abs(_DOWN + _ACROSS) - 7.8).clip(0, 1),
    "checked": 0.3 * ((4 * _DOWN).clip(0, 1) + (4 * _ACROSS).clip(0, 1)),
}
UNLABELED = 0.25  # the share of items whose color cell is empty
# The demo's query. Its variants have no group and state no color: only their photos tell.
QUERY = "shirt-01-red-solid"
MAX_PRODUCTS = 16 * len(CATEGORIES)


def draw_catalog(folder: str | os.PathLike[str], products: int = MAX_PRODUCTS) -> Path:
    """Draw five variants of each product into a folder, and return the feed that lists them.

    A product is the same on every run, however many others are drawn.
    """
    if not 1 <= products <= MAX_PRODUCTS:
        raise UsageError(f"the demo has 1 to {MAX_PRODUCTS} distinct products to draw.")
    feed = Path(folder, FEED)
    if feed.exists() and f"photos/{QUERY}.jpg".encode() not in feed.read_bytes():
        raise UsageError(f"{feed} is not the demo's, and would be overwritten. Name a new folder.")
    Path(folder, "photos").mkdir(parents=True, exist_ok=True)
    rows = [row for number in range(products) for row in _draw_product(feed.parent, number)]
    with feed.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([COLUMNS, *rows])
    return feed


def _draw_product(folder: Path, number: int) -> Iterator[tuple[str, ...]]:
    place, which = divmod(number, len(CATEGORIES))
    category, chance = list(CATEGORIES)[which], Random(number)
    usual_price, features, forms = CATEGORIES[category]
    # Diagonally through the features and forms, so that a few products already differ in both.
    feature, form = list(features)[(place + place // 4) % 4], list(forms)[place % 4]
    # A handle or a leg goes behind the form, and a shoe's fastening over it.
    back, front = (features[feature], forms[form])[:: -1 if category == "shoe" else 1]
    stretch = chance.uniform(0.85, 1.05)
    masks = [(part.material, _mask(part, stretch)) for part in back + front]
    light, title = _light([mask for _, mask in masks]), f"{feature} {form}".capitalize()
    price = f"{round(usual_price * chance.uniform(0.6, 1.6)) - 0.01:.2f}"
    group = f"{category}-{place + 1:02}"
    colors, patterns = chance.sample(list(COLORS), 5), [*PATTERNS, chance.choice(list(PATTERNS))]
    if featured := QUERY.startswith(group):
        colors, patterns = list(COLORS)[:5], ["solid", *PATTERNS]
    elif category == "shirt":  # all come in solid red, so that the query has red look-alikes
        colors = ["red", *[color for color in colors if color != "red"][:4]]
    for color, pattern in zip(colors, patterns, strict=True):
        id = f"{group}-{color}-{pattern}"
        # No two photos are tinted or posed quite alike.
        image, tone = f"photos/{id}.jpg", chance.uniform(0.88, 1.04)
        dye = np.array([tone * level + chance.uniform(-8, 8) for level in COLORS[color]]).clip(
            0, 255
        )
        tilt = chance.uniform(-1.5, 1.5)
        shift = round(chance.uniform(-3, 3)), round(chance.uniform(-2, 2))
        photo = ImageChops.multiply(_paint(masks, dye, pattern), light)
        photo = photo.rotate(tilt, Image.Resampling.BICUBIC, translate=shift, fillcolor="white")
        photo.save(folder / image, quality=92)
        labeled = id == QUERY if featured else chance.random() > UNLABELED
        stated = color if labeled else ""
        yield id, image, "" if featured else group, title, category, stated, pattern, price


def _paint(masks: list[tuple[str, Image.Image]], dye: Vector, pattern: str) -> Image.Image:
    cloth = Image.fromarray((dye + (255 - dye) * PATTERNS[pattern][..., None]).astype(np.uint8))
    trim, inside = (tuple(round(shade * level) for level in dye) for shade in (0.86, 0.42))
    fills: dict[str, Any] = {"body": cloth, "trim": trim, "inside": inside, **UNDYED}
    photo = Image.new("RGB", (SIDE, SIDE), "white")
    for material, mask in masks:
        photo.paste(fills[material], mask=mask)
    return photo


def _light(masks: list[Image.Image]) -> Image.Image:
    """Each part casts a shadow, and darkens toward its lower right edge, which makes it round."""
    light = Image.new("L", (SIDE, SIDE), 255)
    for mask in masks:
        light.paste(180, mask=ImageChops.offset(mask.filter(ImageFilter.GaussianBlur(3)), 1, 3))
        height = ImageChops.offset(mask.filter(ImageFilter.GaussianBlur(7)), -3, -2)
        light.paste(height.point(lambda level: 175 + level * 80 // 255), mask=mask)
    return light.convert("RGB")


def _mask(part: Part, stretch: float) -> Image.Image:
    corners = np.array([point.split(",") for point in part.points.split()], float)
    mirrored = corners[:, 0].min() >= 0
    if corners[0, 0] == 0 and not part.width:
        corners = np.vstack([corners[1:], corners[:0:-1] * (-1, 1)])
    # Each corner becomes a Bézier curve that starts at most its radius away from it.
    edges = np.array([np.roll(corners, shift, axis=0) - corners for shift in (1, -1)])
    lengths = np.linalg.norm(edges, axis=2, keepdims=True)
    before, after = (edges * part.radius / np.maximum(lengths, 2 * part.radius))[:, :, None]
    t = np.linspace(0, 1, 9)[:, None]
    curves = corners[:, None] + (1 - t) ** 2 * before + t**2 * after
    if part.width:  # a line's ends are not corners
        curves[[0, -1]] = corners[[0, -1], None]
    mask, scale = Image.new("L", (SIDE * OVERSAMPLING,) * 2), SIDE * OVERSAMPLING / 106
    points = ((curves * (stretch, 1) + (53, 2)) * scale).ravel().tolist()
    if part.width:
        ImageDraw.Draw(mask).line(points, 255, round(part.width * scale), "curve")
    else:
        ImageDraw.Draw(mask).polygon(points, 255)
    mask = mask.reduce(OVERSAMPLING)
    return ImageChops.lighter(mask, ImageOps.mirror(mask)) if mirrored else mask
