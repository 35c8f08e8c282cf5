"""Probes from examples and from words, on drawn photos through the real encoders."""

import csv

import pytest

from steerable_search import Catalog, NotFoundError, UsageError
from steerable_search.demo.shop import draw_catalog


@pytest.fixture(scope="module")
def drawings(tmp_path_factory):
    feed = draw_catalog(tmp_path_factory.mktemp("drawings"), products=24)
    with feed.open(encoding="utf-8") as file:
        rows = [row | {"image": feed.parent / row["image"]} for row in csv.DictReader(file)]
    return [row for row in rows if row["color"]]


@pytest.fixture(scope="module")
def catalog(drawings, tmp_path_factory):
    """It has no labels, and lacks the first third of the drawings."""
    with Catalog.open(tmp_path_factory.mktemp("store")) as catalog:
        catalog.ingest({"id": row["id"], "image": row["image"]} for row in inside(drawings))
        yield catalog


def inside(drawings):
    return drawings[len(drawings) // 3 :]


def colored(rows, color, key, having=True):
    return [row[key] for row in rows if (row["color"] == color) == having]


def share(results, drawings, color):
    return sum(hit.id in colored(drawings, color, "id") for hit in results) / len(results)


def test_five_ids_a_side_teach_a_probe(catalog, drawings):
    positive, negative = (colored(inside(drawings), "blue", "id", has) for has in (True, False))
    positive, negative = positive[::-2], negative[::9]  # of different products, as one would pick
    report = catalog.train("blue", positive=positive[:5], negative=negative[:5])
    assert (report.kind, report.labels, report.photos) == ("yes-no", "examples", 10)
    steered, plain = (
        catalog.search(negative[-1], toward="blue", strength=s, exclude=positive[:5], limit=5)
        for s in (1, 0)
    )
    assert share(steered, drawings, "blue") >= 0.6 > share(plain, drawings, "blue")


def test_files_and_folders_from_outside_the_catalog_teach_a_probe(catalog, drawings, tmp_path):
    outside = drawings[: len(drawings) // 3]
    for path in colored(outside, "red", "image"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    catalog.train("red", positive=tmp_path, negative=colored(outside, "red", "image", False)[:12])
    queries = colored(inside(drawings), "green", "id")
    steered, plain = (
        [hit for id in queries for hit in catalog.search(id, toward="red", strength=s, limit=5)]
        for s in (1, 0)
    )
    assert share(steered, drawings, "red") >= 0.8 > 3 * share(plain, drawings, "red")


def test_bad_examples_are_explained(catalog, drawings):
    first, second = (row["id"] for row in inside(drawings)[:2])
    with pytest.raises(UsageError, match="both a positive and a negative"):
        catalog.train("x", positive=[first], negative=[second, first])
    with pytest.raises(NotFoundError, match="Nor is it a file"):
        catalog.train("x", positive=["nowhere.jpg"], negative=[first])
    with pytest.raises(NotFoundError):
        catalog.train(
            "x", positive=[str(drawings[0]["image"])], negative=[first], local_files=False
        )


def test_words_alone_teach_a_probe_that_says_whose_labels_they_are(catalog, drawings):
    report = catalog.train("color", words=sorted({row["color"] for row in drawings}))
    assert "model-labeled" in report.labels
    hits = catalog.search(colored(inside(drawings), "red", "id")[0], toward="color=blue", limit=5)
    assert share(hits, drawings, "blue") >= 0.8
    assert not any(hit.attributes["color"]["stated"] for hit in hits)


@pytest.mark.parametrize("encoder", ["clip", "dinov2,clip"])
def test_a_text_query_steers_like_any_other(drawings, tmp_path, encoder):
    with Catalog.open(tmp_path) as catalog:
        catalog.ingest(drawings[:60], encoder=encoder)
        category = drawings[0]["category"]
        assert catalog.search(text=f"a {category}")[0].fields["category"] == category
        catalog.train("color")
        best = catalog.search(text=f"a {category}", toward="color=blue")[0]
        assert (best.fields["category"], best.fields["color"]) == (category, "blue")
