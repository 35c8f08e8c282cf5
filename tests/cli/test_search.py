import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from steerable_search import Catalog, SearchRequest
from tests.catalogs import garments

pytestmark = pytest.mark.usefixtures("shared_store")
ITEM = "P1-red-S"


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ("--away color=red", {"away": "color=red"}),
        (
            "--toward color=blue@2 --toward material=cotton --strength 0.5",
            {"toward": {"color=blue": 2, "material=cotton": 1}, "strength": 0.5},
        ),
        ("--toward color=blue --alpha 2", {"toward": "color=blue", "alpha": 2}),
        ("--keep material --ignore color", {"keep": "material", "ignore": "color"}),
        ("--where price<99 --where size=M", {"where": ["price<99", "size=M"]}),
        ("--limit 3 --offset 2 --describe color", {"limit": 3, "offset": 2, "describe": "color"}),
        ("--one-per color --other-products", {"one_per": "color", "other_products": True}),
        ("--exclude P1-green-L,P1-black-L", {"exclude": ["P1-green-L", "P1-black-L"]}),
        ("--min-match 0.5", {"min_match": 0.5}),
        ("--version previous", {"version": "previous"}),
    ],
)
def test_json_is_what_the_library_finds(steer, shared_store, options, arguments):
    with Catalog.open(shared_store) as catalog:
        expected, plain = catalog.search(ITEM, **arguments), catalog.search(ITEM)
    assert expected != plain
    assert steer.json("search", ITEM, *options.split()) == expected.to_json()


def test_the_table_has_the_steered_attribute_and_the_filtered_field(steer):
    options = (ITEM, "--away", "color", "--where", "price<99", "--offset", 1, "--limit", 2)
    result, hits = steer("search", *options), steer.json("search", *options)["hits"]
    header, first, _ = (line.split() for line in result.stdout.splitlines())
    fields = hits[0]["fields"]
    assert header == ["#", "id", "score", "color", "price", "title"]
    assert first[:2] == ["2", hits[0]["id"]]
    assert first[3:5] == [fields["color"], str(fields["price"])]
    assert result.stderr == "The query's color is red.\n"


def test_no_hits_is_a_note_and_no_failure(steer):
    result = steer("search", ITEM, "--where", "price<0")
    assert not result.stdout
    assert "filter" in result.stderr


def test_search_by_a_vector_in_a_file(steer):
    row = garments()[0]
    np.save("query.npy", row["vector"][None])
    hits = steer.json("search", "--vector", "query.npy")["hits"]
    assert hits[0]["fields"]["group"] == row["group"]
    Path("query.npy").write_text("1,2,3")
    assert "numpy.save" in steer("search", "--vector", "query.npy", status=2).stderr


def test_explain_prints_the_request(steer, shared_store):
    with Catalog.open(shared_store) as catalog:
        expected = catalog.explain(SearchRequest(ITEM, away="color"))
    assert json.loads(steer("search", ITEM, "--away", "color", "--explain").stdout) == expected


def test_html_goes_beside_json(steer):
    hits = steer.json("search", ITEM, "--away", "color", "--html", "hits.html")["hits"]
    assert hits[0]["id"] in Path("hits.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("search P1-red-X", 1, "Did you mean"),
        (f"search {ITEM} --away colr", 1, '"color"'),
        (f"search {ITEM} --away color=rde", 1, '"red"'),
        (f"search {ITEM} --where prise<3", 1, '"price"'),
        (f"search {ITEM} --html missing/hits.html", 1, "no folder missing"),
        (f"search {ITEM} --html .", 2, "is a directory"),
        ("search --vector missing.npy", 1, "missing.npy"),
        ("search", 2, "exactly one"),
        (f"search {ITEM} --limit 0", 2, "limit"),
        (f"search {ITEM} --strength nan", 2, "strength"),
        (f"search {ITEM} --explain --html hits.html", 2, "--explain"),
        (f"sweep {ITEM}", 2, "--toward"),
        (f"sweep {ITEM} --away color --alphas 1;2", 2, "commas"),
        (f"sweep {ITEM} --away color -o sweep.txt", 2, ".png"),
        ("evaluate colr", 1, '"color"'),
    ],
)
def test_faults(steer, command, status, message):
    result = steer(*command.split(), "--json", status=status)
    assert message in result.stderr
    assert not result.stdout


def test_sweep_prints_each_share_and_draws_the_hits(steer):
    options = (ITEM, "--toward", "color=blue", "--alphas", "0,3")
    rows = steer.json("sweep", *options)["rows"]
    assert rows[0]["share"] < rows[1]["share"]
    lines = steer("sweep", *options, "-o", "sweep.png").stdout.splitlines()[1:]
    expected = [[f"{row['alpha']:g}", f"{row['share']:.0%}"] for row in rows]
    assert [line.split()[:2] for line in lines] == expected
    with Image.open("sweep.png") as sheet:
        assert sheet.format == "PNG"


def test_evaluate_prints_a_table_that_fits(steer):
    found = steer.json("evaluate", "color", "--html", "color.html")
    lines = steer("evaluate", "color").stdout.splitlines()
    assert max(map(len, lines)) <= 100
    for row in found["rows"]:
        hidden, _ = (line for line in lines if line.startswith(f"  {row['method']}  "))
        hit = row["cases"]["hidden toward"]["hit_at_1"]
        assert hidden.split()[-4] == f"{100 * hit['value']:.0f}±{100 * hit['margin']:.0f}"
    assert "<svg" in Path("color.html").read_text("utf-8")
