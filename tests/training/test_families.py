from steerable_search.model.families import COLORS, natural_families, shade_of
from tests.catalogs import garments


def test_a_name_is_a_shade_of_the_color_that_it_spells_or_is_known_for():
    found = {name: shade_of(name, COLORS) for name in ("dark red", "navy", "grey", "red", "pink")}
    assert found == {
        "dark red": ("red",),
        "navy": ("blue",),
        "grey": ("gray",),
        "red": (),
        "pink": (),
    }


def test_only_a_field_of_colors_has_shades():
    assert natural_families({"navy": 5, "wine": 5, "zebra": 5}) == COLORS
    assert natural_families({"cherry": 5, "vanilla": 10, "banana": 10}) == ()


def test_rare_shades_teach_their_family(catalog_of):
    rows = garments(sizes=["M"])
    for number, row in enumerate(row for row in rows if row["color"] == "red"):
        row["color"] = f"Red No. {number}" if number % 5 else ""
    catalog = catalog_of(rows)
    assert "red" in [each.value for each in catalog.train("color").values]
    hits = catalog.search("P0-blue-M", toward="color=red", limit=100)
    assert len(hits) == 30 and all("-red-" in hit.id for hit in hits)
