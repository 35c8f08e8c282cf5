"""Catalogs that teach little: each job gives finite figures, or says why it cannot."""

import json
from dataclasses import asdict

import pytest

from steerable_search import Catalog, SearchRequest
from steerable_search.errors import TrainingError
from tests.catalogs import garments

ROWS = garments(20, ["S"])


def changed(field, value):
    return [row | {field: value(place, row)} for place, row in enumerate(ROWS)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (ROWS[2:4], "6 or more distinct photos"),
        (changed("vector", lambda *_: ROWS[0]["vector"]), "distinct photos"),
        (changed("group", lambda *_: "all"), "in one group"),
        (changed("heel_height", lambda *_: 3), "all the same"),
    ],
    ids=["two items", "one vector", "one group", "one number"],
)
def test_nothing_to_learn_is_explained_and_search_goes_on(rows, cause):
    with Catalog.open("store") as catalog:
        catalog.ingest(rows)
        for job in (catalog.train, catalog.evaluate):
            with pytest.raises(TrainingError, match=cause):
                job("heel_height")
        assert catalog.search(vector=rows[0]["vector"])


@pytest.mark.parametrize(
    "rows",
    [
        changed("vector", lambda _, row: row["vector"][:1]),
        changed("heel_height", lambda _, row: 1.8e12 + 10 * row["heel_height"]),
        [
            row | {"heel_height": place if place % 15 == 0 else 0}
            for place, row in enumerate(garments(70, ["S"]))
        ],
    ],
    ids=["one dimension", "timestamps", "nearly all zero"],
)
def test_little_to_learn_gives_finite_figures(rows):
    with Catalog.open("store") as catalog:
        catalog.ingest(rows)
        report = catalog.train("heel_height", force=True)
        swept = catalog.sweep(SearchRequest(vector=rows[0]["vector"], toward="heel_height"))
    assert len({value.value for value in report.values}) == len(report.values) > 1
    assert json.dumps([asdict(report), swept.to_json()], allow_nan=False)
