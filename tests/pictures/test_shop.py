import csv
from collections import defaultdict

import pytest

from steerable_search import UsageError
from steerable_search.demo import draw_catalog


def read(feed):
    with feed.open(newline="") as file:
        return list(csv.DictReader(file))


def test_each_product_comes_in_several_colors_and_patterns_with_some_colors_missing(tmp_path):
    rows = read(draw_catalog(tmp_path, 12))
    groups = defaultdict(list)
    for row in rows:
        groups[row["group"]].append(row)
    assert len(groups) == len({row["title"] for row in rows}) == 12
    assert all(len({row["pattern"] for row in variants}) == 4 for variants in groups.values())
    assert len({row["category"] for row in rows}) == 6
    assert 0.1 < sum(not row["color"] for row in rows) / len(rows) < 0.5
    assert len({(tmp_path / row["image"]).read_bytes() for row in rows}) == len(rows) == 60


def test_a_product_is_the_same_on_every_run(tmp_path):
    few, more = read(draw_catalog(tmp_path / "few", 2)), read(draw_catalog(tmp_path / "more", 3))
    assert few == more[:10]
    for image in (row["image"] for row in few):
        assert (tmp_path / "few" / image).read_bytes() == (tmp_path / "more" / image).read_bytes()


def test_more_products_than_there_are_shapes_are_refused(tmp_path):
    with pytest.raises(UsageError, match="1 to 96"):
        draw_catalog(tmp_path, 97)


def test_it_overwrites_only_its_own_feed(tmp_path):
    feed = draw_catalog(tmp_path, products=1)
    assert draw_catalog(tmp_path, products=2).read_text().count("\n") == 11
    feed.write_text("id,image\nSKU-1,a.jpg\n")
    with pytest.raises(UsageError, match="overwritten"):
        draw_catalog(tmp_path, products=1)
    assert "SKU-1" in feed.read_text()
