"""Small feeds, and what a catalog shows of them."""

import numpy as np
from PIL import Image, ImageDraw

from tests.catalogs import garments

INKS = {"red": (200, 30, 30), "blue": (30, 50, 200)}


def row(id, photo=None, **fields):
    """Rows with the same `photo`, which by default is their id, share a vector."""
    chance = np.random.default_rng(list((photo or id).encode()))
    return {"id": id, "vector": chance.normal(size=48).astype(np.float32), **fields}


def clothes():
    return garments(products=16, sizes=("S",))


def stored(catalog):
    return {item.id: item.fields for item in catalog.items.scan()}


def searchable(catalog, **options):
    """The fields of each item that a search can find: one for each photo."""
    hits = catalog.search(vector=np.ones(48), limit=100, include_unavailable=True, **options)
    return {hit.id: hit.fields for hit in hits}


def draw(path, color, sides):
    image = Image.new("RGB", (300, 300), "white")
    ImageDraw.Draw(image).regular_polygon((150, 150, 120), sides, fill=INKS[color])
    image.save(path)
    return {"id": path.stem, "image": str(path), "color": color}
