"""The category is found in the fields that shops use, without their promotions."""

import os
from pathlib import Path

import pytest

from steerable_ingest.item import Item
from steerable_search.model.category import CategoryField, find_category
from steerable_search.storage.codec import from_text, to_text
from tests.ingest.fakes import read_feed

DATA = os.environ.get("STEER_TEST_DATA", "")


def find(rows):
    return find_category(Item(str(n), fields, str(n)) for n, fields in enumerate(rows))


def names(*cells):
    rows = [{"category": cell} for cell in cells]
    field = from_text(to_text(find(rows)), CategoryField)
    return [field.read(row) for row in rows]


@pytest.mark.parametrize(
    "column",
    ["type", "product_type", "kind", "articletype", "google shopping / google product category"],
)
def test_the_usual_names(column):
    assert find([{column: kind, "tax_category": kind} for kind in ("Mug", "Cap")]).column == column


def test_what_is_no_category():
    assert find([{"type": kind} for kind in ("simple", "variable", "variation")]) is None
    assert find([{"category": "Mugs"}] * 9) is None
    assert find([{"category": f"model {n}"} for n in range(200)]) is None
    assert find([{"type": kind, "group": g} for g in "ab" for kind in ("Framed", "Rolled")]) is None


def test_a_field_that_few_items_have_gives_way_to_a_full_one():
    rows = [{"kind": "ab"[n % 2]} for n in range(20)] + [{"category": c} for c in "xy"]
    assert find(rows).column == "kind"


def test_promotions_are_known_by_their_words():
    cells = ["Tees", "Sale", "New Arrivals", "Erin Recommends", "Eco Friendly", "Sale, Caps"]
    assert names(*cells, "Tees > Sale") == ["tees", None, None, None, None, "caps", "tees"]


def test_a_collection_is_known_by_cutting_across_the_kinds():
    kinds = ["Tees", "Caps", "Mugs"]
    cells = [*kinds, *(f"Autumn, {kind}" for kind in kinds * 2), "Autumn"]
    assert names(*cells) == ["tees", "caps", "mugs"] * 3 + [None]


def test_paths_keep_their_branch_in_any_order():
    men, women = (f"Default Category/{who}/Tops/Jackets" for who in ("Men", "Women"))
    promoted = "Default Category/Promotions/Tees,Default Category/Men"
    cells = [f"{men},{promoted}", f"{promoted},{men}", women, "Default Category/Men"]
    assert names(*cells) == ["men/tops/jackets", "men/tops/jackets", "women/tops/jackets", None]


def test_a_comma_may_belong_to_a_name():
    assert names("Food, Drink > Tea", "Toys") == ["food, drink/tea", "toys"]


def test_a_level_that_names_single_products_or_the_brand_is_dropped():
    assert set(names(*(f"{'AB'[n % 2]} > Model {n}" for n in range(200)))) == {"a", "b"}
    assert CategoryField("type").read({"type": "Boots > Acme", "vendor": "ACME"}) == "boots"


@pytest.mark.skipif(not DATA, reason="STEER_TEST_DATA is not set")
@pytest.mark.parametrize(
    ("path", "count", "example"),
    [
        ("abo/catalog.csv", 243, "shoes"),
        ("luma/catalog.csv", 10, "jackets"),
        ("grocery/catalog.csv", 43, "juice"),
        ("feeds/magento_export.csv", 6, "women/tops/jackets"),
        ("feeds/woocommerce_export.csv", 5, "clothing/hoodies"),
        ("feeds/shopify_export.csv", 2, "indoor"),
        ("feeds/google_merchant.tsv", 5, "supplements/magnesium"),
    ],
)
def test_real_feeds(path, count, example):
    rows = [{k: v for k, v in row.fields.items() if v} for row in read_feed(Path(DATA, path))]
    found = set(map(find(rows).read, rows)) - {None}
    assert len(found) == count and example in found
