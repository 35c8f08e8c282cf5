import numpy as np
import pytest

from steerable_search import Catalog
from steerable_search.jobs.evaluate.split import Split
from steerable_search.jobs.train.sample import draw_sample
from steerable_search.model.recipe import Recipe
from tests.catalogs import COLORS, garments

SHADES = dict(zip(COLORS, ("Burgundy", "Navy", "Olive", "Jet"), strict=True))


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    rows = garments(60, ["M"])
    for number, row in enumerate(rows):
        row["color_name"] = f"Mist{number} {row['color']}"
        row["color_code"] = f"C{COLORS.index(row['color'])}"
        row["title"] += f", {row['color_name'].upper()} ({SHADES[row['color']]})"
        row["description"] = f"A {row['color']} product"
    with Catalog.open(tmp_path_factory.mktemp("store")) as catalog:
        catalog.ingest(rows)
        sample, recipe = draw_sample(catalog.connection.records(), []), Recipe("color")
    return Split(0, sample, recipe, sample.labels(recipe))


def fields_of(sample, rows):
    return [sample.items[row][0].fields for row in np.flatnonzero(rows)]


def test_nothing_gives_a_hidden_label_away(split):
    catalog = split.catalog(stated=False, titles=True)
    whole, shown = (fields_of(each, split.held_out) for each in (split.sample, catalog))
    gone = {"group", "color", "color_name", "color_code", "description"}
    for before, after in zip(whole, shown, strict=True):
        assert before.keys() - after.keys() == gone
        assert after["title"] == f"product {before['group'][1:]}"
    assert len(set(catalog.groups[split.held_out])) == split.held_out.sum() > 0
    assert fields_of(catalog, ~split.held_out) == fields_of(split.sample, ~split.held_out)


def test_stated_labels_stay_and_titles_can_go(split):
    whole = fields_of(split.sample, split.held_out)
    for titles, gone in ((True, {"group"}), (False, {"group", "title"})):
        catalog = split.catalog(stated=True, titles=titles)
        expected = [{name: fields[name] for name in fields.keys() - gone} for fields in whole]
        assert fields_of(catalog, split.held_out) == expected
        assert any("title" in fields for fields in fields_of(catalog, ~split.held_out)) == titles
