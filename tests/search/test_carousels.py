"""keep, ignore, one_per, other_products, exclude, min_match, and a group as the query."""

import numpy as np
import pytest

from steerable_search import UsageError
from tests.catalogs import COLORS, garments
from tests.search.shop import QUERY, UNLABELED, ids, photo, product, true_color


@pytest.mark.parametrize("item", [QUERY, UNLABELED])
def test_keep_holds_an_attribute_at_the_query_s_own_value(either_shop, item):
    def wool(**options):
        hits = either_shop.search(item, away="color", limit=35, **options)
        return {product(hit.id) % 2 for hit in hits}

    assert wool() == {0, 1}  # control
    assert wool(keep="material") == {1}


def test_keep_holds_a_field_that_has_no_probe(either_shop):
    assert {hit.fields["size"] for hit in either_shop.search(QUERY, keep="Size")} == {"M"}
    with pytest.raises(UsageError, match="steer probe train size"):
        either_shop.search("P1", keep="size")


def test_ignore_leaves_an_attribute_out_of_the_likeness(make):
    made = [row | {"group": "", "title": ""} for row in garments(sizes=["S"])]
    catalog = make(made, "color", "material")

    def same_color(**options):
        queries = [row["id"] for row in made[:30]]
        pairs = [(q, hit.id) for q in queries for hit in catalog.search(q, **options)]
        return sum(true_color(a) == true_color(b) for a, b in pairs) / len(pairs)

    assert same_color(ignore="color") < 0.3  # chance is .25
    assert min(same_color(), same_color(ignore="material")) > same_color(ignore="color") + 0.15


def test_one_per_attribute_gives_the_best_of_each_value(either_shop):
    best = {}
    for hit in either_shop.search(QUERY, limit=200):
        best.setdefault(true_color(hit.id), hit.id)
    results = either_shop.search(QUERY, one_per="color")
    assert ids(results) == list(best.values()) and results.notes == []
    assert sorted(hit.attributes["color"]["value"] for hit in results) == sorted(COLORS)


def test_one_per_group_or_field(either_shop):
    products = list(map(product, ids(either_shop.search(QUERY, one_per="group", limit=100))))
    assert sorted(products) == list(range(40))
    sizes = either_shop.search(QUERY, one_per="size")
    assert sorted(hit.fields["size"] for hit in sizes) == ["L", "M", "S"]
    assert len({photo(hit.id) for hit in sizes}) == 3


@pytest.mark.parametrize("steering", [{}, {"away": "color"}])
def test_other_products_leaves_out_the_query_s_group(either_shop, steering):
    rest = [id for id in ids(either_shop.search(QUERY, **steering, limit=12)) if product(id) != 1]
    assert ids(either_shop.search(QUERY, **steering, other_products=True)) == rest


@pytest.mark.parametrize("steering", [{}, {"away": "color"}])
def test_an_excluded_item_does_not_come_back_in_another_size(either_shop, steering):
    first, *rest = ids(either_shop.search(QUERY, **steering, limit=11))
    assert ids(either_shop.search(QUERY, **steering, exclude=[first, "unknown"])) == rest


def test_min_match_comes_back_short_instead_of_padded(make):
    made = garments()
    for row in made:
        if product(row["id"]) == 1:
            del row["group"]
    catalog = make(made, "color")
    assert len(catalog.search(QUERY, away="color")) == 10  # control
    hits = catalog.search(QUERY, away="color", min_match=0.5)
    assert sorted(ids(hits)) == ["P1-black-L", "P1-green-L"]
    assert all(0.5 <= hit.match <= 1 for hit in hits)
    assert [hit.match for hit in catalog.search("P2-red-M", away="color", min_match=0.5)] == [1, 1]
    nothing = catalog.search("P2-red-M", other_products=True, min_match=0.9)
    assert not nothing and nothing.notes == ["No item is that likely to be the same product."]


def test_min_match_needs_a_version_calibrated_on_groups(make):
    with pytest.raises(UsageError, match="Ingest a group column"):
        make(garments(4)).search(QUERY, min_match=0.5)


def test_a_group_is_a_query_with_the_values_of_all_its_variants(either_shop):
    assert either_shop.search("P1", toward="color=green")[0].id == "P1-green-L"
    assert set(map(true_color, ids(either_shop.search("P1", away="color")))) == {"blue"}
    assert 1 not in map(product, ids(either_shop.search("P1", other_products=True)))


def test_exclude_covers_sizes_without_a_label_and_any_number_of_them(make):
    made = garments(24, ["S"])
    near = made[0]["vector"] + 0.01
    made += [
        {"id": "tee-S", "group": "tee", "color": "red", "vector": near},
        {"id": "tee-M", "group": "tee", "vector": near},
        *({"id": f"jeans-{n:03}", "group": "jeans", "vector": near + 0.01} for n in range(120)),
    ]
    catalog = make(made, "color")

    def groups(*exclude):
        return {hit.fields["group"] for hit in catalog.search(made[0]["id"], exclude=exclude)}

    assert {"tee", "jeans"} <= groups()  # control
    assert not {"tee", "jeans"} & (groups("tee-S", "jeans-000") | groups("tee-M", "jeans-119"))


def test_exclude_keeps_another_color_that_shares_the_photo(make):
    made = garments(24, ["S"])
    made.append(made[3] | {"id": "twin", "color": "blue"})
    assert "twin" in ids(make(made, "color").search(made[0]["id"], exclude=made[3]["id"], limit=99))


def test_a_large_group_is_read_whole(make):
    made = [
        row | {"group": "case"} if product(row["id"]) >= 30 else row for row in garments(330, ["S"])
    ]
    catalog = make(made, "color")
    blue = sum(row["group"] == "case" and row["color"] == "blue" for row in made)
    hits = catalog.search("P33-red-S", toward="color=blue", limit=blue + 1)
    assert blue > 200 and [hit.fields["group"] == "case" for hit in hits] == [True] * blue + [False]
    raw = np.mean([unit(row["vector"]) for row in made if row["group"] == "case"], axis=0)
    by_group, by_mean = (
        catalog.search(**o, version="plain") for o in ({"item": "case"}, {"vector": raw})
    )
    assert [hit.score for hit in by_group] == pytest.approx([h.score for h in by_mean], abs=2e-3)


def unit(vector):
    return vector / np.linalg.norm(vector)
