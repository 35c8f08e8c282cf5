"""Magento 2's product export. A configurable product lists its children, and follows them."""

import html
import os
import re

from steerable_ingest.availability import Cause
from steerable_ingest.feeds import formats
from steerable_ingest.feeds.formats import Format, Index, Shop, in_stock, inherit, meaning, stated
from steerable_ingest.feeds.table import Cells, Record, as_text, option_field

_PAIR = re.compile(r'(\w+)=("(?:[^"]|"")*"(?=,|$)|.*?(?=,\w+=|$))', re.DOTALL)
_NOT_INHERITED = re.compile(r"special_|qty|stock|backorders|image|^configurable_")
_PHOTO_COLUMNS = ("base_image", "small_image", "thumbnail_image", "additional_images")
_ONLINE = {"2": False, "enabled": True, "disabled": False}
_VISIBILITY = dict.fromkeys(("catalog, search", "catalog", "search", "2", "3", "4"), True) | {
    "not visible individually": False,
    "1": False,
}
# Magento files a photo under the first two characters of its name.
_MEDIA_PATH = re.compile(r"/[^/]/[^/]/([^/]+)")


def _photos(cells: Cells) -> list[str]:
    photos = (photo for name in _PHOTO_COLUMNS for photo in formats.comma_list(cells.get(name)))
    return [photo for photo in photos if photo != "no_selection"]


def _learn(record: Record, index: Index) -> None:
    cells = record.cells
    if cells.get("store_view_code"):
        return
    index.add("default", cells.get("sku"))
    if not cells.get("configurable_variations"):
        return
    for variation in as_text(cells["configurable_variations"]).split("|"):
        options = _pairs(variation)
        options.pop("default", None)
        child = options.pop(option_field("sku"), "?")
        index.add("child", child, [cells.get("sku"), options])
    if record.problem:
        index.add("broken", cells.get("sku"), record.number)
    del cells["configurable_variations"]  # long, and each child would read it again
    inherit(cells, _pairs(cells.get("additional_attributes")))
    index.add("parent", cells.get("sku"), cells)


def _is_item(cells: Cells, index: Index) -> bool:
    is_translation = cells.get("store_view_code") and index.find("default", cells.get("sku"))
    return not (is_translation or cells.get("configurable_variations"))


def _complete(record: Record, index: Index) -> None:
    cells = record.cells
    cells["id"] = cells.get("sku")
    group, options = index.find("child", cells["id"]) or (None, {})
    parent = index.find("parent", group) if group else {}
    if group:
        formats.reject_if_product_broken(record, group, index)
    inherit(cells, _pairs(cells.get("additional_attributes")))
    inherit(cells, options)
    inherit(cells, {k: cell for k, cell in parent.items() if not _NOT_INHERITED.search(k)})
    if "visibility" in parent:
        cells["visibility"] = parent["visibility"]
    visible = stated(cells, "visibility", _VISIBILITY)
    if group:  # otherwise its stored group stays, since only a parent's row can name one
        cells["group"] = group
    record.stands_alone = not group and "configurable_variations" in cells and visible is not False
    if visible is False and not group:  # a child, perhaps, whose parent the feed does not show
        if record.table.cut_short:
            record.problem = (
                record.problem or "its product's row is in the missing part of the file"
            )
        visible = False if "configurable_variations" in cells else None
    answers = {
        Cause.VISIBILITY: visible,
        Cause.STATUS: stated(cells, "product_online", _ONLINE),
        Cause.STOCK: _stocked(cells),
        Cause.PRODUCT_STATUS: stated(parent, "product_online", _ONLINE),
        Cause.PRODUCT_STOCK: _stocked(parent),
    }
    if not group and "configurable_variations" in cells:  # it may have had a product before
        answers |= {Cause.PRODUCT_STATUS: True, Cause.PRODUCT_STOCK: True}
    formats.set_available(record, answers)

    photos = _photos(cells) + _photos(parent)
    if photos or "base_image" in cells:
        cells["image"] = next(iter(photos), None)


def _image_name(image: str, base: str) -> str:
    return media_name(image, base) if _MEDIA_PATH.fullmatch(image) else image.lstrip("/")


def media_name(image: str, base: str) -> str:
    """Find "/m/h/mh01.jpg" in a copy of the media folder, or in a flat folder."""
    found = _MEDIA_PATH.fullmatch(image)
    if not found:
        return image
    if os.path.isfile(os.path.join(base, found[1])) and not os.path.isfile(base + image):
        return found[1]
    return image[1:]


def _pairs(cell: object) -> Cells:
    """Read `color=Black,material="Wool, boiled"`."""
    pairs = {}
    for name, text in _PAIR.findall(as_text(cell)):
        value = text[1:-1].replace('""', '"').replace('"|"', "|") if text[:1] == '"' else text
        pairs[option_field(name)] = html.unescape(value).strip() or None
    return pairs


def _stocked(cells: Cells) -> object:
    if "is_in_stock" not in cells and "qty" not in cells:
        return None
    if all(meaning(cells.get(k)) is False for k in ("manage_stock", "use_config_manage_stock")):
        return True
    # A product made of others has no quantity of its own.
    counted = (cells.get("product_type") or "simple") in ("simple", "virtual")
    sells_on = as_text(cells.get("allow_backorders")) in ("1", "2")
    return formats.all_hold(
        meaning(cells.get("is_in_stock")), sells_on or not counted or in_stock(cells.get("qty"))
    )


MAGENTO = Format(
    "Magento export",
    ({"sku"}, {"base_image", "attribute_set_code", "product_online", "is_in_stock"}),
    renames={"name": "title", "categories": "category"},
    unused=re.compile(
        r".*_images?(_labels?)?|additional_attributes|configurable_.*|use_config_.*"
        r"|(has|required)_options|downloadable_.*"
    ),
    decimal_mark=".",
    image_name=_image_name,
    shop=Shop(_photos, _learn, _is_item, _complete),
)
