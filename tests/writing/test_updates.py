"""What a second feed does to a catalog."""

import csv

import pytest

from steerable_search import Catalog, IngestError, NotFoundError
from tests.writing.shop import clothes, row, searchable, stored


def test_an_empty_cell_clears_and_an_absent_column_keeps(anywhere, tmp_path):
    anywhere.ingest([row("007", color="red", price=5, size="M"), row("7", color="blue")])
    (tmp_path / "update.csv").write_text("id,color,price\n007,,6\n")
    result = anywhere.ingest(tmp_path / "update.csv")
    assert (result.added, result.updated, result.items) == (0, 1, 2)
    expected = {"007": {"price": "6", "size": "M"}, "7": {"color": "blue"}}
    assert stored(anywhere) == searchable(anywhere) == expected


def test_prune_stays_within_its_source(anywhere):
    ours = [row(f"A{n}") for n in range(10)]
    anywhere.ingest(ours, source="shop")
    anywhere.ingest([row("B", price=1)], source="partner")
    result = anywhere.ingest([*ours[1:], row("B", price=2)], source="shop", prune=True)
    assert (result.removed, result.rejected) == (1, 1)
    assert '"partner"' in result.rejections[0].cause
    expected = {each["id"]: {} for each in ours[1:]} | {"B": {"price": 1}}
    assert stored(anywhere) == searchable(anywhere) == expected


def test_pruning_over_a_fifth_takes_force(catalog):
    rows = [row(f"A{n}") for n in range(10)]
    catalog.ingest(rows)
    with pytest.raises(IngestError, match="--force"):
        catalog.ingest(rows[3:], prune=True)
    assert len(searchable(catalog)) == 10
    assert catalog.ingest(rows[3:], prune=True, force=True).removed == 3
    assert len(searchable(catalog)) == 7


def test_a_dry_run_creates_and_changes_nothing(catalog, tmp_path):
    rows = [row(f"A{n}", price=1) for n in range(10)]
    result = catalog.ingest([*rows, {"id": "bad"}], dry_run=True, rejects=tmp_path / "bad.csv")
    assert (result.added, result.rejected) == (10, 1)
    assert not list(tmp_path.iterdir())

    catalog.ingest(rows)
    before, info = stored(catalog), catalog.info()
    feed = [row("new"), row("A1", price=2), *rows[2:]]
    result = catalog.ingest(feed, dry_run=True, prune=True, index="brand")
    assert sorted(map(str, result.changes)) == ["add new", "remove A0", "update A1 (price)"]
    assert (stored(catalog), catalog.info()) == (before, info)


def test_rejected_rows_can_be_fixed_and_fed_back(catalog, tmp_path):
    catalog.ingest([row("A", price=1, note="kept"), row("B")])
    rejects = tmp_path / "rejects.csv"
    feed = [{"id": "A", "available": "perhaps", "title": "=1+1"}, {"id": "B", "price": 3}]
    assert catalog.ingest(feed, rejects=rejects).rejects_file == str(rejects)
    text = rejects.read_text("utf-8-sig")
    assert next(csv.DictReader(text.splitlines()))["title"] == "'=1+1"
    rejects.write_text(text.replace(',"perhaps"', ",no"), "utf-8-sig")
    assert catalog.ingest(rejects, rejects=rejects).rejected == 0
    assert stored(catalog)["A"] == {"price": 1, "note": "kept", "available": False, "title": "=1+1"}


def test_photos_that_no_item_shows_are_swept(catalog):
    catalog.ingest([row("S", "tee"), row("M", "tee"), row("cap"), row("mug")])
    assert catalog.info().photos == 3
    catalog.delete(["S", "mug"])
    assert catalog.info().photos == 2
    catalog.ingest([row("cap", "tee")])
    assert catalog.info().photos == 1
    assert len(searchable(catalog)) == 1


def test_deleting_an_unknown_id_removes_nothing(catalog):
    catalog.ingest([row("A")])
    with pytest.raises(NotFoundError):
        catalog.delete(["A", "B"])
    assert list(searchable(catalog)) == ["A"]


def test_only_new_photos_and_labels_call_for_retraining(catalog):
    rows = clothes()
    assert catalog.ingest(rows).groups_with_two_photos == 16
    catalog.train("color")
    assert not catalog.ingest([{"id": each["id"], "price": 1} for each in rows]).notes
    assert not catalog.ingest([row(f"new{n}") for n in range(5)]).notes
    [note] = catalog.ingest([{"id": each["id"], "color": "teal"} for each in rows[:6]]).notes
    assert "11 items" in note and note.endswith("steer probe train color")
    catalog.train("color", force=True)
    assert not catalog.ingest(rows[6:]).notes


@pytest.mark.parametrize(
    ("status", "draft", "active", "stock"),
    [
        (
            "Handle,Variant SKU,Status\nh,A,{}\n",
            "draft",
            "active",
            "Handle,Variant SKU,Variant Inventory Qty\nh,A,{}\n",
        ),
        ("SKU,Regular price,Published\nA,9,{}\n", "-1", "1", "SKU,In stock?\nA,{}\n"),
        ("sku,product_online\nA,{}\n", "2", "1", "sku,qty,is_in_stock\nA,{},1\n"),
    ],
    ids=["Shopify", "WooCommerce", "Magento"],
)
def test_an_export_lifts_only_what_it_has_columns_for(
    catalog, tmp_path, status, draft, active, stock
):
    def is_on_sale_after(export, cell):
        (tmp_path / "export.csv").write_text(export.format(cell))
        assert not catalog.ingest(tmp_path / "export.csv").rejected
        return "A" in [hit.id for hit in catalog.search("B")]

    catalog.ingest([row("A"), row("B")])
    assert not is_on_sale_after(status, draft)
    assert not is_on_sale_after(stock, 1)
    assert not is_on_sale_after(stock, 0)
    assert not is_on_sale_after(status, active)
    assert is_on_sale_after(stock, 1)
    assert "unavailable because" not in stored(catalog)["A"]
    assert not is_on_sale_after(status, draft)
    assert is_on_sale_after("id,available\nA,{}\n", "yes")
    assert is_on_sale_after(stock, 1)


def test_a_small_write_leaves_the_index_to_a_feed_or_to_optimize(server, tmp_path, monkeypatch):
    def waits_for_index(action, *arguments):
        server.requests.clear()
        action(*arguments)
        return any(r.method == "GET" and ".search." in r.path for r in server.requests)

    monkeypatch.setattr("steerable_search.storage.indexing.INDEXED_FROM", 1)
    (tmp_path / "stock.csv").write_text("id,stock\nA,1\n")
    with Catalog.open(server.url) as catalog:
        assert not waits_for_index(catalog.ingest, [row("A")])
        assert waits_for_index(catalog.ingest, tmp_path / "stock.csv")
        assert waits_for_index(catalog.optimize)


def test_an_id_that_a_spreadsheet_rounded_does_not_get_its_item_pruned(catalog, tmp_path):
    ids = [f"{n}234567890123" for n in range(1, 10)]
    catalog.ingest([row(id) for id in ids])
    (feed := tmp_path / "feed.csv").write_text(
        "id,price\n" + ",1\n".join(["1.23457E+12", *ids[1:], ""])
    )
    with pytest.raises(IngestError, match="cannot be read"):
        catalog.ingest(feed, prune=True)
    assert len(catalog.items) == 9
