"""Searches by photos that are not in the catalog."""

import csv
import json
import shutil
from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from click.testing import CliRunner
from openpyxl import Workbook

from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_search import Catalog, UsageError
from steerable_search.cli import main
from steerable_search.demo import draw_catalog
from steerable_search.jobs.evaluate import photos as measured
from steerable_search.search import search
from steerable_search.search.origins import NOT_SOLD
from tests.catalogs import DIMENSION, garments
from tests.server.shop import ADMIN_KEY, client_of, finished, message


def with_views(noise, marked):
    """Each product's first variant has a second photo."""
    chance, rows = np.random.default_rng(2), garments(40, ["M"])
    for row in rows:
        row |= {"category": f"kind {int(row['group'][1:]) % 4}", "view": "front" * marked}
    views = [
        row | {"id": f"{row['id']}-back", "view": "back" * marked, "vector": row["vector"] + move}
        for row, move in zip(rows[::3], noise * chance.normal(size=(40, DIMENSION)), strict=True)
    ]
    return rows + views


@pytest.mark.parametrize("marked", [True, False], ids=["by a field", "by equal labels"])
def test_a_held_out_view_finds_its_product(tmp_path, marked):
    with Catalog.open(tmp_path) as catalog:
        catalog.ingest(with_views(0.02, marked))
        (test,) = catalog.evaluate("color").outside
    assert (test.source, test.photos) == ("other views", 40)
    assert min(row.product.value for row in test.rows) > 0.9
    assert min(row.category.value for row in test.rows) > 0.9


def test_a_view_is_not_in_the_catalog_that_it_searches(tmp_path):
    """These are nothing like their products, so only a catalog that held them could tell."""
    with Catalog.open(tmp_path) as catalog:
        catalog.ingest(with_views(10, marked=True))
        (test,) = catalog.evaluate("color").outside
    assert max(row.product.value for row in test.rows) < 0.3


def test_variants_in_another_color_are_no_views(tmp_path):
    with Catalog.open(tmp_path) as catalog:
        catalog.ingest(garments(sizes=["M"]))
        assert catalog.evaluate("material").outside == ()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return draw_catalog(tmp_path_factory.mktemp("drawn"), products=4).parent


@pytest.fixture(scope="module")
def rows(folder):
    """One of each of three products, which are of three categories."""
    with (folder / "products.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))[5::5]


@pytest.fixture(scope="module")
def catalog(folder):
    """Untrained."""
    with Catalog.open(folder / "store") as catalog:
        catalog.ingest(folder / "products.csv")
    shutil.copytree(folder / "store", folder / "copy")
    with Catalog.open(folder / "store") as catalog:
        yield catalog


@pytest.fixture
def table(folder):
    def write(*lines):
        (path := folder / "mine.csv").write_text("\n".join(lines), "utf-8-sig")
        return path

    return write


def shares(catalog, path):
    (test,) = catalog.evaluate(photos=path).outside
    return [[each and each.value for each in (row.product, row.category)] for row in test.rows]


def test_the_first_hit_is_judged_by_the_named_item_or_group(catalog, rows, table):
    for name in ("id", "group"):
        right = table("Image;ID", *(f"{row['image']};{row[name]}" for row in rows))
        assert shares(catalog, right) == [[1, 1], [1, 1]]
    one_right = table("image,id", *(f"{row['image']},{rows[0]['id']}" for row in rows))
    assert shares(catalog, one_right) == [[1 / 3, 1 / 3], [1 / 3, 1 / 3]]


def test_several_categories_may_be_right_and_none_means_not_sold(catalog, rows, folder):
    a, b, c = rows
    book = Workbook()
    for line in (
        ["Photos from our customers"],
        ["image", "category"],
        [a["image"], f"{b['category']} | {a['category'].upper()}"],
        [b["image"], c["category"]],
        [c["image"], None],
    ):
        book.active.append(line)
    book.save(path := folder / "mine.xlsx")
    with patch.object(ImageEncoder, "embed", autospec=True, side_effect=ImageEncoder.embed) as spy:
        (test,) = catalog.evaluate(photos=path).outside
    assert (test.photos, test.unsold, spy.call_count) == (2, 1, 3)
    assert [(row.product, row.category.value) for row in test.rows] == [(None, 0.5)] * 2


def test_the_note_is_counted_apart_for_sold_and_unsold_things(catalog, rows, table, monkeypatch):
    a, b, c = rows

    def doubting(records, request, encoder):
        is_doubted = not request.image.endswith(c["id"] + ".jpg")
        return replace(search(records, request, encoder), notes=[NOT_SOLD] * is_doubted)

    path = table("image,id", f"{a['image']},{a['id']}", *(f"{r['image']}," for r in (b, b, c)))
    (test,) = catalog.evaluate(photos=path).outside
    assert (test.unsold, test.unsold_noted, test.sold_noted) == (3, 0, 0)  # it is untrained
    monkeypatch.setattr(measured, "search", doubting)
    (test,) = catalog.evaluate(photos=path).outside
    assert (test.unsold, test.unsold_noted, test.sold_noted) == (3, 2, 1)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["image,kind", "{image},hat"], 'needs a column "image", and "id" or "category"'),
        (["image,id"], "lists no photos"),
        (["image,id", "{image},{id}", "gone.jpg,{id}"], 'row 3: image "gone.jpg" not found'),
        (["image,id", ",{id}"], "row 2: it names no image"),
        (["image,id", "products.csv,{id}"], "row 2: cannot use the image"),
        (["image,id", "{image},{id}x"], 'row 2: no item or group .* Did you mean "{id}"'),
        (["image,category", "{image},{category}s"], 'row 2: .* Did you mean "{category}"'),
        (["image,id", "{image},{id},more"], "row 2: has 3 cells"),
    ],
)
def test_a_bad_table_is_refused_with_its_row(catalog, rows, table, lines, cause):
    with pytest.raises(UsageError, match=cause.format(**rows[0])):
        catalog.evaluate(photos=table(*(line.format(**rows[0]) for line in lines)))


def test_there_must_be_something_to_evaluate(catalog):
    with pytest.raises(UsageError, match=r"name an attribute .* or give --photos"):
        catalog.evaluate()


def test_the_command_takes_photos_alone(catalog, rows, table, folder):
    path, page = table("image,id", "{image},{id}".format(**rows[0])), folder / "page.html"
    options = ["--photos", str(path), "--html", str(page), "--store", str(folder / "copy")]
    lines = CliRunner().invoke(main, ["evaluate", *options], catch_exceptions=False).stdout
    assert "nearest neighbors 100±0 100±0" in " ".join(lines.split())
    assert "No measure is below" in lines
    assert "right product" in page.read_text("utf-8")
    found = json.loads(CliRunner().invoke(main, ["evaluate", *options, "--json"]).stdout)
    assert found["outside"][0]["rows"][0]["product"]["value"] == 1


def test_the_service_reads_a_table_and_its_photos_only_in_the_feed_folders(catalog, rows, folder):
    photos, row = folder / "photos", rows[0]
    (photos / "good.csv").write_text(f"image,id\n{folder / row['image']},{row['id']}")
    shutil.copy(folder / row["image"], folder / "private.jpg")
    (photos / "prying.csv").write_text(f"image,id\n../private.jpg,{row['id']}")
    with client_of(catalog, key=ADMIN_KEY, feed_folders=[photos]) as admin:

        def start(name):
            return admin.post("/jobs/evaluate", json={"photos": name})

        assert finished(admin, start("good.csv"))["result"]["outside"][0]["photos"] == 1
        assert "outside the folders" in finished(admin, start("prying.csv"))["error"]["message"]
        assert "--feed-folder" in message(start("../products.csv"), 403)
