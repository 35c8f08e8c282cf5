import json
from dataclasses import replace

import pytest

from steerable_search import SearchRequest, UsageError

TOWARD_BLUE = SearchRequest("P2-red-M", toward="color=blue")


def ids(results):
    return [hit.id for hit in results]


def test_each_row_is_the_search_at_that_strength(wardrobe):
    for row in wardrobe.sweep(TOWARD_BLUE).rows:
        assert ids(row.results) == ids(wardrobe.run(replace(TOWARD_BLUE, strength=row.step)))


def test_each_row_is_the_plain_formula_at_that_alpha(wardrobe):
    sweep = wardrobe.sweep(TOWARD_BLUE, alphas=[0, 2])
    assert sweep.varies == "alpha"
    for row in sweep.rows:
        assert ids(row.results) == ids(wardrobe.run(replace(TOWARD_BLUE, alpha=row.step)))
    assert sweep.rows[0].share < sweep.rows[1].share


def test_the_share_grows_from_an_unsteered_row_that_is_judged_too(wardrobe):
    rows = wardrobe.sweep(TOWARD_BLUE).rows
    assert rows[0].step == 0
    assert 0 < rows[0].share < rows[-1].share == 1
    for row in rows:
        assert row.meets == ["-blue-" in hit.id for hit in row.results]
    assert {hit.attributes["color"]["stated"] for hit in rows[0].results} == {True, False}


def test_a_hit_must_meet_every_term(wardrobe):
    request = SearchRequest("P2-red-M", away="color", toward="material=wool", limit=24, offset=50)
    sweep = wardrobe.sweep(request, strengths=[0])
    assert sweep.terms == ["material=wool", "color!=red"]
    (row,) = sweep.rows
    wanted = ["-red-" not in hit.id and hit.fields["material"] == "wool" for hit in row.results]
    assert row.meets == wanted
    assert 0 < row.share < 1


def test_json_has_each_rows_step_share_and_hits(wardrobe):
    sweep = wardrobe.sweep(TOWARD_BLUE, strengths=[0, 1])
    rows = json.loads(json.dumps(sweep.to_json()))["rows"]
    assert [(row["strength"], row["share"]) for row in rows] == [(0, sweep.rows[0].share), (1, 1)]
    assert [hit["id"] for hit in rows[1]["hits"]] == ids(sweep.rows[1].results)


@pytest.mark.parametrize(
    ("changes", "steps", "message"),
    [
        ({"toward": None}, {}, "needs a term"),
        ({"limit": 25}, {}, "up to 24 hits"),
        ({"alpha": 1}, {}, "sets the strength or alpha itself"),
        ({"strength": 2}, {}, "sets the strength or alpha itself"),
        ({"version": "plain"}, {}, "not steered"),
        ({}, {"strengths": []}, "1 to 12 rows"),
        ({}, {"alphas": range(13)}, "1 to 12 rows"),
        ({}, {"strengths": [1], "alphas": [1]}, "not both"),
        ({}, {"strengths": [-1]}, "strength is not valid"),
    ],
)
def test_a_sweep_that_makes_no_sense_is_refused(wardrobe, changes, steps, message):
    with pytest.raises(UsageError, match=message):
        wardrobe.sweep(replace(TOWARD_BLUE, **changes), **steps)
