"""The shapes of mugs, chairs and lamps. `size`, from 0 to 1, varies the proportions."""

from collections.abc import Iterator

from steerable_search.demo.parts import Part, line, mirrored, oval, pair, slab

EXTRAS = ("plain", "saucer", "lidded", "two-handled")
MUGS = ("mug", "latte mug", "barrel mug", "teacup")
LEGS = ("oak", "swivel", "sled", "pedestal")
CHAIRS = ("armchair", "dining chair", "shell chair", "wing chair")
BASES = ("stem", "tripod", "gourd", "stacked")
LAMPS = ("drum lamp", "cone lamp", "dome lamp", "globe lamp")


def mug(extra: str, form: str, size: float) -> Iterator[Part]:
    w, top = 21 + 6 * size, (42 if form == "teacup" else 20) + 10 * size
    sides = {
        "mug": f"{w},{top + 9} {w},82",
        "latte mug": f"{w - 1},{top + 9} {w - 9},82",
        "barrel mug": f"{w + 1},{top + 8} {w + 9},60 {w - 3},82",
        "teacup": f"{w + 1},{top + 9} {w - 4},74 9,82",
    }[form]
    if extra == "saucer":
        yield oval("trim", 0, 81, w + 15, 8)
    reach = w + (23 if form == "barrel mug" else 19)
    grip = line("trim", 5, f"{w - 7},{top + 10} {reach},{top + 4} {reach},68 {w - 11},71")
    yield from pair(grip) if extra == "two-handled" else [grip]
    yield mirrored("body", f"{w},{top} {w},{top + 0.1} {sides}", 5 if form == "mug" else 12)
    yield oval("white", 0, top, w + 0.5, 6)
    if extra == "lidded":
        yield oval("wood", 0, top - 1.5, w + 1.5, 6.5)
        yield oval("wood", 0, top - 7, 4.5, 4)
    else:
        yield oval("inside", 0, top + 0.3, w - 2, 4.3)


def chair(legs: str, form: str, size: float) -> Iterator[Part]:
    w, top = 20 + 6 * size, 7 + 12 * size
    if legs == "swivel":
        yield from pair(line("metal", 2.8, "0,82 23,90"))
        yield line("metal", 4.5, "0,66 0,89")
        yield from (oval("inside", x, 92, 3, 3) for x in (-23, 0, 23))
    elif legs == "sled":
        yield from pair(line("metal", 2.2, f"{w - 3},66 {w + 4},93 {w - 9},86 {w - 9},66", 4))
    elif legs == "pedestal":
        yield mirrored("white", "10,66 3,74 3,86 21,90 21,94", 6)
    else:
        yield from pair(line("wood", 3, f"{w - 10},66 {w - 8},87"))
        yield from pair(line("wood", 3.6, f"{w - 4},66 {w + 1},93"))
    if form == "dining chair":
        yield from pair(line("wood", 3.2, f"{w - 6},{top + 6} {w - 6},58"))
        yield mirrored("body", f"{w},{top} {w - 1},{top + 24}", 5)
    elif form == "shell chair":
        yield mirrored("body", f"{w - 5},{top} {w + 11},46 {w + 2},68", 24)
    elif form == "wing chair":
        yield from pair(slab("trim", f"{w - 6},{top} {w + 11},{top + 2} {w + 4},56 {w - 6},56", 8))
        yield mirrored("body", f"{w - 1},{top - 3} {w - 3},60", 9)
    else:
        yield mirrored("body", f"{w + 3},{top + 8} {w + 3},62", 7)
    yield mirrored("body", f"{w - 3},54 {w + 3},62 {w + 2},70", 5)
    if form in ("armchair", "wing chair"):
        yield from pair(slab("trim", f"{w - 2},44 {w + 11},43 {w + 8},72 {w - 1},72", 5))


def lamp(base: str, form: str, size: float) -> Iterator[Part]:
    w, rim = 24 + 8 * size, 48 - 8 * size
    yield line("metal", 2.6, "0,30 0,62" if base == "tripod" else "0,30 0,88")
    if base == "tripod":
        yield line("wood", 3, "0,58 2,88")
        yield from pair(line("wood", 3.2, "1,56 20,93"))
    elif base == "gourd":
        yield mirrored("trim", "4,54 5,62 21,76 11,93", 12)
    elif base == "stacked":
        yield from (oval("white", 0, y, r + 2, r) for y, r in ((85, 9), (71, 7.5), (59, 6)))
    else:
        yield mirrored("metal", "4,85 18,88 18,93", 3)
    yield oval("white", 0, rim, 6, 6)
    outline, radius = {
        "drum lamp": (f"{w - 2},12 {w - 2},{rim}", 2),
        "cone lamp": (f"9,8 {w + 2},{rim}", 2),
        "dome lamp": (f"{w - 4},11 {w + 3},{rim - 1} {w + 3},{rim}", 26),
        "globe lamp": (f"12,5 {w},16 {w},{rim - 6} 12,{rim + 6}", 20),
    }[form]
    yield mirrored("body", outline, radius)
