"""Catalogs of made-up vectors, in which a product and its attributes are known exactly."""

import numpy as np

COLORS = ("red", "blue", "green", "black")
SIZES = ("S", "M", "L")
DIMENSION = 48


def garments(products=40, sizes=SIZES, seed=0):
    """Rows for `Catalog.ingest`: each product in three of the four colors, whose sizes share a
    vector. Material, sleeves and heel height belong to the product, and show in its vectors."""
    chance = np.random.default_rng(seed)
    color_axes = np.eye(DIMENSION)[: len(COLORS)]
    wool_axis, sleeves_axis, heel_axis = np.eye(DIMENSION)[4:7]
    rows = []
    for product in range(products):
        shape = np.r_[np.zeros(7), chance.normal(size=DIMENSION - 7)] / 6
        wool, sleeves, heel = product % 2, product // 2 % 2, round(chance.uniform(1, 10), 1)
        shape += 0.7 * wool * wool_axis + 0.7 * sleeves * sleeves_axis + heel / 8 * heel_axis
        for index, color in enumerate(COLORS):
            if index == product % len(COLORS):
                continue
            vector = shape + 0.8 * color_axes[index] + chance.normal(size=DIMENSION) / 25
            rows += [
                {
                    "id": f"P{product}-{color}-{size}",
                    "group": f"P{product}",
                    "title": f"Product {product}",
                    "color": color,
                    "size": size,
                    "material": "wool" if wool else "cotton",
                    "sleeves": "yes" if sleeves else "no",
                    "heel_height": heel,
                    "price": 20 + 5 * product + place,
                    "vector": vector.astype(np.float32),
                }
                for place, size in enumerate(sizes)
            ]
    return rows


def without_groups():
    """Garments in one size, whose products only their titles name."""
    rows = garments(sizes=["S"])
    return [row | {"group": "", "title": f"The style{row['group']} tee"} for row in rows]
