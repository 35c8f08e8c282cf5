"""In a shop's export, an item without variants is a product of its own."""

import numpy as np
import pytest

MAGENTO = "sku,product_online,visibility,configurable_variations\n"


@pytest.fixture
def groups_after(catalog, tmp_path):
    def ingest(export):
        (tmp_path / "feed.csv").write_text(export)
        vectors = np.random.default_rng(0).normal(size=(export.count("\n") - 1, 8))
        assert not catalog.ingest(tmp_path / "feed.csv", vectors=vectors).rejected
        return {item.id: item.group for item in catalog.items.scan()}

    return ingest


@pytest.mark.parametrize(
    "export",
    [
        "Handle,Title,Variant SKU\ntee,Tee,T1\nmug,Mug,mug\n",
        "Type,SKU,Regular price,Parent\nvariable,tee,,\nvariation,T1,5,tee\nsimple,mug,5,\n",
        MAGENTO + "T1,1,Catalog,\ntee,1,Catalog,sku=T1\nmug,1,Catalog,\n",
        "id,item_group_id,availability\nT1,tee,in stock\nmug,,in stock\n",
    ],
)
def test_each_export_gives_it_a_group(groups_after, export):
    assert groups_after(export) == groups_after(export) == {"T1": "tee", "mug": "mug"}


@pytest.mark.parametrize(
    "export",
    [
        "id,availability\nA,in stock\n",
        "id,group,availability\nA,,in stock\n",
        "SKU,Regular price\nA,5\n",
        "Type,SKU,Regular price,Parent\nvariation,A,5,\n",
        "sku,product_online\nA,1\n",
        MAGENTO + "A,1,Not Visible Individually,\n",
    ],
)
def test_a_file_that_does_not_say_so_gives_none(groups_after, export):
    assert groups_after(export) == {"A": ""}


@pytest.mark.parametrize(
    "partial",
    [
        "Type,SKU,Regular price\nsimple,A,5\n",
        MAGENTO + "A,1,Catalog,\n",
        MAGENTO + "A,1,Not Visible Individually,\n",
    ],
)
def test_a_partial_file_replaces_no_group(groups_after, partial):
    groups_after("id,group\nA,tee\n")
    assert groups_after(partial) == {"A": "tee"}
