"""Training with no name finds the fields that the photos show."""

import random

import numpy as np
import pytest

from steerable_search import NotFoundError, TrainingError
from steerable_search.jobs.train import discovery
from steerable_search.jobs.train.definition import color_field
from tests.catalogs import garments, without_groups


def renamed(rows, old, new):
    return [{new if name == old else name: cell for name, cell in row.items()} for row in rows]


def test_it_trains_what_the_photos_show_into_one_version_and_says_what_it_skipped(catalog_of):
    chance, rows = random.Random(0), renamed(garments(60), "color", "fashion_color")
    for row in rows:
        own = random.Random(row["group"])
        row |= {
            "shade": row["fashion_color"].upper()[:3],
            "vendor": row["material"],
            "lot": own.choice("abc"),
            "fit": chance.choice(["slim", "wide", "tall"]),
            "launch": f"2024-01-0{own.randint(1, 3)}",
        }
    catalog, steps = catalog_of(rows), []
    reports = catalog.train_all(on_step=steps.append)
    assert set(reports) == set(catalog.probes) == {"color", "material", "sleeves", "heel_height"}
    assert catalog.info().version == 1 and "fashion_color" in reports["color"].labels
    assert catalog.search("P1-red-S", toward="color=green")[0].fields["fashion_color"] == "green"
    assert {step for step in steps if step.startswith("Skipped")} == {
        "Skipped price, size, title, vendor, launch: not an attribute",
        "Skipped fit: items that share a photo differ in it",
        "Skipped shade: restates color",
        "Skipped lot: the photos do not show it, or are too few",
    }
    assert steps.count("Fitting the probe color") == 1


def test_the_category_and_what_only_follows_it_are_skipped(catalog_of):
    rows = renamed(garments(120, sizes=["M"]), "material", "category")
    for row in rows:
        is_usual = random.Random(row["group"]).random() < 0.85
        row["aisle"] = "left" if (row["category"] == "wool") == is_usual else "right"
    catalog, steps = catalog_of(rows), []
    assert set(catalog.train_all(on_step=steps.append)) == {"color", "sleeves", "heel_height"}
    assert "Skipped aisle: follows the category" in steps
    assert catalog.train("aisle").passed  # control: the gate alone would keep it


def test_existing_probes_keep_their_recipes_and_the_number_is_bounded(catalog_of, monkeypatch):
    catalog = catalog_of(garments(sizes=["M"]))
    earlier = catalog.train("hue", field="color", values="red,blue")
    monkeypatch.setattr(discovery, "MAX_PROBES", 2)
    reports = catalog.train_all()
    assert len(reports) == 2 and reports["hue"].trained_at > earlier.trained_at
    assert {each.value for each in reports["hue"].values} == {"red", "blue"}


def test_a_probe_whose_labels_are_gone_stays_as_it_was(catalog_of):
    rows = garments(sizes=["M"])
    catalog = catalog_of(rows)
    earlier = catalog.train("color")
    catalog.ingest([{"id": row["id"], "color": None} for row in rows])
    assert "color" not in catalog.train_all(refit=True)
    assert catalog.probes["color"].report.trained_at == earlier.trained_at
    assert catalog.search("P1-red-M", toward="color=green")[0].id == "P1-green-M"


def test_a_length_in_words_is_trained_and_a_measure_is_not(catalog_of):
    rows = renamed(garments(sizes=["M"]), "heel_height", "height (cm)")
    rows = [row | {"sleeves": None, "length": f"is {row['sleeves']}"} for row in rows]
    assert set(catalog_of(rows).train_all()) == {"color", "material", "length"}


def test_with_nothing_to_learn_nothing_changes(catalog_of):
    catalog = catalog_of([{"id": n, "price": n, "vector": v} for n, v in enumerate(np.eye(20))])
    with pytest.raises(TrainingError, match="Skipped price: not an attribute"):
        catalog.train_all()
    assert catalog.info().version == 0


@pytest.mark.parametrize(
    ("fields", "found"),
    [
        (["fashion_color", "color code", "frame color"], "fashion_color"),
        (["colour", "colour_name"], "colour"),
        (["color (product.metafields.a.b)"], "color (product.metafields.a.b)"),
        (["attribute_pa_color"], "attribute_pa_color"),
        (["color", "colour"], "color"),
        (["base colour", "fashion_color"], None),
        (["watercolor"], None),
    ],
)
def test_the_field_that_plainly_is_the_color(fields, found):
    assert color_field(fields) == found


def test_the_probe_color_finds_that_field(catalog_of):
    catalog = catalog_of(renamed(garments(16, sizes=["M"]), "color", "fashion_color"))
    assert "fashion_color" in catalog.train("color").labels
    with pytest.raises(NotFoundError, match='no field "color"'):
        catalog.train("hue", field="color")


def test_without_groups_a_field_that_only_follows_the_product_is_skipped(catalog_of):
    rows = [row | {"lot": random.Random(row["title"]).choice("abc")} for row in without_groups()]
    assert "lot" not in catalog_of(rows).train_all()
    # Control: with nothing to guess groups from, the probe knows it by the other variants.
    assert "lot" in catalog_of([row | {"title": ""} for row in rows]).train_all()
