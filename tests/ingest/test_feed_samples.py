"""Real exports, checked against a naive reading of each file."""

import csv
import os
import re
from pathlib import Path

import pytest

from steerable_ingest.errors import IngestError
from tests.ingest.fakes import read_feed

DATA = os.environ.get("STEER_TEST_DATA", "")
FEEDS = Path(DATA, "feeds")
pytestmark = pytest.mark.skipif(not DATA, reason="STEER_TEST_DATA is not set")


def raw(name, separator=","):
    with (FEEDS / name).open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, delimiter=separator)
        return [{str(key).lower(): cell for key, cell in row.items()} for row in rows]


def read(name, platform, **options):
    feed = read_feed(FEEDS / name, **options)
    rows = [(row.id, row.fields.get("group"), row.fields.get("color")) for row in feed]
    assert feed.format.startswith(platform) and not feed.cut_short
    assert not [str(row) for row in feed if hasattr(row, "cause")]
    return rows


@pytest.mark.parametrize(
    ("name", "count"), [("export", 21), ("transporter", 3), ("variants_generated", 300)]
)
def test_shopify(name, count):
    rows = raw(f"shopify_{name}.csv")
    colored = {row["handle"] for row in rows if row["option1 name"] == "Color"}
    expected = []
    for row in filter(lambda row: row["variant price"], rows):
        handle = row["handle"]
        color = row["option1 value"] if handle in colored else None
        fallback = f"{handle}:{color}" if color else handle
        expected.append((row["variant sku"] or fallback, handle, color))
    assert read(f"shopify_{name}.csv", "Shopify") == expected and len(expected) == count


def test_woocommerce():
    assert read("woocommerce_export.csv", "WooCommerce") == [
        (row["sku"], row["parent"] or None, row["attribute 1 value(s)"] or None)
        for row in raw("woocommerce_export.csv")
        if row["type"] != "variable"
    ]
    feed = read_feed(FEEDS / "woocommerce_export.csv")
    assert [row.id for row in feed if not row.fields["available"]] == ["cc-hoodie-with-pocket"]


def test_magento():
    skus = [row["sku"] for row in raw("magento_export.csv") if row["product_type"] == "simple"]
    assert read("magento_export.csv", "Magento") == [(sku, *sku.split("-")[::2]) for sku in skus]
    for row in read_feed(FEEDS / "magento_export.csv", images=Path(DATA, "luma/images")):
        assert row.fields["available"] and row.fields["material"] and Path(row.location).is_file()


def test_google():
    rows = raw("google_merchant.tsv", "\t")
    expected = [(row["id"], row["item_group_id"] or None, None) for row in rows]
    assert read("google_merchant.tsv", "Google") == expected
    assert read("google_merchant_shopsys.xml", "Google") == [("1", None, None), ("2", None, None)]
    assert read("google_merchant_siroop.xml", "Google") == [("10162513-L", None, "Schwarz")]


@pytest.mark.parametrize(
    ("name", "separator", "column"),
    [
        ("spree_products.csv", ",", "sku"),
        ("prestashop_products.csv", ";", "reference #"),
        ("prestashop_combinations.csv", ";", "reference"),
        ("medusa_export.csv", ",", "variant id"),
    ],
)
def test_other_platforms_need_a_mapping(name, separator, column):
    with pytest.raises(IngestError, match=f'"{re.escape(column)}".*--map'):
        read_feed(FEEDS / name)
    ids = [row[0] for row in read(name, "plain", mapping={"id": column})]
    assert ids == [row[column] for row in raw(name, separator)]
