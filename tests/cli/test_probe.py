import csv
import io
import json
import random
from pathlib import Path

import pytest

from tests.catalogs import garments, without_groups


def test_train_reports_labels_rare_values_and_entangled_fields(steer, feed):
    rows = garments(sizes=["S"])
    for row in rows:
        row["season"] = "summer" if row["color"] in ("red", "green") else "winter"
    rows[0]["color"] = "mauve"
    steer("ingest", *feed(rows))
    trained = steer("probe", "train", "hue", "--field", "color")
    for expected in ('the field "color"', "mauve (1)", "season ("):
        assert expected in trained.stdout
    assert "Fitting" in trained.stderr
    assert steer("probe", "show", "HUE").stdout == trained.stdout


def test_a_refused_probe_fails_unless_forced(steer, feed):
    chance = random.Random(0)
    steer("ingest", *feed([row | {"lot": chance.choice("ab")} for row in garments(sizes=["S"])]))
    assert "--force" in steer("probe", "train", "lot", status=1).stderr
    assert steer.json("probe", "list") == []
    assert "failed the quality gate" in steer("probe", "train", "lot", "--force").stdout


def test_examples_are_repeated_or_joined_by_commas(steer, feed):
    rows = garments(sizes=["S"])
    red = [row for row in rows if row["color"] == "red"][:10]
    red[0]["id"] = "an id, with a comma"
    blue = [row["id"] for row in rows if row["color"] == "blue"][:10]
    steer("ingest", *feed(rows))
    positive = [word for row in red for word in ("--positive", row["id"])]
    report = steer.json("probe", "train", "warm", *positive, "--negative", ", ".join(blue))
    assert (report["labels"], report["photos"]) == ("examples", 20)


def test_repeated_values_add_up(steer, own_store):
    report = steer.json("probe", "train", "color", "--values", "red,blue", "--values", "green")
    assert {each["value"] for each in report["values"]} == {"red", "blue", "green"}


def test_delete_and_rollback(steer, own_store):
    steer("probe", "delete", "material")
    assert [report["name"] for report in steer.json("probe", "list")] == ["color"]
    assert "Probes: color, material." in steer("rollback").stdout
    assert "material" in steer("probe", "list").stdout
    steer("probe", "delete", "unknown", status=1)


def test_export_and_import(steer, own_store):
    steer("probe", "export", "color", "-o", "color.json")
    printed = steer("probe", "export", "color").stdout
    assert json.loads(printed) == json.loads(Path("color.json").read_bytes())
    assert "imported" in steer("probe", "import", "color.json", "--name", "hue").stdout
    hit = steer.json("search", "P1-red-S", "--toward", "hue=green")["hits"][0]
    assert hit["fields"]["color"] == "green"


def test_predictions_are_safe_in_a_spreadsheet(steer, feed):
    rows = garments(sizes=["S"])
    rows[0].update(id="=1+1", color="")
    steer("ingest", *feed(rows))
    steer("probe", "train", "color")
    printed = steer("probe", "predict", "color").stdout
    steer("probe", "predict", "color", "-o", "color.csv")
    assert Path("color.csv").read_text("utf-8-sig") == printed
    found = {row["id"]: row for row in csv.DictReader(io.StringIO(printed))}
    assert len(found) == len(rows)
    assert (found["'=1+1"]["value"], found["'=1+1"]["stated"]) == ("blue", "")
    assert "=1+1" in {each["id"] for each in steer.json("probe", "predict", "color")}


def test_disagreements(steer, own_store):
    assert steer.json("probe", "predict", "color", "--disagreements") == []
    Path("wrong.csv").write_text("id,color\nP1-red-S,blue\n")
    steer("ingest", "wrong.csv")
    (found,) = steer.json("probe", "predict", "color", "--disagreements")
    assert (found["id"], found["value"], found["stated"]) == ("P1-red-S", "red", "blue")


def test_an_unknown_probe_leaves_the_output_file_alone(steer, shared_store):
    Path("kept.csv").write_text("kept")
    steer("probe", "predict", "colr", "-o", "kept.csv", status=1)
    assert Path("kept.csv").read_text() == "kept"


def test_with_no_name_every_field_that_the_photos_show_is_trained(steer, feed):
    steer("ingest", *feed(garments(sizes=["S"])))
    assert "Give its NAME" in steer("probe", "train", "--values", "red,blue", status=2).stderr
    trained = steer("probe", "train")
    assert "heel_height" in trained.stdout and "Skipped price" in trained.stderr
    assert steer.json("probe", "train")["color"]["kind"] == "one-of"


def test_an_ingest_reports_a_placeholder(steer, feed):
    rows = garments(6, sizes=["S"])
    ingested = steer("ingest", *feed([row | {"vector": rows[0]["vector"]} for row in rows]))
    assert "6 products share the photo" in ingested.output


@pytest.mark.parametrize("form", [["-o", "groups.csv"], ["--json", "-o", "groups.jsonl"]])
def test_guessed_groups_are_listed_and_can_be_fed_back(steer, feed, form):
    steer("ingest", *feed(without_groups()))
    assert "P1-black-S, P1-green-S, P1-red-S" in steer("groups").stdout
    steer("groups", *form)
    steer("ingest", form[-1])
    hits = steer.json("search", "P1-red-S", "--where", "group=group-P1-black-S")["hits"]
    assert {hit["id"] for hit in hits} == {"P1-black-S", "P1-green-S"}
    listed = steer("groups")
    assert not listed.stdout and "No groups are guessed" in listed.stderr


def test_guessed_groups_are_safe_in_a_spreadsheet(steer, feed):
    rows = without_groups()
    rows[0]["id"] = "=1+1"
    steer("ingest", *feed(rows))
    assert '\n"\'=1+1",' in steer("groups", "--csv").stdout
    assert '{"id": "=1+1",' in steer("groups", "--json").stdout
