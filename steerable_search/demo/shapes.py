"""The shapes of the products. `size`, from 0 to 1, varies the proportions."""

from collections.abc import Iterator

from steerable_search.demo.parts import Part, line, mirrored, oval, pair, slab

SLEEVES = {
    "short-sleeve": "17,18 27,21 43,39 32,48 20,37",
    "long-sleeve": "17,18 28,21 38,48 43,79 34,81 28,54 19,38",
    "bell-sleeve": "17,18 27,21 36,41 49,59 30,67 27,50 20,38",
    "sleeveless": "",
}
SHIRTS = ("shirt", "tee", "v-neck", "hoodie")
HANDLES = ("top-handle", "shoulder", "ring-handle", "twin-handle")
BAGS = ("tote", "satchel", "saddle bag", "bucket bag")
FASTENINGS = ("lace-up", "buckled", "pull-on", "toe-cap")
SHOE_TOPS = {"sneaker": 45, "high-top": 28, "ankle boot": 25, "tall boot": 7}
EXTRAS = ("plain", "saucer", "lidded", "two-handled")
MUGS = ("mug", "latte mug", "barrel mug", "teacup")
LEGS = ("oak", "swivel", "sled", "pedestal")
CHAIRS = ("armchair", "dining chair", "shell chair", "wing chair")
BASES = ("stem", "tripod", "gourd", "stacked")
LAMPS = ("drum lamp", "cone lamp", "dome lamp", "globe lamp")


def shirt(sleeves: str, neck: str, size: float) -> Iterator[Part]:
    hem, hip = 80 + 11 * size, 25 - 4 * size
    shoulder = "25,20 23,40" if SLEEVES[sleeves] else "18,17 17,32 22,41"
    if neck == "hoodie":
        yield mirrored("trim", "9,4 16,12 17,24", 8)
    if SLEEVES[sleeves]:
        yield from pair(slab("body", SLEEVES[sleeves], 3))
    yield mirrored("body", f"9,14 {shoulder} {hip - 2},62 {hip},{hem} 8,{hem + 2}", 4)
    if neck == "tee":
        yield oval("trim", 0, 18.5, 11.5, 7.5)
        yield oval("inside", 0, 17.5, 9, 5.5)
    elif neck == "v-neck":
        yield mirrored("trim", "12,13.5 0.5,36")
        yield mirrored("inside", "9,15 0.3,31", 1)
    elif neck == "shirt":
        yield mirrored("trim", f"2.2,20 2.2,{hem + 2}", 0.5)
        yield mirrored("inside", "8,11 1,23", 1)
        yield from pair(slab("trim", "8,10 14,16 10,29 0,22", 1))
        yield from (oval("white", 0, y, 1.3, 1.3) for y in range(31, int(hem), 11))
    else:
        yield mirrored("trim", f"11,{hem - 24} 17,{hem - 12} 16,{hem - 6}")
        yield mirrored("inside", "7,8 11,15 1,27", 6)
        yield from pair(line("white", 1.1, "4,25 5,34 4,43"))


def bag(handle: str, form: str, size: float) -> Iterator[Part]:
    w, top = 27 + 9 * size, 34 + 9 * size
    if handle == "top-handle":
        yield line("wood", 3.4, f"-13,{top + 6} -13,{top - 21} 13,{top - 21} 13,{top + 6}", 11)
    elif handle == "shoulder":
        yield line("trim", 3, f"{9 - w},{top + 9} -13,5 13,5 {w - 9},{top + 9}")
    elif handle == "ring-handle":
        yield from pair(line("metal", 2.6, f"0,17 11,17 18,{top - 8} 7,{top + 2}"))
    else:
        yield from pair(line("wood", 2.2, f"3,{top + 5} 1,12 22,12 20,{top + 5}"))
    if form == "tote":
        yield mirrored("body", f"{w + 2},{top} {w - 5},90", 3)
        yield mirrored("trim", f"{w + 2.5},{top - 1} {w + 2},{top + 5}", 1)
    elif form == "satchel":
        yield mirrored("body", f"{w},{top} {w + 1},86", 5)
        yield mirrored("trim", f"{w + 1},{top - 1} {w + 1},{top + 24}", 6)
        yield from pair(line("wood", 4, f"16,{top + 2} 16,{top + 31}"))
        yield from pair(oval("metal", 16, top + 24, 3.2, 2.8))
    elif form == "saddle bag":
        yield mirrored("body", f"{w - 5},{top} {w + 3},70 {w - 12},90", 18)
        yield mirrored("trim", f"{w - 7},{top - 1} {w - 4},{top + 17} 2,{top + 33}", 9)
        yield oval("metal", 0, top + 25, 3.5, 3.5)
    else:
        yield mirrored("body", f"{w - 8},{top} {w - 11},{top + 10} {w},72 {w - 4},90", 8)
        yield line("white", 1.6, f"{11 - w},{top + 9} 0,{top + 12} {w - 11},{top + 9}")
        yield from pair(line("white", 1.4, f"0,{top + 11} 6,{top + 20} 5,{top + 31}"))


def shoe(fastening: str, form: str, size: float) -> Iterator[Part]:
    top = SHOE_TOPS[form] + 6 * size
    lift = 9 + 5 * size if "boot" in form else 0
    toe, vamp = 45 - 5 * size, 59 + 3 * size
    if lift:
        yield slab("wood", f"-39,{76 - lift} -21,{79 - lift} -24,83 -36,83", 1)
    shaft = f"-35,{max(top + 2, 44)} -39,{top} -22,{top + 4} -7,{top - 2} -3,{max(top + 4, 47)}"
    tread = f"{toe + 1},77 8,79 -20,{77 - lift} -42,{76 - lift}"
    yield slab("body", f"{shaft} 16,{vamp} {toe - 2},{vamp + 5} {tread}", 7)
    yield line("trim", 3.5, f"-37,{top + 2} -22,{top + 6} -8,{top + 1}")
    sole = f"{toe - 1},78 8,81 -20,{78 - lift} -39,{77 - lift}"
    yield line("wood", 4, sole, 12) if lift else line("white", 8, sole)
    if fastening == "lace-up":
        for x, y in ((-3, 50), (3, 54), (9, 58), (15, 61.5)):
            yield line("white", 1.9, f"{x + 1},{y + size} {x - 5},{y + 7}")
    elif fastening == "buckled":
        yield line("wood", 5.5, "-2,51 -17,69")
        yield oval("metal", -9, 59, 4, 4)
    elif fastening == "pull-on":
        yield slab("inside", f"-28,{top + 6} -15,{top + 6} -17,{top + 22} -26,{top + 22}", 5)
        yield line("wood", 3, f"-37,{top + 5} -40,{top - 3}")
    else:
        yield slab("white", f"24,{vamp + 2} {toe - 1},{vamp + 6} {toe + 1},76 21,78", 6)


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
