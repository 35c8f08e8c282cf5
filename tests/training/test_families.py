from steerable_search.families import shades_among


def test_shades_are_found_only_under_a_color_or_material_that_is_itself_a_name():
    names = ["red", "dark red", "burgundy", "pink", "navy", "dress", "dress shoes"]
    assert shades_among(names) == {"red": ["dark red", "burgundy"]}
