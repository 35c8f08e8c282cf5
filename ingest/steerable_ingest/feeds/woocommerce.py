"""WooCommerce's product export. A variation names its parent by SKU, or as "id:741"."""

import re
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache

from steerable_ingest.availability import Cause
from steerable_ingest.feeds import formats
from steerable_ingest.feeds.formats import Format, Index, Shop, in_stock, inherit, meaning, stated
from steerable_ingest.feeds.table import Cells, Record, as_text, option_field
from steerable_ingest.values import spreadsheet_restored

_MARKS = {"regular price", "in stock?", "visibility in catalog", "attribute 1 value(s)"}
_NOT_INHERITED = re.compile(r"woocommerce id|sku|gtin|price|stock|images|^attribute \d")
_PUBLISHED = {"-1": False, "2": False}  # draft and pending; 0 is private
_VISIBILITY = {"visible": True, "catalog": True, "search": True, "hidden": False}
_BACKORDER = {"backorder": True, "notify": True}
# As WooCommerce writes a date, and as spreadsheets save it again.
_DATES = (
    "%Y-%m-%d",
    "%Y/%m/%d",
    *(f"{day}{year}" for day in ("%d/%m/", "%m/%d/", "%d.%m.", "%d-%m-") for year in ("%Y", "%y")),
)


def _photos(cells: Cells) -> list[str]:
    return formats.comma_list(cells.get("images"))


def _learn(record: Record, index: Index) -> None:
    cells = record.cells
    if record.problem:
        for key in _keys(cells):
            index.add("broken", key, record.number)
    elif parent := _parent_key(cells):
        index.add("varies", parent)
    elif "variable" in as_text(cells.get("type") or "variable").lower():
        for key in _keys(cells):
            index.add("parent", key, cells)


def _is_item(cells: Cells, index: Index) -> bool:
    return not any(index.find("varies", key) for key in _keys(cells))


def _complete(record: Record, index: Index) -> None:
    cells = record.cells
    key = _parent_key(cells)
    parent = index.find("parent", key) or {}
    if parent:
        inherit(cells, {k: cell for k, cell in parent.items() if not _NOT_INHERITED.search(k)})
    elif key and not formats.reject_if_product_broken(record, key, index):
        # The parent is not in this feed: what came from it stays.
        cells = {k: v for k, v in cells.items() if v is not None or _NOT_INHERITED.search(k)}
        record.cells = cells

    attributes = _attributes(cells)
    cells |= _attributes(parent) | attributes
    group = _keys(parent)[0] if parent else as_text(key)
    options = [group, *map(as_text, filter(None, attributes.values()))]
    cells["id"] = next(iter(_keys(cells)), ":".join(options) if group else None)
    if "parent" in cells:
        cells["group"] = group or None
    kind = as_text(cells.get("type")).lower()
    record.stands_alone = "variation" not in kind if kind else "parent" in cells and not key
    if cells.get("external url"):
        cells["link"] = cells["external url"]
    if "regular price" in cells or cells.get("sale price"):
        cells["price"] = cells["sale price"] if _on_sale(record) else cells.get("regular price")
    formats.split_tags(cells)
    formats.set_available(record, _answers(cells, parent, is_variation=bool(key)))

    photos = _photos(cells) + _photos(parent)
    if photos or ("images" in cells and (parent or not key)):
        cells["image"] = next(iter(photos), None)


def _unescape(record: Record) -> None:
    """WooCommerce guards cells from spreadsheets: a draft is '-1."""
    for name, cell in record.cells.items():
        if isinstance(cell, str):
            record.cells[name] = spreadsheet_restored(cell)


def _keys(cells: Cells) -> list[str]:
    """List the names that a product goes by. The first is its id."""
    number = as_text(cells.get("woocommerce id"))
    return list(filter(None, [as_text(cells.get("sku")), number and f"id:{number}"]))


def _parent_key(cells: Cells) -> object:
    is_variation = "variation" in as_text(cells.get("type") or "variation").lower()
    return cells.get("parent") if is_variation else None


def _attributes(cells: Cells) -> Cells:
    return {
        option_field(str(name)): cells.get(column.replace("name", "value(s)"))
        for column, name in cells.items()
        if name and column.startswith("attribute ") and column.endswith(" name")
    }


def _on_sale(record: Record) -> bool:
    """01/02/2024 has two readings, which is a problem only where they give different prices."""
    cells, today = record.cells, date.today()
    if cells.get("sale price") is None:
        return False
    start, end = (as_text(cells.get(f"date sale price {edge}")) for edge in ("starts", "ends"))
    begun = {day <= today for day in _days(start or str(today))}
    lasts = {day >= today for day in _days(end or str(today))}
    if {False} in (begun, lasts):
        return False
    if not begun == lasts == {True}:
        record.problem = record.problem or (
            f'cannot tell from "{end if begun == {True} else start}" whether the sale runs today. '
            "Write the feed's dates as 2026-12-31"
        )
    return True


@lru_cache(maxsize=1024)
def _days(text: str) -> tuple[date, ...]:
    found = []
    for form in _DATES:
        with suppress(ValueError):
            found.append(datetime.strptime(re.split("[ T]", text)[0], form).date())
    return tuple(found)


def _answers(cells: Cells, parent: Cells, is_variation: bool) -> dict[Cause, object]:
    # A variation's own row says "visible" even when its product is hidden.
    product = parent if is_variation else cells
    stands_alone = not is_variation and "parent" in cells
    return {
        Cause.STOCK: _stocked(cells) if "in stock?" in cells or "stock" in cells else None,
        Cause.PUBLISHED: stated(cells, "published", _PUBLISHED),
        Cause.PRODUCT_PUBLISHED: stands_alone or stated(parent, "published", _PUBLISHED),
        Cause.VISIBILITY: stated(product, "visibility in catalog", _VISIBILITY),
    }


def _stocked(cells: Cells) -> object:
    if cells.get("in stock?") is not None:
        return meaning(cells["in stock?"], _BACKORDER)
    sells_on = meaning(cells.get("backorders allowed?") or "0", _BACKORDER) is True
    return sells_on or cells.get("stock") == "parent" or in_stock(cells.get("stock"))


WOOCOMMERCE = Format(
    "WooCommerce export",
    ({"sku", "type"}, _MARKS),
    renames={"id": "woocommerce id", "name": "title", "categories": "category"},
    # Download URLs are for those who have paid.
    unused=re.compile(r"attribute \d+ .*|images|parent|download \d+ url"),
    prepare=_unescape,
    shop=Shop(_photos, _learn, _is_item, _complete),
)
