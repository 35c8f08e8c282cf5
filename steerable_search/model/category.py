"""Find the field that says what kind of product an item is, and read one name from it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from steerable_ingest.item import Fields, Item, Value

Path = tuple[str, ...]  # its levels, from the broadest: ("men", "tops", "jackets")
Product = list[Fields]  # the variants of one product

# The likeliest first. The readers of shop exports copy the shop's own field to `category`.
_COLUMNS = (
    r"category|categories|kategorien?|cat[eé]gor[ií][ae]s?",
    r"(product|item|article) ?(type|category|categories)|sub ?category|category ?(1|name|path)",
    r"type|kind",
    r".*google product category",
)
_LEVEL = re.compile(r"->|[>/»›]")
_MEMBER = re.compile(r"(?<!\\),|[|;\n]")
_ROOT = re.compile(r"default category|root|catalog|shop|(shop )?all|(all )?products")
_NO_KIND = re.compile(
    r"\b(sales?|clearance|promo(tion)?s?|deals?|arrivals?|featured|recommend(s|ed)|trending"
    r"|best.?sellers?|picks|favou?rites|collections?|black friday|gifts? (for|guide|ideas))\b"
    r"|^(new|new in|what.s new|outlet|(special )?offers|specials|gifts|eco.friendly|brands?"
    r"|uncategori[sz]ed|other|misc|miscellaneous|none|unknown|-"
    # How WooCommerce and Magento sell a product.
    r"|simple|variable|variation|configurable|grouped|bundle|external|virtual|downloadable)$"
)
_RARELY = 0.25


@dataclass(frozen=True)
class CategoryField:
    """Where a catalog states its categories, and how it writes them."""

    column: str
    is_list: bool = False  # whether a comma parts two categories, or belongs to a name
    depth: int = 8  # levels of a path below this one are too fine to be kinds
    cross_cutting: tuple[str, ...] = ()  # collections, which hold products of several kinds
    too_broad: tuple[str, ...] = ()  # such as "men", where most products say "men/tops/tees"

    def read(self, fields: Fields) -> str | None:
        """Return an item's one category in lower case, with "/" between its levels."""
        names = self._names(fields).difference(self.cross_cutting, self.too_broad)
        # Not the first one listed: variants list the same paths in any order.
        return min(names, key=lambda name: (-name.count("/"), name), default=None)

    def _names(self, fields: Fields) -> set[str]:
        """List the categories that an item is filed under, without those above them."""
        maker = str(fields.get("brand") or fields.get("vendor") or "").casefold()
        paths = _paths(fields.get(self.column), self.is_list)
        kinds = {_kind(path, maker)[: self.depth] for path in paths}
        above = {path[:level] for path in kinds for level in range(len(path))}
        return {"/".join(path) for path in kinds - above if path}


def find_category(items: Iterable[Item]) -> CategoryField | None:
    """Choose the field that sorts a sample of a catalog's items into kinds of product."""
    by_product: dict[tuple[str, str], Product] = defaultdict(list)
    for item in items:
        by_product[item.group, "" if item.group else item.id].append(item.fields)
    products = list(by_product.values())
    columns = sorted({name for product in products for fields in product for name in fields})
    likely = [c for pattern in _COLUMNS for c in columns if re.fullmatch(pattern, _spelled(c))]

    covered = {}
    for column in likely:
        if field := _fitted(column, products):
            covered[field] = sum(any(map(field.read, product)) for product in products)
    return next((field for field in covered if 2 * covered[field] > max(covered.values())), None)


def _spelled(column: str) -> str:
    """Read "Product_Type" as "product type", and "Categories (x,y,z...)" as "categories"."""
    return " ".join(re.findall(r"[^\W_]+", column.casefold().partition("(")[0]))


def _fitted(column: str, products: Sequence[Product]) -> CategoryField | None:
    cells = [fields[column] for product in products for fields in product if column in fields]
    field = CategoryField(column, _holds_lists(cells))
    for depth in range(field.depth, 0, -1):
        field = replace(field, depth=depth, cross_cutting=(), too_broad=())
        filed = [set[str]().union(*map(field._names, product)) for product in products]
        if len(set[str]().union(*filed)) <= _most_kinds(sum(map(bool, filed))):
            break
    else:
        return None
    cross_cutting = _cross_cutting(filed)
    too_broad = _too_broad([name for names in filed for name in names - cross_cutting])
    field = replace(field, cross_cutting=tuple(sorted(cross_cutting)), too_broad=too_broad)

    read = [set(map(field.read, product)) - {None} for product in products]
    mixed = [len(names) > 1 for names, p in zip(read, products, strict=True) if names and p[1:]]
    is_option = 2 * sum(mixed) > len(mixed)  # a shop may call an option "Type"
    return None if is_option or len(set[str | None]().union(*read)) < 2 else field


def _most_kinds(products: int) -> float:
    """A small shop may sell one or two products of each kind, and a large one does not."""
    return 30 + products / 3


def _holds_lists(cells: Iterable[Value]) -> bool:
    """Tell "Tees, Sale" from "Food, Drink & Tobacco", whose parts never appear apart."""
    before = defaultdict(set)
    for cell in set(map(str, cells)):
        previous, paths = "", _paths(cell, is_list=True)
        if paths[1:] and not all(map(_kind, paths)):
            return True
        for path in paths:
            before[path[0]].add(previous)
            previous = path[-1]
    return any(len(names) > 1 for names in before.values())


def _cross_cutting(filed: Iterable[set[str]]) -> set[str]:
    """Find the names that are seldom a product's only one, and go with several others.

    A kind goes with several collections too, so the clearest case is taken out first. That
    leaves the kinds standing alone.
    """
    lists = Counter(map(frozenset, filed))
    found: set[str] = set()
    while True:
        products, alone = Counter[str](), Counter[str]()
        others: dict[str, set[str]] = defaultdict(set)
        for listed, count in lists.items():
            names = listed - found
            for name in names:
                products[name] += count
                alone[name] += count * (len(names) == 1)
                others[name] |= names - {name}
        cases = [
            (alone[name] / count, -len(others[name]), -count, name)
            for name, count in products.items()
            if len(others[name]) > 1 and alone[name] < _RARELY * count
        ]
        if not cases:
            return found
        found.add(min(cases)[-1])


def _too_broad(names: Sequence[str]) -> tuple[str, ...]:
    """Find the names that fewer products stop at than go on from."""
    below = Counter(name[: cut.start()] for name in names for cut in re.finditer("/", name))
    return tuple(sorted(name for name, count in Counter(names).items() if count < below[name]))


def _paths(cell: Value | None, is_list: bool) -> list[Path]:
    members = cell if isinstance(cell, list) else [] if cell is None else [cell]
    return [path for member in members for path in _parsed(str(member), is_list)]


@lru_cache(maxsize=8192)
def _parsed(text: str, is_list: bool) -> tuple[Path, ...]:
    text = re.sub(r"\bn/a\b", "", text.casefold()).replace("&amp;", "&").replace("&gt;", ">")
    paths = []
    for member in _MEMBER.split(text) if is_list else [text]:
        levels = _LEVEL.split(member.replace("\\,", ",").replace("_", " "))
        paths.append(tuple(" ".join(level.split()) for level in levels if level.strip()))
    return tuple(filter(None, paths))


@lru_cache(maxsize=8192)
def _kind(path: Path, maker: str = "") -> Path:
    """Keep the levels above any promotion: "Promotions/Tees" has none, and "Tees/Sale" has one."""
    levels = []
    for level in path:
        if _NO_KIND.search(level):
            break
        if level != maker and not _ROOT.fullmatch(level):
            levels.append(level)
    return tuple(levels)
