"""Fold a shop's own names, such as "Navy" and "midnight blue", into families such as blue."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

from steerable_search.errors import UsageError

Families = dict[str, tuple[str, ...]]  # each family, and the names that the user adds to it

# A name goes to the first of its families that the user lists.
_KIN = {
    "blue": "navy cobalt indigo azure sapphire denim cerulean marine sky cornflower periwinkle",
    "teal blue green": "teal turquoise aqua cyan petrol aquamarine",
    "green": "olive emerald sage mint lime moss forest jade pistachio hunter",
    "red": "burgundy maroon crimson scarlet wine ruby cherry oxblood bordeaux merlot garnet brick",
    "pink red": "pink rose blush fuchsia magenta salmon raspberry",
    "orange pink red": "coral peach",
    "orange": "tangerine apricot rust terracotta amber pumpkin",
    "yellow": "mustard lemon ochre canary saffron",
    "gold yellow": "gold golden brass",
    "purple": "violet lilac lavender plum mauve aubergine eggplant amethyst grape",
    "brown": "chocolate coffee espresso mocha walnut chestnut cognac mahogany caramel bronze",
    "brown beige": "tan camel",
    "beige brown": "beige taupe sand khaki nude oatmeal biscuit",
    "beige white": "cream ecru champagne",
    "white": "ivory snow chalk alabaster offwhite",
    "gray grey": "gray grey charcoal slate graphite anthracite pewter ash gunmetal smoke",
    "silver gray grey": "silver chrome nickel platinum",
    "black": "jet onyx ebony noir",
    "wood": "wooden oak pine teak walnut beech birch maple mahogany acacia plywood",
    "metal": "steel iron aluminum aluminium brass copper chrome",
    "leather": "nubuck suede nappa calfskin cowhide",
    "wool": "merino cashmere lambswool tweed",
}
_KIN_SETS = [(families.split(), frozenset(names.split())) for families, names in _KIN.items()]
COLORS = (
    *("black", "white", "gray", "beige", "brown", "red", "pink"),
    *("orange", "yellow", "green", "blue", "purple", "gold", "silver"),
)
_MIN_SHARE = 0.3  # of a field's photos: below it, "cherry" may as well be a flavor


def parse_families(values: str | Iterable[str]) -> Families:
    """Read "red,blue" or ["red", "blue=ocean|lagoon"]."""
    families: Families = {}
    for entry in values.split(",") if isinstance(values, str) else values:
        family, _, names = (" ".join(part.casefold().split()) for part in entry.partition("="))
        if family:
            families[family] = tuple(filter(None, map(str.strip, names.split("|"))))
    if len(families) < 2:
        raise UsageError("name two or more values, as in red,blue,green.")
    return families


def families_of(name: str, families: Families) -> list[str]:
    """Return the families of a lower-case name, or none: such an item's value is predicted."""
    if exact := [family for family, names in families.items() if name == family or name in names]:
        return exact
    words = re.findall(r"\w+", name)
    phrase = f" {' '.join(words)} "
    spelled = [f for f, names in families.items() if any(f" {n} " in phrase for n in (f, *names))]
    if spelled:
        return spelled
    for word in reversed(words):  # the last word is the noun: "rose gold"
        for kin, names in _KIN_SETS:
            if word in names and (listed := [family for family in kin if family in families]):
                return listed[:1]
    return []


def natural_families(counts: Mapping[str, int]) -> tuple[str, ...]:
    """Return the built-in colors for a field whose names, with their photos, are colors."""
    known = sum(count for name, count in counts.items() if is_known(name, COLORS))
    return COLORS if known > _MIN_SHARE * sum(counts.values()) else ()


@lru_cache(maxsize=8192)
def shade_of(name: str, families: tuple[str, ...]) -> tuple[str, ...]:
    """Return the built-in families of a name, other than itself: ("red",) for "burgundy"."""
    found = families_of(name, {family: ("grey",) * (family == "gray") for family in families})
    return tuple(family for family in found if family != name)


def is_known(name: str, families: tuple[str, ...]) -> bool:
    return name in families or bool(shade_of(name, families))


def color_words() -> set[str]:
    return {word for _, names in _KIN_SETS for word in names if shade_of(word, COLORS)} | {*COLORS}
