"""The flat parts that a product is drawn from.

Points are written as in SVG, "x,y x,y", with x from -50 to 50 and y from 0 down to 100.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

# "body" takes a variant's color and pattern, "trim" its color alone, and "inside" a dark shade.
Material = Literal["body", "trim", "inside", "wood", "metal", "white"]
Points = NDArray[np.float64]


@dataclass(frozen=True)
class Part:
    material: Material
    points: Points
    width: float = 0  # of a line through the points; 0 fills them


def slab(material: Material, outline: str, radius: float = 2) -> Part:
    return Part(material, _rounded(_parsed(outline), radius))


def mirrored(material: Material, right_half: str, radius: float = 2) -> Part:
    half = _parsed(right_half)
    return Part(material, _rounded(np.vstack([half, half[::-1] * (-1, 1)]), radius))


def oval(material: Material, x: float, y: float, wide: float, high: float) -> Part:
    turn = np.linspace(0, 2 * np.pi, 48)
    return Part(material, np.column_stack([x + wide * np.cos(turn), y + high * np.sin(turn)]))


def line(material: Material, width: float, path: str, radius: float = 50) -> Part:
    points = _parsed(path)
    bends = _rounded(points, radius).reshape(len(points), -1, 2)[1:-1].reshape(-1, 2)
    return Part(material, np.vstack([points[0], bends, points[-1]]), width)


def pair(part: Part) -> list[Part]:
    """Return a part and its mirror image."""
    return [part, Part(part.material, part.points * (-1, 1), part.width)]


def _parsed(text: str) -> Points:
    return np.array([point.split(",") for point in text.split()], float)


def _rounded(corners: Points, radius: float) -> Points:
    """Replace each corner with a Bézier curve that starts at most `radius` away from it."""

    def beside(shift: int) -> Points:
        edge = np.roll(corners, shift, axis=0) - corners
        length = np.linalg.norm(edge, axis=1, keepdims=True)
        return np.asarray(corners + edge * radius / np.maximum(length, 2 * radius))

    t = np.linspace(0, 1, 9)[:, None, None]
    curves = (1 - t) ** 2 * beside(1) + 2 * t * (1 - t) * corners + t**2 * beside(-1)
    return curves.transpose(1, 0, 2).reshape(-1, 2)
