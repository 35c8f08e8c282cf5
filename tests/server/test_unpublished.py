"""A shop's export lists products that it has not announced yet."""

import pytest

from tests.server.shop import ADMIN, ITEM, message

DRAFTS, SOLD_OUT = ("P2-red-S", "P2-red-M"), ("P3-red-S", "P3-red-M")
TITLE = "Unannounced"


@pytest.fixture
def client(serve, catalog, tmp_path):
    rows = [f"P2,{id},draft,5" for id in DRAFTS] + [f"P3,{id},active,0" for id in SOLD_OUT]
    export = tmp_path / "export.csv"
    export.write_text("\n".join(["Handle,Variant SKU,Status,Variant Inventory Qty", *rows]))
    assert catalog.ingest(export).updated == 4
    catalog.ingest([{"id": id, "title": TITLE} for id in DRAFTS])
    return serve(catalog)


def test_a_search_key_reads_no_field_of_a_draft(client, serve, catalog):
    draft, search = DRAFTS[0], f"/search?item={ITEM}&limit=200"
    paths = ["/items?limit=100", f"/items?q={TITLE}", f"/items?q={draft}", f"/items?id={draft}"]
    for path in (*paths, f"/items/{draft}", f"{search}&include_unavailable=true"):
        assert TITLE in client.get(path, headers=ADMIN).text  # control
        assert TITLE not in client.get(path).text
    assert "admin key" in message(client.get(f"/items/{draft}"), 404)

    sweep = {"item": "P2-black-S", "toward": "color=red", "include_unavailable": True}
    assert TITLE in client.post("/search/sweep", json=sweep, headers=ADMIN).text
    assert TITLE not in client.post("/search/sweep", json=sweep).raise_for_status().text
    filtering = serve(catalog, public_fields=["title", "available"])
    found = filtering.get(f"{search}&where=available=false").text
    assert "P2-red" in found and TITLE not in found


def test_unavailable_items_are_still_queries_and_hits_on_request(client):
    assert client.get(f"/search?item={DRAFTS[0]}").json()["hits"]
    hits = client.get(f"/search?item={ITEM}&limit=200&include_unavailable=true").json()["hits"]
    fields = {hit["id"][:-2]: hit["fields"] for hit in hits}
    assert (fields["P2-red"], fields["P3-red"]["title"]) == ({}, "Product 3")
    assert client.get(f"/items/{SOLD_OUT[0]}").json()["fields"]["title"] == "Product 3"


def test_a_report_names_no_draft(serve, catalog, tmp_path):
    typical = catalog.probes["color"].report.typical[0].most[0]
    (tmp_path / "export.csv").write_text(f"Handle,Variant SKU,Status\nh,{typical},draft\n")
    catalog.ingest(tmp_path / "export.csv")
    client = serve(catalog)
    for path in ("/probes", "/probes/color"):
        assert f'"{typical}"' in client.get(path, headers=ADMIN).text
        assert f'"{typical}"' not in client.get(path).raise_for_status().text


def test_the_thumbnail_of_a_draft_takes_the_admin_key(client, catalog, monkeypatch):
    monkeypatch.setattr(catalog.items, "thumbnails", lambda ids: dict.fromkeys(ids, b"jpeg"))
    assert client.get(f"/thumbnails/{SOLD_OUT[0]}").content == b"jpeg"
    assert client.get(f"/thumbnails/{DRAFTS[0]}", headers=ADMIN).content == b"jpeg"
    assert client.get(f"/thumbnails/{DRAFTS[0]}").status_code == 404
