import numpy as np
import pytest

from steerable_search import NotFoundError, TrainingError, UsageError
from steerable_search.jobs.train.sample import draw_sample
from steerable_search.model.families import families_of, parse_families
from tests.catalogs import COLORS, garments


def one_size(products=40, **changes):
    return [row | changes for row in garments(products, sizes=["M"])]


def true_colors(results):
    return {hit.id.split("-")[1] for hit in results}


def test_a_probe_counts_photos_and_stores_a_unit_direction_for_each_value(catalog_of):
    catalog = catalog_of(garments())
    report = catalog.train("Color")
    assert (report.name, report.kind, report.photos) == ("color", "one-of", 120)
    assert report.accuracy > 0.95
    for axis, color in enumerate(COLORS):
        vector = catalog.probes["color"].direction(color.upper()).vector
        assert (vector.argmax(), np.linalg.norm(vector)) == (axis, pytest.approx(1))


@pytest.mark.parametrize(
    ("yes", "no"), [("yes", "no"), ("TRUE", "false"), ("1", "0"), (True, False)]
)
def test_a_yes_no_field_in_any_spelling(catalog_of, yes, no):
    rows = [row | {"sleeves": yes if row["sleeves"] == "yes" else no} for row in one_size()]
    catalog = catalog_of(rows)
    assert catalog.train("sleeves").kind == "yes-no"
    assert {hit.fields["sleeves"] for hit in catalog.search("P0-blue-M", toward="sleeves")} == {yes}


def test_a_numeric_field_steers_unlabeled_items_to_more_and_less(catalog_of):
    rows = one_size(120)
    heights = {row["id"]: row["heel_height"] for row in rows}
    catalog = catalog_of(
        [row | {"heel_height": None} if n >= 180 else row for n, row in enumerate(rows)]
    )
    assert catalog.train("heel_height").kind == "numeric"
    query = min(rows[:180], key=lambda row: abs(row["heel_height"] - 5.5))
    more, less = (catalog.search(query["id"], **{way: "heel_height"}) for way in ("toward", "away"))
    assert not all(hit.attributes["heel_height"]["stated"] for hit in more)
    assert np.mean([heights[hit.id] > query["heel_height"] for hit in more]) >= 0.9
    assert np.mean([heights[hit.id] < query["heel_height"] for hit in less]) >= 0.9


def test_several_values_in_a_cell_each_count(catalog_of):
    rows = one_size()
    for row in rows[::5]:
        row["color"] += "/White"
        row["vector"] = row["vector"] + np.eye(48, dtype=np.float32)[47]
    catalog = catalog_of(rows)
    report = catalog.train("color")
    assert report.kind == "several"
    assert {value.value for value in report.values} == {*COLORS, "white"}
    assert all(
        "White" in hit.fields["color"]
        for hit in catalog.search(rows[1]["id"], toward="color=white")
    )


def test_the_odd_cell_with_two_values_has_both_but_does_not_change_the_kind(catalog_of):
    rows = one_size()
    odd = next(row for row in rows if row["id"] == "P1-red-M")
    odd["color"] = "red/blue"
    for row in rows[-3:]:
        row["color"] += "/white"
    catalog = catalog_of(rows)
    report = catalog.train("color")
    assert (report.kind, report.rare) == ("one-of", {"white": 3})
    for term in ("color=red", "color=blue"):
        assert catalog.search("P1-green-M", toward=term)[0].id == odd["id"]
        assert odd["id"] not in {hit.id for hit in catalog.search("P1-green-M", away=term)}


def test_a_shops_own_names_fold_into_families(catalog_of):
    names = {"blue": ["Navy", "midnight blue", "Ocean"], "red": ["Burgundy", "RED", "Flame"]}
    rows = [
        r | {"color": names.get(r["color"], [r["color"]] * 3)[n // 3 % 3]}
        for n, r in enumerate(one_size())
    ]
    catalog = catalog_of(rows)
    report = catalog.train("color", values="red,blue=ocean,green,black")
    hits = catalog.search("P1-red-M", toward="color=blue", limit=25)
    assert {hit.fields["color"] for hit in hits} == set(names["blue"])
    assert any('"Flame"' in note for note in report.notes)
    assert catalog.train("color").values == report.values  # the recipe is remembered


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("red wine", ["red"]),
        ("tired", []),
        ("teal", ["blue"]),
        ("grey", ["gray"]),
        ("navy", ["blue"]),
    ],
)
def test_families_go_by_whole_words(name, expected):
    assert families_of(name, parse_families("red, Blue, gray")) == expected


def test_it_works_with_no_groups_and_few_labels(catalog_of):
    rows = one_size(group=None)
    catalog = catalog_of([row if n < 20 else row | {"color": None} for n, row in enumerate(rows)])
    assert catalog.train("color").photos == 20
    assert true_colors(catalog.search("P21-red-M", toward="color=blue")) == {"blue"}


def test_a_catalog_of_30_items_with_a_rare_value(catalog_of):
    rows = one_size(10)
    rows[4]["color"] = "Teal"
    catalog = catalog_of(rows)
    assert catalog.train("color").rare == {"teal": 1}
    assert catalog.search("P0-blue-M", toward="color=green")[0].id == "P0-green-M"
    assert catalog.search("P0-blue-M", toward="color=teal")[0].id == rows[4]["id"]


def test_shuffled_labels_are_refused_by_the_gate_unless_forced(catalog_of):
    rows = one_size()
    shuffled = np.random.default_rng(0).permutation([row["color"] for row in rows]).tolist()
    catalog = catalog_of([row | {"color": c} for row, c in zip(rows, shuffled, strict=True)])
    with pytest.raises(TrainingError, match=r"AUC is 0\.\d\d.*--force"):
        catalog.train("color")
    assert (catalog.info().version, list(catalog.probes)) == (0, [])
    assert not catalog.train("color", force=True).passed


def test_photos_that_several_colors_or_many_groups_share_teach_nothing(catalog_of):
    rows = one_size()
    rows[1]["vector"] = rows[0]["vector"]
    for row in [row for row in rows[3:] if row["color"] == "red"][:4]:
        row["vector"] = np.ones(48, np.float32)
    assert catalog_of(rows).train("color").photos == len(rows) - 2 - 4


def test_a_second_probe_changes_no_result_of_the_first_until_a_refit(catalog_of):
    catalog = catalog_of(one_size(20))
    catalog.train("color")
    catalog.ingest(garments(60, sizes=["M"])[60:])
    catalog.train("color")  # settles the hub terms of the grown catalog

    def scores():
        return {hit.id: round(hit.score, 4) for hit in catalog.search("P1-red-M", away="color")}

    before = scores()
    catalog.train("material")
    assert scores() == pytest.approx(before, abs=1e-3)
    catalog.train("material", refit=True)
    assert scores() != pytest.approx(before, abs=1e-3)


def test_a_deleted_probe_comes_back_with_rollback(catalog_of):
    catalog = catalog_of(one_size())
    catalog.train("color")
    catalog.train("material")
    catalog.probes.delete("color")
    assert list(catalog.probes) == ["material"]
    assert {h.fields["material"] for h in catalog.search("P0-blue-M", away="material")} == {"wool"}
    assert catalog.rollback() == 2
    assert list(catalog.probes) == ["color", "material"]


def test_many_names_of_a_shops_own_bring_the_advice_to_fold_them(catalog_of):
    rows = one_size(60)
    for number, row in enumerate(rows[:30]):
        row["color"] = f"{row['color']}ish{number}"
    catalog = catalog_of(rows)
    assert any("--values" in note for note in catalog.train("color").notes)
    assert not any("too few" in note for note in catalog.train("color", values=COLORS).notes)


def test_neither_stock_nor_one_large_product_makes_a_field_entangled(catalog_of):
    rows = one_size(60)
    for row in rows:
        row["inventory quantity"] = row["season"] = int(row["color"] == "red")
        row["vendor"] = f"V{int(row['group'][1:]) // 4 % 2}"
    red = next(row for row in rows if row["color"] == "red")
    rows += [red | {"id": f"R{n}", "vector": red["vector"] + n / 1e3} for n in range(1, 200)]
    entangled = catalog_of(rows).train("color").entangled
    assert entangled.keys() & {"season", "vendor", "inventory quantity"} == {"season"}


def test_the_report_names_entangled_fields_and_wrong_labels(catalog_of):
    rows = one_size(60)
    for row in rows:
        row["season"] = "summer" if row["color"] in ("red", "green") else "winter"
        row["warehouse"] = "north" if int(row["group"][1:]) < 32 else "south"
    rows[0]["color"], rows[7]["color"] = "red", None
    catalog = catalog_of(rows)
    report = catalog.train("color")
    assert "season" in report.entangled
    assert "warehouse" not in report.entangled
    for disputed in (report.disputed, catalog.probes.predict("color", disagreements=True)):
        assert [(each.id, each.value, each.stated) for each in disputed] == [
            ("P0-blue-M", "blue", "red")
        ]
    predicted = {each.id: each for each in catalog.probes.predict("color")}
    assert len(predicted) == len(rows)
    assert (predicted["P2-blue-M"].value, predicted["P2-blue-M"].stated) == ("blue", None)


def test_a_sample_of_a_large_catalog_keeps_groups_whole_and_finds_the_labels(catalog_of):
    rows = [row if row["group"] < "P11" else row | {"color": None} for row in one_size(200)]
    catalog = catalog_of(rows)
    catalog.train("color")
    sample = draw_sample(catalog.connection.records(), [catalog.probes["color"].recipe], size=60)
    labeled = {items[0].id for items in sample.items if "color" in items[0].fields}
    assert labeled == {row["id"] for row in rows if row["color"]}
    assert len(sample) < 110
    assert set(np.bincount(sample.groups)) == {3}


def test_bad_definitions_name_the_way_out(catalog_of):
    catalog = catalog_of(one_size())
    with pytest.raises(NotFoundError, match=r'Did you mean "color".*--words'):
        catalog.train("colour")
    with pytest.raises(TrainingError, match="two values"):
        catalog.train("size")
    with pytest.raises(UsageError, match="--field"):
        catalog.train("a=b")
    with pytest.raises(UsageError, match="in one way"):
        catalog.train("color", values="red,blue", words="red,blue")
    with pytest.raises(TrainingError, match="only vectors"):
        catalog.train("tone", words="light,dark")
