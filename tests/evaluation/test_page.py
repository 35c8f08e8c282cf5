"""The page's measures, on pages whose worth is known."""

import numpy as np
import pytest

from steerable_search import Catalog
from steerable_search.jobs.evaluate import baselines
from steerable_search.jobs.evaluate.job import sample_for, shortfalls
from steerable_search.jobs.evaluate.measures import NOTHING, TOP, Judge
from steerable_search.jobs.evaluate.split import Split
from steerable_search.model.evaluation import (
    CASES,
    PRODUCT,
    WITH_TITLES,
    Estimate,
    Evaluation,
    Row,
    Scores,
)
from tests.catalogs import garments


def shop():
    """The photos show no category. Hats are few, and never black. Some labels are missing."""
    rows = garments(90, ["M"])
    for row in rows:
        product = int(row["group"][1:])
        row["category"] = "hat" if product < 6 else ("shirt", "coat", "dress")[product % 3]
        if product % 11 == 10:
            row["color" if product % 2 else "category"] = None
    return [row for row in rows if (row["category"], row["color"]) != ("hat", "black")]


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    with Catalog.open(tmp_path_factory.mktemp("store")) as catalog:
        catalog.ingest(shop())
        yield catalog


@pytest.fixture(scope="module")
def split(catalog):
    sample, recipe = sample_for(catalog.connection.records(), "color")
    return Split(0, sample, recipe, sample.labels(recipe))


def measured(split, choose):
    """Judge the pages that hold the first items that `choose(query, wanted color, hit)` passes."""
    (queries,), fields = split.open_queries(True), [item.fields for item in split.sample.firsts]
    top = np.full((len(queries), TOP), NOTHING)
    for page, row, column in zip(top, queries.rows, queries.columns, strict=True):
        color = split.attribute.values[column]
        hits = [n for n in np.flatnonzero(split.judged) if choose(fields[row], color, fields[n])]
        page[: len(hits)] = hits[:TOP]
    kept = {name: split.fit.kept_fields[name] for name in ("category", "material")}
    found = Judge(split, kept, queries).measure(top)
    return found | {"hats": np.array([fields[row]["category"] == "hat" for row in queries.rows])}


def is_right(query, color, hit):
    return (hit["color"], hit["category"]) == (color, query["category"])


def test_a_page_needs_both_the_value_and_the_category(split):
    right = measured(split, is_right)
    assert right["hats"].any()  # their pages are short, and still whole
    assert set(right["page"]) == {1}
    strays = measured(split, lambda q, c, hit: hit["color"] == c and not is_right(q, c, hit))
    assert (set(strays["page"]), set(strays["wanted"])) == ({0}, {1})
    assert set(measured(split, lambda q, c, hit: is_right(q, q["color"], hit))["page"]) == {0}


def test_an_empty_place_is_a_miss_while_right_items_exist(split):
    found = measured(split, lambda q, c, hit: is_right(q, c, hit) and hit["price"] < 150)
    assert set(found["page"][found["hats"]]) == {1}  # control: every hat is cheap
    assert found["page"][~found["hats"]].max() < 0.8
    assert set(measured(split, lambda *_: False)["page"]) == {0}


def test_keeping_another_attribute_is_measured_on_top_of_the_page(split):
    def of_material(same):
        return lambda q, c, hit: is_right(q, c, hit) and (hit["material"] == q["material"]) == same

    keeping, losing = measured(split, of_material(True)), measured(split, of_material(False))
    assert (np.nanmin(keeping["page_kept"]), np.nanmax(losing["page_kept"])) == (1, 0)
    assert losing["page"].mean() > 0.5


def test_a_missing_label_or_category_costs_no_method_a_place(catalog):
    found = catalog.evaluate("color")
    scores = {row.method: row.cases for row in found.rows}
    assert found.category_field == "category"
    assert scores[baselines.TWO_FILTERS]["stated toward"].page.value == 1
    assert scores[baselines.PREDICTED_FILTER]["stated toward"].wanted.value == 1
    assert scores[baselines.PREDICTED_FILTER]["stated toward"].page.value < 0.6
    assert scores[PRODUCT]["stated toward"].wanted.value == 1


def test_the_category_itself_is_judged_by_the_term_alone(catalog):
    found = catalog.evaluate("category")
    scores = found.rows[0].cases["hidden toward"]
    assert found.category_field is None
    assert scores.page == scores.wanted


def test_a_catalog_without_titles_has_no_rows_for_them(tmp_path):
    with Catalog.open(tmp_path) as catalog:
        catalog.ingest(row | {"title": None} for row in garments(sizes=["M"]))
        methods = [row.method for row in catalog.evaluate("color").rows]
    assert methods == [PRODUCT, *baselines.METHODS]


def test_a_measure_below_an_alternative_is_named():
    def evaluation(**pages):
        def row(method):
            page, same = Estimate(pages.get(method, 0.5), 0), Estimate(0.5, 0)
            rest = Scores("", None, None, same, None, same, None)
            first = Scores("", None, None, same, None, page, None)
            return Row(method, dict.fromkeys(CASES, rest) | {"hidden away": first})

        methods = (PRODUCT, WITH_TITLES, *baselines.METHODS, baselines.SAME_TITLE)
        return Evaluation(rows=tuple(map(row, methods)))

    assert shortfalls(evaluation()) == ()
    found = shortfalls(evaluation(**{baselines.SAME_TITLE: 0.9, baselines.TWO_FILTERS: 0.6}))
    assert [(each.measure, each.alternative, each.best.value) for each in found] == [
        ("page, hidden away, with titles", baselines.SAME_TITLE, 0.9),
        ("page, hidden away", baselines.TWO_FILTERS, 0.6),
    ]
