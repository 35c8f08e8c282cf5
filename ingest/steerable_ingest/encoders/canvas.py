"""Fit whole photos onto the few canvas sizes that a model takes, and draw pictures to test it."""

import math
from collections.abc import Sequence
from random import Random

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

Size = tuple[int, int]  # width, height
_ASPECTS = (2 / 3, 4 / 5, 1, 5 / 4, 3 / 2)


def grids(patches: int) -> list[Size]:
    """Columns and rows from portrait to landscape, so that few patches are spent on padding."""
    return [(round(math.sqrt(patches * a)), round(math.sqrt(patches / a))) for a in _ASPECTS]


def nearest_canvas(image: Image.Image, canvases: Sequence[Size]) -> int:
    misfit = [abs(math.log(image.width / image.height * h / w)) for w, h in canvases]
    return misfit.index(min(misfit))


def padded(image: Image.Image, canvas: Size) -> NDArray[np.uint8]:
    """Center the image on its own border color. A crop would cut off hems and sleeves."""
    scale = min(canvas[0] / image.width, canvas[1] / image.height)
    width, height = max(1, round(image.width * scale)), max(1, round(image.height * scale))
    pixels = np.asarray(image.resize((width, height), Image.Resampling.BICUBIC))
    border = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    result = np.empty((canvas[1], canvas[0], 3), np.uint8)
    result[:] = np.median(border, axis=0)
    left, top = (canvas[0] - width) // 2, (canvas[1] - height) // 2
    result[top : top + height, left : left + width] = pixels
    return result


def drawn_image() -> Image.Image:
    """A house under the sun. Stored fingerprints hold its embedding, so it must never change."""
    ramp = Image.linear_gradient("L")
    image = Image.merge(
        "RGB", [ramp, ramp.point(lambda v: 140 + v // 3), ramp.point(lambda _: 235)]
    )
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 200, 255, 255), fill=(70, 140, 60))
    draw.rectangle((50, 120, 170, 215), fill=(235, 220, 180))
    draw.polygon([(35, 120), (110, 55), (185, 120)], fill=(170, 50, 40))
    draw.rectangle((70, 155, 100, 215), fill=(90, 55, 30))
    draw.rectangle((120, 145, 152, 177), fill=(60, 100, 170))
    draw.ellipse((190, 20, 240, 70), fill=(250, 210, 50))
    return image


def photo_like(seed: int) -> Image.Image:
    """Overlapping shapes of all sizes, which have a photo's statistics (the dead leaves model).

    Even seeds fill the frame as a snapshot does, and odd ones lie on white as a product does.
    """
    chance, reach = Random(seed), 0.22 if seed % 2 else 0.5
    image = Image.new("RGB", [(256, 256), (192, 256), (256, 192)][seed % 3], "white")
    draw, tone = ImageDraw.Draw(image), [chance.randint(40, 200) for _ in "rgb"]
    for radius in sorted((4 + 60 * chance.random() ** 6 for _ in range(150)), reverse=True):
        light = chance.randint(-60, 60)
        x, y = (side * (0.5 + chance.uniform(-reach, reach)) for side in image.size)
        corners, turn = chance.randint(3, 9), chance.randrange(360)
        color = tuple(level + light + chance.randint(-25, 25) for level in tone)
        draw.regular_polygon((x, y, radius), corners, turn, color)
    return image.filter(ImageFilter.GaussianBlur(0.8))
