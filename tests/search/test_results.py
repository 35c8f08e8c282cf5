"""What a result holds, and what it never does."""

import json
import subprocess
import sys

import pytest

from steerable_search import NotFoundError, UsageError
from tests.catalogs import garments
from tests.search.shop import QUERY, UNLABELED, ids, photo, product, rows, true_color

STEERING = [{}, {"away": "color"}, {"toward": "color=red"}, {"toward": "color=red", "alpha": 1}]


def test_results_are_a_sequence_of_hits_that_turns_into_json(either_shop):
    results = either_shop.search(QUERY, toward="color=green", limit=3)
    shown = json.loads(json.dumps(results.to_json()))
    assert (len(results), results.version, results.notes) == (3, 4, [])
    assert list(shown["hits"][0]) == ["id", "score", "fields", "attributes"]
    assert shown["hits"][0]["id"] == results[0].id == "P1-green-L"
    assert results[0].fields["price"] == 27
    assert results[0].attributes == {"color": {"value": "green", "probability": 1, "stated": True}}


@pytest.mark.parametrize("steering", STEERING)
def test_no_result_holds_the_query_its_sizes_or_a_photo_twice(either_shop, steering):
    hits = either_shop.search(QUERY, **steering, limit=200)
    photos, scores = [photo(hit.id) for hit in hits], [hit.score for hit in hits]
    assert len(photos) == len(set(photos)) > 25 and photo(QUERY) not in photos
    assert scores == sorted(scores, reverse=True)


def test_filters_apply_to_each_size_before_the_collapse(either_shop):
    hits = either_shop.search(QUERY, where="size=S", limit=200)
    assert len(hits) == 119 and {hit.fields["size"] for hit in hits} == {"S"}


def test_unavailable_items_are_queries_but_hits_only_on_request(either_shop):
    def sold_out(**options):
        hits = either_shop.search("P3-red-L", limit=200, **options)
        return sum(not hit.fields["available"] for hit in hits)

    assert sold_out() == sold_out(where="size=L") == sold_out(away="color") == 0
    assert sold_out(include_unavailable=True) == sold_out(where="available=false") == 41


@pytest.mark.parametrize("strength", [1, 3])
def test_at_full_strength_no_hit_is_stated_to_break_a_term(either_shop, strength):
    def stated(strength):
        hits = either_shop.search(QUERY, away="color=red", strength=strength, limit=200)
        return {hit.fields.get("color") for hit in hits}

    assert "red" in stated(0.9)  # control
    assert stated(strength) == {"blue", "green", "black", None}


def test_known_variants_come_first_however_they_look(make):
    catalog = make(garments(24), "color")
    catalog.ingest({"id": f"P20-black-{size}", "group": "P1"} for size in "SML")
    assert photo(catalog.search(QUERY, limit=3)[2].id) != "P20-black"  # control
    assert {*ids(catalog.search(QUERY, toward="color=black", limit=2))} == {
        "P1-black-L",
        "P20-black-L",
    }
    assert "P20-black-L" not in ids(catalog.search(QUERY, toward="color=green"))


@pytest.mark.parametrize("steering", [*STEERING, {"one_per": "group"}])
def test_pages_are_cut_from_one_ranking(shop, steering):
    pages = [shop.search(QUERY, **steering, limit=7, offset=n) for n in range(0, 126, 7)]
    assert [hit for page in pages for hit in page] == shop.search(QUERY, **steering, limit=126).hits


def test_ties_are_broken_by_id_down_to_the_stated_depth(make):
    # Doubling a vector makes another photo with exactly the same score.
    vectors = [row["vector"] for row in garments(12, sizes=["S"])]
    made = [
        {"id": f"{(n * 7919) % 1080:04}", "vector": vectors[n % 36] * 2 ** (n // 36)}
        for n in range(1080)
    ]
    catalog = make(made)
    whole = catalog.search("0000", limit=1000).hits
    assert len(whole) == 1000 and len({hit.score for hit in whole}) < 100
    assert whole == sorted(whole, key=lambda hit: (-hit.score, hit.id))
    for offset in (0, 20, 155, 990):
        assert catalog.search("0000", offset=offset).hits == whole[offset : offset + 10]


def test_search_works_before_any_training(make):
    catalog = make(rows(12))
    results = catalog.search(QUERY, where="price<60")
    assert results.version == 0 and product(results[0].id) == 1 and len(results) == 10
    with pytest.raises(NotFoundError, match="steer probe train color"):
        catalog.search(QUERY, away="color")
    with pytest.raises(NotFoundError, match="no previous version"):
        catalog.search(QUERY, version="previous")


def test_the_previous_version_and_plain_neighbors_can_be_asked(make):
    catalog = make(rows(24))
    untrained = catalog.search(QUERY)
    catalog.train("color")
    assert catalog.search(QUERY, version="previous") == untrained
    plain = catalog.search(QUERY, version="plain", toward="color=blue")
    assert [hit.score for hit in plain] == pytest.approx([h.score for h in untrained], abs=2e-3)
    assert [hit.attributes["color"]["value"] for hit in plain] == list(map(true_color, ids(plain)))


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ({"toward": "color=blue", "where": "group=P1"}, "passes the filter satisfies color=blue."),
        (
            {"toward": ["color=blue", "material=wool"], "where": "group in P1,P2"},
            "satisfies color=blue and material=wool at once.",
        ),
        ({"toward": "color=blue@0.001", "limit": 1}, "too unlike the query"),
        ({"where": "price<0", "away": "color"}, "No other available item passes the filter"),
    ],
)
def test_a_note_says_why_no_hit_satisfies_the_terms(either_shop, options, note):
    [said] = either_shop.search(QUERY, **options).notes
    assert note in said


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"limit": 0}, "limit .* >= 1"),
        ({"limit": 2.5}, "limit .* Expected `int`"),
        ({"offset": -1}, "offset .* >= 0"),
        ({"offset": 995}, "at most 1,000"),
        ({"toward": ["color=red"] * 33}, "toward .* length <= 32"),
        ({"toward": "color=" + "x" * 500}, "toward .* length <= 500"),
        ({"exclude": [str(n) for n in range(1001)]}, "exclude .* length <= 1000"),
        ({"exclude": [7]}, "exclude .* Expected `str`"),
        ({"away": 7}, "away .* got `int`"),
        ({"min_match": 2}, "min_match .* <= 1"),
        ({"version": "newest"}, "live, previous, or plain"),
        ({"vector": [1.0]}, "exactly one"),
        ({"item": 7}, "item .* Expected `str"),
        ({"item": None, "vector": [1.0]}, "has 1 numbers"),
        ({"item": None, "vector": "red"}, "list of numbers"),
        ({"item": None, "text": "red"}, "needs CLIP"),
        ({"alpha": 1, "keep": "color"}, "alpha does not work"),
        (
            {
                "toward": [f"color={color}" for color in ("red", "blue", "green")]
                + ["material=wool", "material=cotton", "sleeves=yes", "sleeves=no", "heel_height"]
            },
            "over 16 combinations",
        ),
    ],
)
def test_a_request_past_a_limit_is_refused(shop, options, message):
    with pytest.raises(UsageError, match=message):
        shop.search(**{"item": QUERY, **options})


def test_a_search_by_id_runs_through_few_modules(shop):
    def note(frame, event, argument):
        modules.add(
            frame.f_globals["__name__"] if frame.f_code.co_filename[0] != "<" else ""
        )  # not generated

    modules = set()
    shop.search(QUERY, away="color")  # the first one also loads the version
    sys.setprofile(note)
    try:
        shop.search(UNLABELED, away="color")
    finally:
        sys.setprofile(None)
    ours = {name for name in modules if name.startswith("steerable_")}
    assert "steerable_search.search.retrieve" in ours and len(ours) <= 15, sorted(ours)


def test_a_search_by_id_imports_nothing_heavy(make, tmp_path):
    make(rows(12), "color").close()
    script = (
        "import sys; from steerable_search import Catalog;"
        f"assert Catalog.open(sys.argv[1]).search({QUERY!r}, away='color', where='price<99');"
        "print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, tmp_path], text=True).split()
    assert "qdrant_edge" in loaded
    assert not {"torch", "sklearn", "scipy", "onnxruntime", "PIL", "qdrant_client"} & set(loaded)
