from steerable_search.model.families import shades_among
from tests.catalogs import garments


def test_shades_are_found_only_under_a_color_or_material_that_is_itself_a_name():
    names = ["red", "dark red", "burgundy", "pink", "navy", "dress", "dress shoes"]
    assert shades_among(names) == {"red": ["dark red", "burgundy"]}


def test_training_and_search_point_to_values_until_names_are_folded(catalog_of):
    rows = garments(sizes=["M"])
    for row in [row for row in rows if row["color"] == "red"][::2]:
        row["color"] = "Dark Red"
    catalog = catalog_of(rows)
    [note] = [note for note in catalog.train("color").notes if '"dark red"' in note]
    assert '"dark red"' in catalog.search("P0-blue-M", away="color=red").notes[0]
    assert not catalog.search("P0-blue-M", away="color=green").notes
    catalog.train("color", values=note.rpartition("--values ")[2])
    hits = catalog.search("P0-blue-M", toward="color=red", limit=20)
    assert ({hit.fields["color"] for hit in hits}, hits.notes) == ({"red", "Dark Red"}, [])
