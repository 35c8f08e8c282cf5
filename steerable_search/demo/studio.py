"""Shade a product's parts once, and then photograph it in any color and pattern."""

from collections.abc import Iterable
from dataclasses import dataclass
from random import Random

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

from steerable_search.demo.parts import Part

SIDE = 224
OVERSAMPLING = 3
PATTERNS = ("solid", "striped", "dotted", "checked")
DYED = {"body": 1.0, "trim": 0.86, "inside": 0.42}  # how bright each is
UNDYED = {"wood": (0.76, 0.57, 0.38), "metal": (0.72, 0.72, 0.74), "white": (1.0, 0.99, 0.96)}

Pixels = NDArray[np.float32]
Color = tuple[float, float, float]


@dataclass(frozen=True)
class Shaded:
    undyed: Pixels  # red, green and blue of all that no variant changes
    dyed: Pixels  # how much light the variant's color gets
    patterned: Pixels  # the part of that light which falls on the pattern

    def photo(self, color: Color, pattern: str, chance: Random) -> Image.Image:
        """No two photos are posed quite alike."""
        white = self.patterned * _pattern(pattern)
        dye = np.array(color, np.float32)[:, None, None]
        light = (self.undyed + white + dye * (self.dyed - white)).clip(0, 1)
        bands = [Image.fromarray(band) for band in (255 * light).astype(np.uint8)]
        return Image.merge("RGB", bands).rotate(
            chance.uniform(-1.5, 1.5),
            Image.Resampling.BICUBIC,
            translate=(round(chance.uniform(-3, 3)), round(chance.uniform(-2, 2))),
            fillcolor="white",
        )


def shade(parts: Iterable[Part]) -> Shaded:
    """Lay the parts one over another. Blurring a part's mask gives it a rounded surface."""
    layers = np.zeros((5, SIDE, SIDE), np.float32)
    undyed, dyed, patterned = layers[:3], layers[3], layers[4]
    undyed += 1
    for part in parts:
        mask = _mask(part)
        cover = _blurred(mask, 0)
        height = _blurred(
            mask, min(13, 1 + float(cover.sum()) ** 0.5 / 9) if not part.width else 1.5
        )
        # Positive where the surface faces the light, which is at the upper left.
        facing = np.roll(height, (-2, -3), (0, 1)) - np.roll(height, (2, 3), (0, 1))
        light = cover * (0.6 + 0.28 * height + 0.14 * _blurred(mask, 1.2) + 0.3 * facing)
        layers *= (1 - cover) * (1 - 0.26 * np.roll(_blurred(mask, 3), (3, 1), (0, 1)))
        undyed += cover * height * facing.clip(0) * 0.55  # a sheen, which shows on black too
        if part.material in DYED:
            dyed += DYED[part.material] * light
            patterned += light * (part.material == "body")
        else:
            undyed += np.array(UNDYED[part.material], np.float32)[:, None, None] * light
    return Shaded(undyed, dyed, patterned)


def _mask(part: Part) -> Image.Image:
    side = SIDE * OVERSAMPLING
    mask, scale = Image.new("L", (side, side)), side / 106
    draw, points = ImageDraw.Draw(mask), ((part.points + np.array([53, 2])) * scale).tolist()
    if part.width:
        draw.line(points, 255, round(part.width * scale))
        for point in points:
            draw.circle(point, part.width * scale / 2 - 0.5, 255)
    else:
        draw.polygon(points, 255)
    return mask.reduce(OVERSAMPLING)


def _blurred(mask: Image.Image, radius: float) -> Pixels:
    return np.asarray(mask.filter(ImageFilter.GaussianBlur(radius)), np.float32) / np.float32(255)


def _pattern(name: str) -> Pixels:
    """Return how white the pattern makes each pixel."""
    down, across = (np.cos(axis * np.pi / 9) for axis in np.ogrid[:SIDE, :SIDE])
    whiteness = {
        "solid": 0 * down,
        "striped": 0.9 * (4 * down - 1.8).clip(0, 1),
        "dotted": 0.9 * (5 * abs(down + across) - 7.8).clip(0, 1),
        "checked": 0.3 * ((4 * down).clip(0, 1) + (4 * across).clip(0, 1)),
    }
    return np.asarray(whiteness[name], np.float32)
