"""The whole page: it holds the rest of the query, knows shades, and is not padded."""

import numpy as np
import pytest

from steerable_search import NotFoundError
from tests.catalogs import DIMENSION, garments
from tests.search.shop import QUERY, build, ids, product, true_color

KINDS = ("Shirts", "Shoes", "Bags")
SHADES = {
    "red": ("Red", "Dark Red", "Burgundy"),
    "blue": ("Navy", "Sky"),
    "green": ("Mint", "Lily"),
}


def with_categories(hidden=lambda product: False):
    """The category shows faintly in the vectors, and is stated unless `hidden`."""
    made = garments(90, ["S"])
    for row in made:
        kind = product(row["id"]) % 3
        row["vector"] += 0.5 * np.eye(DIMENSION, dtype=np.float32)[-1 - kind]
        row["Product Type"] = "" if hidden(product(row["id"])) else KINDS[kind]
    return made


def share(catalog, keeps, queries=range(1, 30, 4), **options):
    pairs = [(q, hit) for q in queries for hit in catalog.search(f"P{q}-red-S", **options)]
    return np.mean([keeps(query) == keeps(product(hit.id)) for query, hit in pairs])


def test_a_steered_page_keeps_the_category_until_it_is_ignored(make):
    catalog = make(with_categories(), "color")
    assert share(catalog, lambda n: n % 3, toward="color=green") == 1
    for name in ("category", "Product Type"):
        assert share(catalog, lambda n: n % 3, toward="color=green", ignore=name) < 0.8


def test_keeping_a_listed_category_does_not_keep_a_promotion(make):
    made = with_categories()
    for row in made:
        row["category"] = row.pop("Product Type") + ", Sale" * (product(row["id"]) == 1)
    hits = make(made, "color").search("P1-red-S", keep="category", limit=200)
    assert {product(hit.id) for hit in hits} == set(range(1, 90, 3))


def test_a_missing_category_is_predicted(make):
    catalog = make(with_categories(hidden=lambda n: n % 2 == 1), "color")
    held, released = (
        share(catalog, lambda n: n % 3, range(1, 90, 4), toward="color=green", ignore=ignore)
        for ignore in (None, "category")
    )
    assert held > released + 0.03


def test_a_steered_page_keeps_the_other_attributes_softly(make):
    def wool():
        return share(catalog, lambda n: n % 2, away="color", limit=30)

    made = garments(60, ["S"])
    for row in made:
        row["vector"][4] *= 0.25
    catalog = make(made, "color")
    untrained = wool()
    catalog.train("material")
    assert wool() > untrained + 0.1
    assert {product(id) % 2 for id in ids(catalog.search("P1-red-S", away="color", limit=200))} == {
        0,
        1,
    }


def test_confident_misses_are_left_out_with_a_note(shop):
    results = shop.search(QUERY, toward="color=blue", limit=200)
    assert set(map(true_color, ids(results))) == {"blue"} and len(results) == 30
    assert results.notes == ["There are no more hits that satisfy color=blue."]
    (note,) = shop.search(QUERY, toward="color=blue", where="size=S", limit=200).notes
    assert note.endswith("color=blue and pass the filter.")
    assert len(shop.search(QUERY, toward="color=blue", strength=0.9, limit=200)) == 119  # control


def test_a_doubtful_item_stays(make):
    made = garments(24, ["S"])
    blue, green = (
        next(r["vector"] for r in made if r["id"] == f"P0-{c}-S") for c in ("blue", "green")
    )
    catalog = make([*made, {"id": "between", "vector": (blue + green) / 2}], "color")
    for term in ("color=blue", "color=green"):
        assert "between" in ids(catalog.search("P1-red-S", toward=term, limit=100))
    assert "between" not in ids(catalog.search("P1-red-S", toward="color=black", limit=100))


def test_what_does_not_vary_among_variants_leads_to_other_products(shop):
    assert shop.probes["color"].calibration.varies
    assert not shop.probes["material"].calibration.varies
    for query in (QUERY, "P5-red-M"):
        hits = shop.search(query, toward="material=cotton")
        assert len(hits) == 10 and {product(hit.id) % 2 for hit in hits} == {0}


@pytest.fixture(scope="module")
def shades(tmp_path_factory):
    made = garments(48, ["S"])
    for row in made:
        names = SHADES.get(row["color"], ("Black",))
        row["color"] = names[product(row["id"]) // 4 % len(names)]
    made[4]["color"] = "Sage"  # too rare to be learned
    with build(tmp_path_factory.mktemp("shades"), made, "color") as catalog:
        yield catalog


def names(catalog, **options):
    return {hit.fields["color"] for hit in catalog.search("P1-black-S", limit=200, **options)}


def test_shades_belong_to_their_color(shades):
    assert names(shades, away="color=red") == {"Navy", "Sky", "Mint", "Lily", "Sage", "Black"}
    assert names(shades, toward="color=red") == set(SHADES["red"])
    assert names(shades, toward="color=blue") == {"Navy", "Sky"}
    assert names(shades, toward="color=green") == {"Mint", "Sage"}


def test_each_name_stays_a_value(shades):
    assert names(shades, toward="color=navy") == {"Navy"}
    assert names(shades, toward="color=sage") == {"Sage"}
    assert "Sky" in names(shades, away="color=navy")
    assert len(names(shades, one_per="color")) == 9


def test_away_from_a_color_that_is_not_sold_does_nothing(shades):
    assert shades.search("P1-black-S", away="color=purple").hits == shades.search("P1-black-S").hits
    with pytest.raises(NotFoundError, match='Did you mean "red"'):
        shades.search("P1-black-S", away="color=rde")
    with pytest.raises(NotFoundError, match="no value"):  # and is not taken for an unsold color
        shades.search("P1-black-S", away="color=Red/Navy")


def test_a_shade_that_comes_after_the_training_belongs_too(make):
    made = garments(24, ["S"])
    catalog = make(made, "color")
    catalog.ingest(
        [made[3] | {"id": "new", "group": "", "color": "Oxblood", "vector": 2 * made[3]["vector"]}]
    )
    assert "new" in ids(catalog.search("P0-blue-S", toward="color=red", limit=99))
    assert "new" not in ids(catalog.search("P0-blue-S", away="color=red", limit=99))


def test_min_match_believes_the_groups(make):
    made = garments(24, ["S"])
    belt = {"id": "belt", "group": "belt", "color": "red", "vector": np.ones(DIMENSION)}
    bangle = belt | {
        "id": "bangle",
        "color": "blue",
        "vector": belt["vector"] + 0.01 * made[0]["vector"],
    }
    catalog = make([*made, belt, bangle], "color")
    assert ids(catalog.search("belt", away="color", min_match=0.5)) == ["bangle"]  # control
    catalog.ingest([{"id": "bangle", "group": "bangle"}])
    assert not catalog.search("belt", away="color", min_match=0.01)


def test_min_match_finds_a_known_variant_however_it_looks(make):
    made = garments(60, ["S"])
    catalog = make([*made, {"id": "back", "group": "P0", "vector": -made[0]["vector"]}], "color")
    assert "back" in ids(catalog.search(made[0]["id"], min_match=0.5))


def test_items_that_share_a_photo_each_hold_their_own_category(make):
    made = with_categories()
    shared = {"color": "red", "vector": made[0]["vector"] + made[3]["vector"]}
    made += [shared | {"id": kind, "Product Type": kind} for kind in KINDS[:2]]
    catalog = make(made, "color")
    for kind in KINDS[:2]:
        assert {h.fields["product type"] for h in catalog.search(kind, away="color")} == {kind}


def noisy(titles):
    """Variants whose photos say little of their product."""
    chance, made = np.random.default_rng(1), garments(80, ["S"])
    for row in made:
        row["vector"][7:] += chance.normal(size=DIMENSION - 7) / 4
        row["title"] = titles(row)
    return made


def variant_first(catalog):
    hits = (catalog.search(f"P{n}-red-S", away="color", limit=1)[0] for n in range(1, 80, 4))
    return np.mean([product(hit.id) == n for hit, n in zip(hits, range(1, 80, 4), strict=True)])


def ungrouped(made, which=lambda n: n % 4 == 1):
    return [row | {"group": ""} if which(product(row["id"])) else row for row in made]


def version(catalog):
    records = catalog.connection.records()
    return records.version(records.manifest.live)


def test_titles_count_as_far_as_held_out_products_bear_them_out(tmp_path):
    telling = noisy(lambda row: f"{row['color']} shirt model{product(row['id'])}")
    useless = noisy(lambda row: f"shirt model{sum(row['id'].encode()) * 7919 % 60}")
    with (
        build(tmp_path / "a", ungrouped(telling), "color") as with_titles,
        build(tmp_path / "b", ungrouped(useless), "color") as without,
    ):
        assert version(without).titles is None
        assert variant_first(with_titles) > variant_first(without) + 0.15


def test_groups_are_guessed_from_titles_that_the_photos_bear_out(tmp_path):
    made = ungrouped(garments(24, ["S"]), lambda _: True)
    titles = np.random.default_rng(0).permutation([row["title"] for row in made]).tolist()
    shuffled = [row | {"title": title} for row, title in zip(made, titles, strict=True)]
    with build(tmp_path / "a", made, "color") as catalog, build(tmp_path / "b", shuffled) as other:
        guesses = catalog.guessed_groups()
        assert sorted(list(map(product, each)) for each in guesses.values()) == [
            3 * [n] for n in range(24)
        ]
        assert "guessed from titles" in catalog.info().identity
        assert other.guessed_groups() == {}
