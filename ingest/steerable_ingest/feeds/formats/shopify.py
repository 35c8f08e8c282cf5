"""Shopify's product export. A product's cells are on its first row only."""

import re
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache

from steerable_ingest.feeds.cells import as_text
from steerable_ingest.feeds.formats.plain import Format, Records
from steerable_ingest.feeds.formats.shops import (
    Index,
    in_stock,
    inherit,
    meaning,
    set_available,
    split_tags,
    stated,
)
from steerable_ingest.feeds.options import option_field
from steerable_ingest.feeds.table import Cells, Record

# Both sets of headers give the same fields.
_SPELLINGS = {
    "handle": ("url handle",),
    "description": ("body (html)", "body"),
    "published": ("published on online store",),
    "sku": ("variant sku",),
    "barcode": ("variant barcode", "variant barcodes"),
    "price": ("variant price",),
    "compare at price": ("variant compare at price", "compare-at price"),
    "grams": ("variant grams", "weight value (grams)"),
    "weight unit": ("variant weight unit", "weight unit for display"),
    "taxable": ("variant taxable", "charge tax"),
    "tax code": ("variant tax code",),
    "requires shipping": ("variant requires shipping",),
    "fulfillment service": ("variant fulfillment service",),
    "inventory tracker": ("variant inventory tracker",),
    "inventory quantity": ("variant inventory qty", "variant inventory quantity"),
    "inventory policy": ("variant inventory policy", "continue selling when out of stock"),
    "image src": ("product image url",),
    "variant image": ("variant image url",),
}
_RENAMES = {column: name for name, columns in _SPELLINGS.items() for column in columns}
_OF_VARIANT = re.compile(
    r"variant|price|cost|sku|barcode|mpn|grams|weight unit|^tax|requires shipping|fulfillment"
    r"|inventory|^option. value|^image |^metafield "
)
_STATUS = {"active": True, "draft": False, "archived": False, "unlisted": False}
_POLICY = {"continue": True, "deny": False}
_OPTIONS = [(f"option{n} name", f"option{n} value") for n in (1, 2, 3)]
_METAFIELD = re.compile(r"(.+) \(product\.metafields\..+\)")


class Shopify(Format):
    title = "Shopify export"
    renames = _RENAMES
    unused = re.compile(
        rf"option\d .*|image .*|variant image|metafield .*|{_METAFIELD.pattern}"
    ).fullmatch
    decimal_mark = "."
    has_parents = True

    def matches(self, columns: set[str]) -> bool:
        marks = ("variant sku", "variant price", "option1 value", "image src", "product image url")
        return "url handle" in columns or ("handle" in columns and not columns.isdisjoint(marks))

    def items(self, records: Records) -> Iterator[Record]:
        with closing(Index()) as index:
            for record in records():
                _learn(record, index)
            # Rows of photos follow a product's variants, so each item waits for the next.
            held, unused = None, 0
            for record in records():
                cells = record.cells
                handle = cells.get("handle")
                if (
                    record.problem
                    or _is_variant(cells)
                    or (cells.get("title") and not index.get("varies", handle))
                ):
                    if held:
                        held.extra_photos, unused = unused, 0
                        yield held
                    _complete(held := record, index)
                    index.mark_used([record.cells.get("image")])
                    if index.get("shows cover", handle):
                        index.mark_used([_cover(handle, index)])
                unused += index.count_unused([cells.get("image src")])
            if held:
                held.extra_photos = unused
                yield held


def _is_variant(cells: Cells) -> bool:
    marks = ("sku", "price", "option1 value", "option2 value", "option3 value")
    return any(cells.get(name) is not None for name in marks)


@lru_cache(maxsize=1024)
def _of_product(column: str) -> bool:
    return bool(_METAFIELD.fullmatch(column)) or not _OF_VARIANT.search(column)


@lru_cache(maxsize=64)
def _metafields(columns: tuple[str, ...]) -> dict[str, str]:
    """Name each metafield's column by its label, as `material`."""
    found = filter(None, map(_METAFIELD.fullmatch, columns))
    return {match[0]: option_field(match[1]) for match in found}


def _learn(record: Record, index: Index) -> None:
    cells = record.cells
    if (handle := cells.get("handle")) is None:
        return
    if record.problem:
        # Without the product's row, its variants would lose their title and their status.
        index.add("broken", handle, record.number)
        return
    if cells.get("title") or cells.get("status") or ("title" not in cells and _is_variant(cells)):
        index.add("product", handle, {k: cell for k, cell in cells.items() if _of_product(k)})
    if _is_variant(cells):
        index.add("varies", handle)
        if not cells.get("variant image"):
            index.add("shows cover", handle)
    index.mark_used([cells.get("variant image")])
    # Image Src lists the product's photos down its rows, whichever variant is on the row.
    if photo := cells.get("image src"):
        index.add(
            "cover" if as_text(cells.get("image position")) == "1" else "first", handle, photo
        )


def _complete(record: Record, index: Index) -> None:
    cells = record.cells
    handle = cells.get("handle")
    product = index.get("product", handle)
    if product:
        inherit(cells, product)
    elif broken := index.get("broken", handle):
        record.problem = record.problem or f"its product's row, {broken}, cannot be read"
    elif cells.get("title") is None:  # the product is not in this feed: its fields stay
        cells = record.cells = {k: v for k, v in cells.items() if v or not _of_product(k)}
        cells["handle"] = handle

    category = cells.get("type") or cells.get("product category")  # before an option named Type
    has_category = "type" in cells or "product category" in cells
    values = []
    for name, value in _OPTIONS:
        if cells.get(value) not in (None, "Default Title"):
            values.append(as_text(cells[value]))
            if cells.get(name):
                cells[option_field(cells[name])] = cells[value]
    for name in ("sku", "barcode"):  # Shopify guards digits from spreadsheets: '0123
        if isinstance(cells.get(name), str):
            cells[name] = cells[name].removeprefix("'")
    cells["id"] = as_text(cells.get("sku")) or (handle and ":".join([as_text(handle), *values]))
    cells["group"] = handle
    cells["link"] = handle and f"/products/{as_text(handle)}"
    if has_category:
        cells["category"] = category
    split_tags(cells)
    set_available(record, _answers(cells, product or {}))
    for column, name in _metafields(tuple(cells)).items():
        cells.setdefault(name, cells[column])

    image = cells.get("variant image") or _cover(handle, index) or cells.get("image src")
    if image or (product and "image src" in cells):
        cells["image"] = image


def _cover(handle: object, index: Index) -> object:
    return index.get("cover", handle) or index.get("first", handle)


def _answers(cells: Cells, product: Cells) -> dict[str, object]:
    answers = {"stock": _stocked(cells) if "inventory quantity" in cells else None}
    for column, words in (("status", _STATUS), ("published", None)):
        of_product = stated(product, column, words)
        answers[column] = stated(cells, column, words) if of_product in (None, True) else of_product
    return answers


def _stocked(cells: Cells) -> object:
    untracked = "inventory tracker" in cells and cells["inventory tracker"] is None
    sells_on = meaning(cells.get("inventory policy") or "deny", _POLICY)
    stocked = untracked or sells_on is True or in_stock(cells["inventory quantity"])
    return sells_on if stocked is False else stocked
