"""With the real encoder, on drawn photos."""

import os
from dataclasses import replace
from pathlib import Path

import pytest

from steerable_search import Catalog, IngestError, UsageError
from tests.writing.shop import INKS, draw, stored


def test_a_second_run_embeds_only_new_or_changed_photos(anywhere, tmp_path):
    rows = [draw(tmp_path / f"{sides}.png", "red", sides) for sides in (3, 4, 5)]
    rows.append(rows[0] | {"id": "same photo"})
    assert anywhere.ingest(rows).embedded == 3
    os.utime(rows[2]["image"], (0, 0))
    result = anywhere.ingest([each | {"price": 5} for each in rows])
    assert (result.embedded, result.updated) == (0, 4)

    draw(tmp_path / "4.png", "blue", 4)
    Path(rows[2]["image"]).unlink()
    rows[2]["price"] = 6
    result = anywhere.ingest([*rows, draw(tmp_path / "6.png", "blue", 6)])
    assert (result.embedded, result.added, result.rejected) == (2, 1, 1)
    [hit] = anywhere.search(image=tmp_path / "4.png", limit=1)
    assert hit.id == "4"
    assert {hit.id: hit.fields["price"] for hit in anywhere.search("6")}["5"] == 6
    with pytest.raises(IngestError, match="steer copy NEW_STORE --encoder dinov2 --quality high"):
        anywhere.ingest(rows, quality="high")


def test_a_copy_embeds_anew_when_the_old_encoder_is_gone(tmp_path):
    rows = [draw(tmp_path / f"{c}{sides}.png", c, sides) for c in INKS for sides in range(3, 13)]
    ids = [each["id"] for each in rows]
    with Catalog.open(tmp_path / "old") as old:
        old.ingest(rows, source="shop")
        old.train("color")
        old.train("warm", positive=ids[:6], negative=ids[10:16], force=True)
        old.probes.add(old.probes.export("color"), "imported")
        records = old.connection.records()
        other_weights = replace(records.manifest.encoder, weights=("other",))
        records.write_manifest(replace(records.manifest, encoder=other_weights))
    Path(rows[0]["image"]).unlink()
    draw(Path(rows[1]["image"]), "blue", 20)

    with Catalog.open(tmp_path / "old") as old:
        with pytest.raises(IngestError, match="not the one that embedded this catalog"):
            old.ingest(rows)
        result, before = old.copy(tmp_path / "new", encoder="dinov2"), stored(old)
    assert (result.items, result.embedded, result.from_thumbnails) == (20, 20, 2)
    assert (result.probes, list(result.left_behind)) == (["color", "warm"], ["imported"])
    assert len(result.notes) == 2

    with Catalog.open(tmp_path / "new") as new:
        assert stored(new) == before and new.items["red3"].source == "shop"
        assert new.probes["warm"].report.photos == 12
        assert not list(new.probes.predict("color", disagreements=True))  # red4 is still red
        assert {hit.fields["color"] for hit in new.search("red3", away="color")} == {"blue"}
        draw(Path(rows[0]["image"]), "red", 3)
        assert new.ingest([rows[0], *rows[2:]]).embedded == 1  # the original replaces its thumbnail


@pytest.mark.parametrize("folder", ["photos", "~/photos", Path("photos")])
def test_local_files_may_be_limited_to_folders(catalog, tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "photos").mkdir()
    rows = [draw(tmp_path / "photos/in.png", "red", 3), draw(tmp_path / "out.png", "red", 4)]
    result = catalog.ingest(rows, local_files=[folder], dry_run=True)
    assert [change.id for change in result.changes] == ["in"]
    assert "local files are not accepted" in result.rejections[0].cause


@pytest.mark.parametrize("folders", ["/photos", "false", Path("/photos"), None, [1]])
def test_local_files_is_a_flag_or_a_list_of_folders(catalog, tmp_path, folders):
    with pytest.raises(UsageError, match="local_files"):
        catalog.ingest([draw(tmp_path / "a.png", "red", 3)], local_files=folders, dry_run=True)
