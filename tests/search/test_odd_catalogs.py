"""Shared photos, placeholders, rare and several values, and ids that are nearly right."""

import numpy as np
import pytest

from steerable_search import NotFoundError
from steerable_search.search import retrieve, suggestions
from tests.catalogs import garments
from tests.search.shop import QUERY, build, ids, photo, product


def test_colors_that_share_the_query_s_photo_are_hits_only_when_asked_for(make):
    made = garments(24)
    red = next(row for row in made if row["id"] == QUERY)
    for row in made:
        if product(row["id"]) == 1:
            row["vector"] = red["vector"]
    catalog = make([*made, red | {"id": "P1-red-XL", "color": ""}], "color", "material")

    def own(**options):
        return [id for id in ids(catalog.search(QUERY, limit=100, **options)) if product(id) == 1]

    assert own() == own(toward="material=wool") == own(toward="color=red") == []
    assert own(toward="color=green") == ["P1-green-L"]
    assert own(away="color") == ["P1-black-L"]
    hits = catalog.search("P3-red-M", toward="color=green", limit=100)
    assert [id for id in ids(hits) if product(id) == 1][:1] == ["P1-green-L"]


def test_placeholders_shared_by_thousands_are_one_hit_each(make, monkeypatch):
    made = garments(12)
    near = next(row["vector"] for row in made if row["id"] == QUERY)
    for name, noise in (("a", 0.01), ("b", 0.02)):
        made += [
            {"id": f"{name}{n}", "group": f"{name}{n}", "vector": near + noise} for n in range(1300)
        ]
    catalog = make(made, "color")
    results = catalog.search(QUERY, limit=100)
    assert sorted(id[0] for id in ids(results)) == ["P"] * 35 + ["a", "b"] and not results.notes
    assert catalog.search(QUERY, offset=1, limit=3).hits == results[1:4]
    assert sorted(id[0] for id in ids(catalog.search("a5", limit=100))) == ["P"] * 36 + ["b"]
    assert len(catalog.search(QUERY, one_per="color")) == 4
    monkeypatch.setattr(retrieve, "MAX_FETCHED", 1500)
    assert "The search stopped" in catalog.search(QUERY, limit=100).notes[-1]


def test_rare_values_and_those_that_come_after_training_are_found_as_stated(make):
    made = garments(24)
    catalog = make(
        [r | {"color": "Teal"} if photo(r["id"]) == "P7-red" else r for r in made], "color"
    )
    with pytest.raises(NotFoundError, match='no value "mauve"'):
        catalog.search(QUERY, toward="color=mauve")
    catalog.ingest([{"id": "new", "color": "Mauve", "vector": 2 * made[0]["vector"]}])
    for value, id in (("teal", "P7-red-L"), ("mauve", "new")):
        results = catalog.search(QUERY, toward=f"color={value}")
        assert ids(results) == [id] and f"Too few photos to learn {value}" in results.notes[0]
        assert id in ids(catalog.search(QUERY, toward=[f"color={value}", "color=blue"], limit=30))
        assert id in ids(catalog.search(QUERY, away="color=red", limit=100))
        assert id not in ids(catalog.search(QUERY, away=f"color={value}", limit=100))
    catalog.delete([f"P7-red-{size}" for size in "SML"])
    notes = catalog.search(QUERY, toward="color=teal").notes
    assert notes[-1] == "Nothing else in the catalog satisfies color=teal."


def test_an_item_with_several_values_has_each_of_them(make):
    made = garments(24, sizes=["S"])
    for row in made:
        if row["color"] == "black" and product(row["id"]) % 2:
            row |= {"color": "Black/Red", "vector": row["vector"] + 0.8 * np.eye(48)[0]}
    catalog = make(made, "color")

    def stated(item, **options):
        return {hit.fields["color"] for hit in catalog.search(item, limit=100, **options)}

    assert stated("P1-green-S", toward="color=red") == {"red", "Black/Red"}
    assert stated("P1-green-S", away="color=red") == {"blue", "green", "black"}
    assert stated("P1-black-S", away="color") == {"blue", "green"}
    hit = catalog.search("P1-green-S", toward="color=black")[0]
    assert hit.attributes["color"]["value"] == "black/red"


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    made = garments(4)
    with build(tmp_path_factory.mktemp("named"), [*made, made[0] | {"id": "00731"}]) as catalog:
        yield catalog


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("p1-RED-m", QUERY),
        (f" {QUERY}\n", QUERY),
        ("P1-rod-M", QUERY),
        ("P1-redM", QUERY),
        ("P1-redd-M", QUERY),
        ("P1-rde-M", QUERY),
        ("731", "00731"),
        ("p2", "P2"),
    ],
)
def test_a_slip_in_an_id_is_found_without_reading_the_catalog(named, monkeypatch, typed, meant):
    monkeypatch.setattr(suggestions, "SAMPLE", 0)  # as in a catalog far larger than the sample
    with pytest.raises(NotFoundError, match=f'Did you mean "{meant}"'):
        named.search(typed)


def test_an_id_that_is_further_off_gets_the_nearest_if_any_is_near(either_shop):
    with pytest.raises(NotFoundError, match='Did you mean "P17-black-M"'):
        either_shop.search("P17_black_M")
    for typed in ("", "zzzzzz", "z" * 100_000):
        with pytest.raises(NotFoundError, match=r'^there is no item "z{0,200}"\.$'):
            either_shop.search(typed)
