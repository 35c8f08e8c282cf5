"""What toward, away, strength and alpha mean."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from steerable_search import NotFoundError, UsageError
from steerable_search.model.request import SearchOptions, Term, parse_terms
from tests.search.shop import QUERY, UNLABELED, ids, photo, product, rows, true_color

ROWS = {row["id"]: row for row in rows()}


def colors(results):
    return {true_color(hit.id) for hit in results}


def test_toward_a_value_finds_it_whether_stated_or_not(either_shop):
    assert colors(either_shop.search(QUERY, limit=20)) > {"blue"}  # control
    hits = either_shop.search(QUERY, toward="color=blue", limit=20)
    assert colors(hits) == {"blue"}
    for hit in hits:
        reading = hit.attributes["color"]
        assert (reading["value"], reading["stated"]) == ("blue", "color" in hit.fields)
    assert {hit.attributes["color"]["stated"] for hit in hits} == {True, False}


def test_away_from_a_value_finds_every_other(either_shop):
    assert colors(either_shop.search(QUERY, away="color=red", limit=40)) == {
        "blue",
        "green",
        "black",
    }


@pytest.mark.parametrize(("item", "stated"), [(QUERY, True), (UNLABELED, False)])
def test_away_from_an_attribute_leaves_the_query_s_own_value(either_shop, item, stated):
    results = either_shop.search(item, away="color")
    assert ids(results) == ids(either_shop.search(item, away="color=red"))
    assert (results.query["color"]["value"], results.query["color"]["stated"]) == ("red", stated)
    assert any("predicted: red" in note for note in results.notes) != stated


def test_a_query_from_outside_has_its_value_predicted_and_reported(either_shop):
    results = either_shop.search(vector=ROWS[QUERY]["vector"], away="color")
    assert (results.query["color"]["value"], results.query["color"]["stated"]) == ("red", False)
    assert product(results[0].id) == 1 and "red" not in colors(results)


@pytest.mark.parametrize(
    ("term", "sleeves"),
    [({"toward": "sleeves"}, 1), ({"away": "sleeves"}, 0), ({"toward": "sleeves=FALSE"}, 0)],
)
def test_a_yes_no_attribute_needs_no_value(shop, term, sleeves):
    for item in (QUERY, "P2-red-M"):
        assert {product(id) // 2 % 2 for id in ids(shop.search(item, **term))} == {sleeves}


def test_a_numeric_attribute_is_more_or_less_than_the_query(either_shop):
    own = ROWS["P2-red-M"]["heel_height"]
    for way, sign in (("toward", 1), ("away", -1)):
        hits = either_shop.search("P2-red-M", **{way: "heel_height"}, limit=5)
        assert len(hits) == 5
        assert all(sign * (hit.attributes["heel_height"]["value"] - own) > 0 for hit in hits)


def test_a_slightly_higher_number_beats_lower_predicted_ones(shop):
    heights = sorted({row["heel_height"] for row in ROWS.values() if "heel_height" in row})
    item = next(id for id, row in ROWS.items() if row.get("heel_height") == heights[-2])
    hits = shop.search(item, toward="heel_height", limit=3)
    assert [hit.fields.get("heel_height") for hit in hits] == [heights[-1]] * 3


def test_values_of_one_attribute_mean_either_and_attributes_must_all_hold(either_shop):
    terms = ["color=blue", "color=green", "material=cotton"]
    hits = either_shop.search(QUERY, toward=terms, limit=15)
    assert colors(hits) == {"blue", "green"}
    assert {product(hit.id) % 2 for hit in hits} == {0}


def test_away_from_several_values_means_none_of_them(shop):
    hits = shop.search(QUERY, away=["color=red", "color=green"], limit=30)
    assert colors(hits) == {"blue", "black"}


@pytest.mark.parametrize(("strong", "weak"), [("blue", "green"), ("green", "blue")])
def test_the_stronger_of_either_value_is_preferred(shop, strong, weak):
    terms = {f"color={strong}": 3, f"color={weak}": 0.01}
    assert colors(shop.search(QUERY, toward=terms, other_products=True)) == {strong}


def test_a_strength_can_be_given_in_three_ways(shop):
    wanted = shop.search(QUERY, toward={"color=blue": 0.125})
    assert shop.search(QUERY, toward="color=blue@0.125") == wanted
    assert shop.search(QUERY, toward="color=blue@.25", strength=0.5) == wanted
    assert shop.search(QUERY, toward="color=blue") != wanted


@pytest.mark.parametrize(
    "options",
    [
        {"toward": "color=blue@0"},
        {"away": "color", "toward": "heel_height", "keep": ["material", "size"], "strength": 0},
    ],
)
def test_strength_zero_is_the_same_as_no_term(shop, options):
    assert shop.search(QUERY, **options) == shop.search(QUERY)


def test_more_strength_brings_more_of_the_value(shop):
    searches = (shop.search(QUERY, toward="color=blue", strength=s) for s in (0, 0.1, 0.5, 1, 3))
    blue = [sum(true_color(hit.id) == "blue" for hit in hits) for hits in searches]
    assert blue == sorted(blue) and blue[0] < 5 and blue[-1] == 10


def test_names_and_values_match_in_any_case(shop):
    assert shop.search(QUERY, toward=" COLOR = Blue ") == shop.search(QUERY, toward="color=blue")


@pytest.mark.parametrize(("way", "sign"), [("toward", 1), ("away", -1)])
def test_alpha_is_the_plain_formula_on_the_raw_embedding(either_shop, way, sign):
    unit = {photo(id): row["vector"] / np.linalg.norm(row["vector"]) for id, row in ROWS.items()}
    z, direction = unit.pop(photo(QUERY)), either_shop.probes["color"].direction("blue")
    moved = z + sign * 0.7 * direction.vector
    moved /= np.linalg.norm(moved)
    assert direction.steer(z, sign * 0.7) == pytest.approx(moved, abs=1e-6)
    hits = either_shop.search(QUERY, **{way: "color=blue"}, alpha=0.7)
    best = sorted((vector @ moved for vector in unit.values()), reverse=True)[:10]
    assert [hit.score for hit in hits] == pytest.approx(best, abs=2e-3)  # stored in float16
    assert [unit[photo(hit.id)] @ moved for hit in hits] == pytest.approx(best, abs=2e-3)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"toward": "color"}, UsageError, "--keep color"),
        ({"toward": "colr=red"}, NotFoundError, 'no probe "colr". Did you mean "color"'),
        ({"away": "color=rde"}, NotFoundError, 'no value "rde". Did you mean "red"'),
        ({"toward": "heel_height=3"}, UsageError, "is numeric"),
        ({"toward": "color!=red"}, UsageError, "Use away"),
        ({"toward": "color="}, UsageError, "Write it as"),
        ({"toward": "color=red@-1"}, UsageError, "swap toward and away"),
        ({"toward": {"color=red": float("nan")}}, UsageError, "toward .* >= 0"),
        ({"toward": "color=red@100", "strength": 100}, UsageError, "from 0 to 100"),
    ],
)
def test_a_bad_term_names_the_way_out(shop, options, error, message):
    with pytest.raises(error, match=message):
        shop.search(QUERY, **options)


words = (
    st.text(st.characters(codec="utf-8", exclude_characters="=@!<>"), min_size=1)
    .map(str.strip)
    .filter(bool)
)


@settings(derandomize=True, database=None, deadline=None)
@given(words, st.none() | words, st.floats(0, 100))
def test_a_term_reads_back_as_it_was_written(attribute, value, strength):
    text = attribute if value is None else f"{attribute}={value}"
    wanted = [Term(True, attribute, value, strength)]
    for toward in (f"{text}@{strength}", {text: strength}):
        assert parse_terms(SearchOptions(toward=toward)) == wanted


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.text("ab=@!<. -+e019\n", min_size=1))
def test_any_text_is_a_sound_term_or_a_usage_error(text):
    try:
        [term] = parse_terms(SearchOptions(toward=text))
    except UsageError:
        return
    assert term.attribute and term.value != "" and 0 <= term.strength <= 100
