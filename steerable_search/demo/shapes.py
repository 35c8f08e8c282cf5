"""The shapes of the products: four forms and four features combine into sixteen of each category.

Points are written as in SVG, "x,y x,y", with x from -50 to 50 and y from 0 down to 100.
A part with no negative x is mirrored, and an outline that starts at x = 0 is joined to its image.
"""

from typing import NamedTuple


class Part(NamedTuple):
    material: str  # "body" takes a variant's color and pattern, and "trim" its color alone
    points: str
    radius: float = 2  # of the corners
    width: float = 0  # of a line through the points; 0 fills them


Choices = dict[str, list[Part]]

TORSO = Part("body", "0,14 9,14 24,20 22,40 21,62 23,85 8,87", 4)
SLEEVES = {
    "short-sleeve": [Part("body", "17,18 27,21 43,39 32,48 20,37"), TORSO],
    "long-sleeve": [Part("body", "17,18 28,21 38,48 43,79 34,81 28,54 19,38"), TORSO],
    "bell-sleeve": [Part("body", "17,18 27,21 36,41 49,59 30,67 27,50 20,38"), TORSO],
    "sleeveless": [Part("body", "0,14 9,14 18,17 17,32 22,41 21,62 23,85 8,87", 4)],
}
SHIRTS = {
    "shirt": [Part("white", "0,20 1,20 1,87"), Part("trim", "8,10 14,16 10,29 0,22", 1)],
    "tee": [Part("inside", "0,13 10,13 9,25", 9)],
    "v-neck": [Part("inside", "0,14 10,14 0.3,34", 1)],
    "hoodie": [Part("trim", "0,4 9,4 17,14 14,28", 8), Part("inside", "0,8 7,8 11,15 1,26", 6)],
}
EXTRAS = {
    "plain": [Part("trim", "-12,44 -43,38 -43,70 -12,71", 50, 5)],
    "saucer": [Part("trim", "0,74 42,74 34,89", 20), Part("trim", "-12,46 -40,42 -12,72", 50, 5)],
    "wood-handle": [Part("wood", "-12,46 -42,46 -42,68 -12,68", 4, 5)],
    "two-handled": [Part("trim", "12,44 43,38 43,70 12,71", 50, 5)],
}
MUGS = {
    "mug": [Part("body", "0,25 24,25 24,82", 5), Part("white", "0,20 25,20 25,31", 25)],
    "latte mug": [Part("body", "0,16 25,16 15,82", 4), Part("white", "0,11 26,11 26,22", 25)],
    "barrel mug": [Part("body", "0,24 18,24 33,58 21,82", 9), Part("wood", "0,20 21,20 21,30", 9)],
    "teacup": [Part("body", "0,38 31,38 24,72 9,82", 7), Part("white", "0,33 31,33 31,45", 25)],
}
SEAT = Part("body", "0,54 20,54 26,62 25,70", 5)
LEGS = {
    "oak": [Part("wood", "13,66 15,87", width=3), Part("wood", "19,66 24,93", width=3.6)],
    "swivel": [Part("metal", "1,66 1,83 24,91", width=3)],
    "sled": [Part("metal", "20,66 27,93 14,86 14,66", 4, 2.2)],
    "pedestal": [Part("white", "0,66 10,66 3,74 3,86 21,90 21,94", 6)],
}
CHAIRS = {
    "armchair": [Part("body", "0,21 26,21 26,62", 7), SEAT, Part("trim", "21,44 35,43 28,76", 6)],
    "dining chair": [Part("wood", "17,19 17,58", 0, 3), Part("body", "0,13 23,13 22,37", 5), SEAT],
    "shell chair": [Part("body", "0,13 18,13 34,46 25,68", 24), SEAT],
    "wing chair": [Part("trim", "9,13 35,15 26,62", 8), Part("body", "0,9 22,9 20,60", 9), SEAT],
}
BASES = {
    "stem": [Part("metal", "0,30 1.5,30 1.5,85 18,88 18,93")],
    "tripod": [Part("wood", "1,30 1,56 20,93", width=3), Part("wood", "0,56 1.5,56 1.5,88")],
    "gourd": [Part("trim", "0,30 4,30 5,62 21,76 11,93", 12)],
    "stacked": [Part("white", "0,30 2,30 2,50 10,58 3,65 13,72 3,79 16,93", 5)],
}
LAMPS = {
    "drum lamp": [Part("body", "0,12 26,12 26,44")],
    "cone lamp": [Part("body", "0,8 9,8 30,44")],
    "dome lamp": [Part("body", "0,11 24,11 31,43 31,44", 26)],
    "globe lamp": [Part("body", "0,5 12,5 28,16 28,38 12,50", 20)],
}
HANDLES = {
    "top-handle": [Part("wood", "13,44 13,18 0,18", 11, 3.4)],
    "shoulder": [Part("trim", "22,47 13,5 0,5", 50, 3)],
    "ring-handle": [Part("metal", "0,17 11,17 18,30 7,42", 50, 2.6)],
    "twin-handle": [Part("wood", "3,43 1,12 22,12 20,43", 50, 2.2)],
}
BAGS = {
    "tote": [Part("body", "0,38 33,38 26,90", 3), Part("trim", "0,37 34,37 33,43", 1)],
    "satchel": [Part("body", "0,38 31,38 32,86", 5), Part("wood", "16,38 16,70", width=4)],
    "saddle bag": [Part("body", "0,38 26,38 34,70 19,90", 9), Part("trim", "0,37 28,37 16,68", 9)],
    "bucket bag": [Part("body", "0,38 23,38 20,48 31,72 27,90", 8)],
}
SOLE = Part("white", "-44,73 45,73 45,83 -44,83", 5)
SHOES = {
    "sneaker": [Part("body", "-39,48 -22,52 -7,46 16,60 41,65 44,77 -42,77", 7), SOLE],
    "high-top": [Part("body", "-39,31 -7,29 -3,47 16,60 41,65 44,77 -42,77", 7), SOLE],
    "ankle boot": [Part("body", "-37,26 -7,24 -3,47 41,66 44,80 8,80 -24,68 -26,82 -40,82", 5)],
    "tall boot": [Part("body", "-39,8 -5,6 -5,48 41,66 44,80 8,80 -24,68 -26,82 -38,82", 5)],
}
FASTENINGS = {
    "lace-up": [Part("white", "-4,50 -8,58 3,54 -2,62 10,58 4,66 16,62", 0, 1.8)],
    "buckled": [Part("wood", "-3,50 -17,67", width=5.5)],
    "pull-on": [Part("inside", "-28,52 -15,52 -17,65 -26,65", 5)],
    "side-stripe": [Part("white", "-36,58 -5,70 32,68", 50, 3)],
}

# A category's usual price, its features and its forms.
CATEGORIES: dict[str, tuple[int, Choices, Choices]] = {
    "shirt": (30, SLEEVES, SHIRTS),
    "mug": (12, EXTRAS, MUGS),
    "chair": (190, LEGS, CHAIRS),
    "lamp": (70, BASES, LAMPS),
    "bag": (90, HANDLES, BAGS),
    "shoe": (80, FASTENINGS, SHOES),
}
