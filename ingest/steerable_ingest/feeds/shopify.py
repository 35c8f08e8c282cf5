"""Shopify's product export. A product's cells are on its first row only."""

import re
from functools import lru_cache

from steerable_ingest.availability import Cause
from steerable_ingest.feeds import formats
from steerable_ingest.feeds.formats import Format, Index, Shop, in_stock, inherit, meaning, stated
from steerable_ingest.feeds.table import Cells, Record, as_text, option_field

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
_MARKS = ("variant sku", "variant price", "option1 value", "image src", "product image url")
_OF_VARIANT = re.compile(
    r"variant|price|cost|sku|barcode|mpn|grams|weight unit|^tax|requires shipping|fulfillment"
    r"|inventory|^option. value|^image |^metafield "
)
_STATUS = {"active": True, "draft": False, "archived": False, "unlisted": False}
_POLICY = {"continue": True, "deny": False}
_OPTIONS = [(f"option{n} name", f"option{n} value") for n in (1, 2, 3)]
_METAFIELD = re.compile(r"(.+) \(product\.metafields\..+\)")


def _photos(cells: Cells) -> list[str]:
    return [cells["image src"]] if cells.get("image src") else []


def _learn(record: Record, index: Index) -> None:
    cells = record.cells
    if (handle := cells.get("handle")) is None:
        return
    if record.problem:
        index.add("broken", handle, record.number)
        return
    if cells.get("title") or cells.get("status") or ("title" not in cells and _is_variant(cells)):
        index.add("product", handle, {k: cell for k, cell in cells.items() if _of_product(k)})
    if _is_variant(cells):
        index.add("varies", handle)
    # Image Src lists the product's photos down its rows, whichever variant is on the row.
    if photo := cells.get("image src"):
        index.add(
            "cover" if as_text(cells.get("image position")) == "1" else "first", handle, photo
        )


def _is_item(cells: Cells, index: Index) -> bool:
    if _is_variant(cells):
        return True
    return bool(cells.get("title")) and not index.find("varies", cells.get("handle"))


def _complete(record: Record, index: Index) -> None:
    cells = record.cells
    handle = cells.get("handle")
    product = index.find("product", handle)
    if product:
        inherit(cells, product)
    elif not formats.reject_if_product_broken(record, handle, index) and cells.get("title") is None:
        # The product is not in this feed: its fields stay.
        cells = record.cells = {k: v for k, v in cells.items() if v or not _of_product(k)}
        cells["handle"] = handle

    category = cells.get("type") or cells.get("product category")  # before an option named Type
    has_category = "type" in cells or "product category" in cells
    values = []
    for name, value in _OPTIONS:
        if cells.get(value) not in (None, "Default Title"):
            values.append(as_text(cells[value]))
            if cells.get(name):
                cells[option_field(str(cells[name]))] = cells[value]
    for name in ("sku", "barcode"):  # Shopify guards digits from spreadsheets: '0123
        if isinstance(cells.get(name), str):
            cells[name] = cells[name].removeprefix("'")
    cells["id"] = as_text(cells.get("sku")) or (handle and ":".join([as_text(handle), *values]))
    cells["group"] = handle
    cells["link"] = handle and f"/products/{as_text(handle)}"
    if has_category:
        cells["category"] = category
    formats.split_tags(cells)
    formats.set_available(record, _answers(cells, product or {}))
    for column, name in _metafields(tuple(cells)).items():
        cells.setdefault(name, cells[column])

    cover = index.find("cover", handle) or index.find("first", handle)
    image = cells.get("variant image") or cover or cells.get("image src")
    if image or (product and "image src" in cells):
        cells["image"] = image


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


def _answers(cells: Cells, product: Cells) -> dict[Cause, object]:
    answers = {Cause.STOCK: _stocked(cells) if "inventory quantity" in cells else None}
    for cause, column, words in (
        (Cause.STATUS, "status", _STATUS),
        (Cause.PUBLISHED, "published", None),
    ):
        of_product = stated(product, column, words)
        answers[cause] = stated(cells, column, words) if of_product in (None, True) else of_product
    return answers


def _stocked(cells: Cells) -> object:
    untracked = "inventory tracker" in cells and cells["inventory tracker"] is None
    sells_on = meaning(cells.get("inventory policy") or "deny", _POLICY)
    stocked = untracked or sells_on is True or in_stock(cells["inventory quantity"])
    return sells_on if stocked is False else stocked


SHOPIFY = Format(
    "Shopify export",
    ({"handle", "url handle"}, {"url handle", *_MARKS}),
    renames={column: name for name, columns in _SPELLINGS.items() for column in columns},
    unused=re.compile(rf"option\d .*|image .*|variant image|metafield .*|{_METAFIELD.pattern}"),
    decimal_mark=".",
    shop=Shop(_photos, _learn, _is_item, _complete),
)
