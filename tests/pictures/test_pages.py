import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from steerable_search import Catalog, SearchRequest
from steerable_search.model.evaluation import CurvePoint
from steerable_search.pictures import evaluation_page, results_page
from tests.catalogs import garments

MARKUP = '"><script>alert(1)</script>&amp;{{ 7 * 7 }}'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.addresses, self._texts = [], [], []
        self.feed(html)
        self.text = " ".join(" ".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self._texts.append(data)


@pytest.fixture(scope="module")
def evaluation(wardrobe):
    return wardrobe.evaluate("color")


def test_a_results_page_has_the_options_the_notes_and_the_hits_in_order(wardrobe):
    request = SearchRequest("P2-red-M", toward={"color=blue": 2}, where=["price<200"], offset=2)
    results = wardrobe.run(request)
    text = Page(results_page(wardrobe, request, results)).text
    assert "toward color=blue: 2 where price<200 offset 2" in text
    assert results.notes[0] in text
    for rank, hit in enumerate(results, 3):
        assert f"{rank}. {hit.id}" in text
    assert "blue stated" in text
    assert "% predicted" in text


def test_catalog_text_stays_text(tmp_path):
    rows = [
        {**row, "id": row["id"] + MARKUP, "title": MARKUP, "image": "https://shop.example/a.jpg"}
        for row in garments(2)
    ]
    request = SearchRequest(vector=rows[0]["vector"], exclude=rows[1]["id"])
    with Catalog.open(tmp_path) as catalog:
        catalog.ingest(rows)
        page = Page(results_page(catalog, request, catalog.run(request)))
    assert f"title {MARKUP}" in page.text
    assert f"exclude {rows[1]['id']}" in page.text
    assert "script" not in page.tags
    assert not page.addresses


def test_an_evaluation_page_has_the_figures_the_curve_and_the_queries(wardrobe, evaluation):
    page = Page(evaluation_page(wardrobe, replace(evaluation, attribute=MARKUP)))
    for row in evaluation.rows:
        for case in ("hidden away", "stated away"):
            first = row.cases[case].hit_at_1
            assert f"{row.method} {first.value:.0%} ±{100 * first.margin:.1f}" in page.text
    assert page.tags.count("circle") == 2 * len(evaluation.curve)
    assert evaluation.best and evaluation.worst
    for example in (*evaluation.best, *evaluation.worst):
        assert f"{example.item}, {example.term}" in page.text
    assert MARKUP in page.text
    assert "script" not in page.tags


def test_an_evaluation_without_groups_has_no_hit_columns_and_says_why(tmp_path):
    with Catalog.open(tmp_path) as catalog:
        catalog.ingest({**row, "group": ""} for row in garments(sizes=("M",)))
        evaluation = catalog.evaluate("color")
        text = Page(evaluation_page(catalog, evaluation)).text
    assert "hit@1" not in text
    assert "wanted" in text
    assert evaluation.notes[0] in text


def test_a_chart_puts_better_settings_up_and_right_and_joins_the_unbeaten_ones(
    wardrobe, evaluation
):
    settings = {"weak": (0, 1), "beaten": (0.25, 0.25), "middle": (0.5, 0.5), "strong": (1, 0)}
    curve = [CurvePoint(m, name, *xy, None) for m in "ab" for name, xy in settings.items()]
    page = evaluation_page(wardrobe, replace(evaluation, curve=curve))
    theirs, ours = (line.split() for line in re.findall('points="(.*?)"', page))
    assert theirs == ["0,0.0", "260.0,160.0", "520,320.0"]
    assert ours == [theirs[0], "130.0,240.0", *theirs[1:]]
