"""The demo, with the real encoder and trainer. An id tells the color that an item was drawn in."""

import shlex
from contextlib import chdir
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_search import Catalog, SearchRequest
from steerable_search.cli import main
from steerable_search.demo.picture import HITS
from steerable_search.demo.shop import QUERY
from steerable_search.pictures import results_page, sweep_sheet
from steerable_search.pictures.sheets import HEADER, LABEL, LEFT, MARGIN, SIDE, STRIP
from tests.catalogs import garments


def steer(folder, *arguments, **environment):
    with chdir(folder):
        unset = {"STEER_STORE": None, "STEER_CATALOG": None}
        return CliRunner().invoke(main, arguments, env=unset | environment, catch_exceptions=False)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def printed(home):
    result = steer(home, "demo")
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def shop(home, printed):
    with Catalog.open(home / "steer-demo/store") as catalog:
        yield catalog


def test_steering_finds_the_same_shirt_without_a_group_or_a_stated_color(shop):
    plain = shop.search(QUERY, version="plain", limit=HITS)
    assert sum("-red-" in hit.id for hit in plain) >= 2  # control: unsteered, it is often red
    away = shop.search(QUERY, away="color=red", limit=HITS)
    assert not any("-red-" in hit.id for hit in away)
    variants = [hit for hit in away if hit.id.startswith("shirt-01")]
    assert len(variants) >= 3
    assert not any({"group", "color"} & hit.fields.keys() for hit in variants)
    toward = shop.search(QUERY, toward="color=blue", limit=HITS)
    assert toward[0].id == "shirt-01-blue-solid"
    assert all("-blue-" in hit.id for hit in toward)
    assert sum(hit.id.startswith("shirt") for hit in toward) >= HITS - 1


def test_the_pictures_last_row_is_blue(home, printed):
    top = MARGIN + HEADER + LABEL
    picture = np.asarray(Image.open(home / "steer-demo/demo.png").convert("RGB"), int)
    red, _, blue = np.moveaxis(picture[:, LEFT:], 2, 0)
    reds, blues = (
        [(lead[top + row * STRIP :][:SIDE] > 80).mean() for row in range(3)]
        for lead in (red - blue, blue - red)
    )
    assert reds[0] > 0.03
    assert reds[2] < 0.003
    assert blues[2] > 0.1


def test_the_suggested_commands_work_as_printed(home, printed):
    *commands, last = (shlex.split(line) for line in printed.splitlines() if line.startswith("  "))
    assert last == ["steer", "serve", "--store", str(Path("steer-demo/store"))]
    assert len(commands) == 4
    for _, *arguments in commands:
        result = steer(home, *arguments)
        assert result.exit_code == 0, result.output
    assert "data:image/jpeg" in (home / "steer-demo/evaluation.html").read_text("utf-8")


def test_a_rerun_draws_and_trains_nothing(home, printed):
    result = steer(home, "demo")
    assert result.stdout == printed
    assert "Drawing" not in result.stderr
    assert "Training" not in result.stderr


def test_a_photo_is_embedded_once_for_a_sweep_and_is_shown(home, shop, monkeypatch):
    calls, embed = [], ImageEncoder.embed
    monkeypatch.setattr(ImageEncoder, "embed", lambda *given: calls.append(1) or embed(*given))
    request = SearchRequest(image=home / f"steer-demo/photos/{QUERY}.jpg", away="color", limit=5)
    shop.run(request)  # loads the encoder, which embeds an image of its own
    calls.clear()
    sweep = shop.sweep(request)
    assert len(calls) == 1
    assert sweep.terms == ["color!=red"]
    red, green, _ = sweep_sheet(shop, sweep).getpixel((MARGIN + 85, MARGIN + HEADER + LABEL + 120))
    assert red > 2 * green
    assert results_page(shop, request, sweep.rows[0].results).count("data:image/jpeg") == 6


def test_a_catalog_with_other_items_is_refused(tmp_path):
    with Catalog.open(tmp_path / "mine") as catalog:
        catalog.ingest(garments(2))
    result = steer(tmp_path, "demo", "--store", "mine")
    assert result.exit_code == 1
    assert "has items of its own" in result.stderr
    assert not (tmp_path / "steer-demo").exists()
    with Catalog.open(tmp_path / "mine") as catalog:
        assert len(catalog.items) == len(garments(2))


def test_a_folder_with_other_files_is_refused(tmp_path):
    (tmp_path / "products.csv").write_text("mine")
    result = steer(tmp_path, "demo", "--folder", ".")
    assert result.exit_code == 1
    assert "--folder" in result.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_in_the_environments_store_it_turns_to_a_catalog_named_demo(tmp_path):
    with Catalog.open(tmp_path / "mine", "demo") as catalog:
        catalog.ingest(garments(2))
    result = steer(tmp_path, "demo", STEER_STORE="mine", STEER_CATALOG="not-filled-yet")
    assert 'the catalog "demo" in mine has items' in result.stderr


def test_the_suggestions_override_the_environments_catalog(home, printed):
    result = steer(home, "demo", "--catalog", "default", STEER_CATALOG="other")
    assert result.stdout.endswith("--catalog default\n")
