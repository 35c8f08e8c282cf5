"""Photos from outside, with the real encoder: on the demo's drawn shop, and on real snapshots."""

import csv
import os
from pathlib import Path
from random import Random

import numpy as np
import pytest
from PIL import Image, ImageChops

from steerable_ingest.encoders.canvas import drawn_image, photo_like
from steerable_ingest.encoders.encoder import ImageEncoder
from steerable_search import Catalog, SearchRequest
from steerable_search.demo.shop import draw_catalog
from steerable_search.jobs.train.snapshots import SIZES, snapshot
from steerable_search.search.origins import NOT_SOLD
from tests.catalogs import DIMENSION, garments

DATA = os.environ.get("STEER_TEST_DATA", "")
SOLD = 70  # of the drawn photos; the rest are of other products


def read_rows(feed):
    with feed.open(encoding="utf-8") as file:
        return [row | {"image": str(feed.parent / row["image"])} for row in csv.DictReader(file)]


def on_a_bedspread(row, seed):
    """Not what training makes up: a bright, striped ground of any hue, in warm light."""
    product = Image.open(row["image"]).rotate(Random(seed).uniform(-20, 20), fillcolor="white")
    mask = Image.fromarray(np.asarray(product).min(axis=2) < 215)
    scene = Image.new("RGB", product.size, f"hsv({137 * seed % 360},70%,80%)")
    for top in range(0, scene.height, 30):
        scene.paste("beige", (0, top, scene.width, top + 4))
    scene.paste(product, mask=mask)
    return ImageChops.multiply(scene, Image.new("RGB", scene.size, (250, 225, 180)))


def ids(results):
    return [hit.id for hit in results]


def searched_vector(catalog, **request):
    return catalog.explain(SearchRequest(**request))["body"]["searches"][0]["using"]


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    return read_rows(draw_catalog(tmp_path_factory.mktemp("drawn"), products=20))


@pytest.fixture(scope="module")
def phone_photos(drawn):
    return [(row, on_a_bedspread(row, seed)) for seed, row in enumerate(drawn[SOLD:])]


@pytest.fixture(scope="module")
def shop(drawn, tmp_path_factory):
    with Catalog.open(tmp_path_factory.mktemp("shop")) as catalog:
        catalog.ingest(drawn[:SOLD])
        catalog.train("color")
        yield catalog


@pytest.fixture
def embedded(monkeypatch):
    """The images that are embedded from here on."""
    seen, embed = [], ImageEncoder.embed

    def counting(encoder, images):
        seen.extend(images)
        return embed(encoder, images)

    monkeypatch.setattr(ImageEncoder, "embed", counting)
    return seen


def test_a_phone_photo_finds_its_kind_and_its_color_is_read(shop, phone_photos):
    def right(**options):
        kinds, colors = [], []
        for row, photo in phone_photos:
            results = shop.search(image=photo, describe="color", **options)
            kinds += [hit.fields["category"] == row["category"] for hit in results[:5]]
            colors.append(f"-{results.query['color']['value']}-" in row["id"])
        return np.mean(kinds), np.mean(colors)

    (kind, color), (plain_kind, plain_color) = right(), right(version="plain")
    assert kind > plain_kind + 0.05
    assert color > plain_color + 0.1


def test_a_term_steers_a_phone_photo_within_its_kind(shop, phone_photos):
    steered, filtered = 0, 0
    for row, photo in phone_photos:
        first = shop.search(image=photo, toward="color=blue")[0]
        assert "-blue-" in first.id
        steered += first.fields["category"] == row["category"]
        first = shop.search(image=photo, version="plain", where="color=blue")[0]
        filtered += first.fields["category"] == row["category"]
    assert steered > filtered


def test_hits_lean_to_a_phone_photos_color_unless_that_is_ignored(shop, phone_photos):
    def alike(**options):
        pages = [(row, shop.search(image=photo, limit=3, **options)) for row, photo in phone_photos]
        return sum(hit.id.split("-")[2] in row["id"] for row, page in pages for hit in page)

    assert alike() > 1.2 * alike(ignore="color")


def test_only_a_photo_from_outside_is_looked_at_again(shop, drawn, phone_photos, embedded):
    assert searched_vector(shop, image=Image.open(drawn[0]["image"]).reduce(2)) == "steer"
    assert len(embedded) == 1
    assert searched_vector(shop, image=phone_photos[0][1]) == "raw"
    assert len(embedded) > 2


def test_a_photo_of_something_else_gets_a_note_and_still_has_hits(shop, phone_photos):
    others = [shop.search(image=photo) for photo in [drawn_image(), *map(photo_like, (0, 2, 4))]]
    assert all(len(results) == 10 for results in others)
    assert sum(NOT_SOLD in results.notes for results in others) >= 2
    assert not any(NOT_SOLD in shop.search(image=photo).notes for _, photo in phone_photos[::3])


def test_an_untrained_catalog_gives_plain_neighbors(shop, phone_photos):
    photo = phone_photos[0][1]
    plain = ids(shop.search(image=photo, version="plain"))
    assert ids(shop.search(image=photo, version="previous")) == plain
    assert ids(shop.search(image=photo)) != plain  # control


def test_snapshots_are_embedded_again_only_for_a_refit_or_a_changed_catalog(
    drawn, tmp_path, embedded
):
    def embeds(name, **options):
        embedded.clear()
        catalog.train(name, force=True, **options)
        return bool(embedded)

    with Catalog.open(tmp_path) as catalog:
        catalog.ingest(drawn[:15])
        assert embeds("category")
        catalog.ingest(drawn[15:17])
        catalog.delete(drawn[0]["id"])
        assert not embeds("pattern")
        photo = on_a_bedspread(drawn[1], 0)
        assert catalog.search(image=photo, describe="pattern").query["pattern"]
        assert embeds("category", refit=True)
        catalog.ingest(drawn[17:35])
        assert embeds("category")


def test_a_probe_of_the_category_does_not_push_rare_categories_down(drawn, tmp_path):
    with Catalog.open(tmp_path) as catalog:
        catalog.ingest(drawn[:16])  # the last is alone in its category
        catalog.train("category", force=True)
        photo = on_a_bedspread(drawn[0], 0)

        def score(**options):
            return catalog.search(image=photo, where="category=lamp", **options)[0].score

        assert score() == pytest.approx(score(ignore="category"), abs=0.005)


def test_an_item_of_a_category_that_came_after_the_training_is_found(shop):
    house = drawn_image()
    photo = ImageChops.multiply(house.rotate(10), Image.new("RGB", house.size, (250, 225, 180)))
    house.save(path := Path(shop.info().store).parent / "house.png")
    shop.ingest([{"id": "house", "image": str(path), "category": "poster"}])
    try:
        assert searched_vector(shop, image=photo) == "raw"
        assert shop.search(image=photo)[0].id == "house"
    finally:
        shop.delete("house")


def test_a_supplied_vector_far_from_the_catalog_is_ranked_like_plain_neighbors(tmp_path):
    rows, chance = garments(sizes=("M",)), np.random.default_rng(0)
    with Catalog.open(tmp_path) as catalog:
        catalog.ingest(rows)
        catalog.train("color")
        for row in rows[::20]:
            near, far = (
                row["vector"] + chance.normal(0, noise, DIMENSION) for noise in (0.03, 0.4)
            )
            assert searched_vector(catalog, vector=near) == "steer"
            assert ids(catalog.search(vector=far)) == ids(
                catalog.search(vector=far, version="plain")
            )
            blue = catalog.search(vector=far, toward="color=blue")
            assert {hit.fields["color"] for hit in blue} == {"blue"}


def test_a_copy_finds_its_own_item_even_in_a_category_that_its_looks_do_not_tell(tmp_path):
    rows = [row | {"category": row["material"]} for row in garments(sizes=("M",))]
    for row in rows[:3]:  # one product, of cotton
        row["category"] = "wool"
    with Catalog.open(tmp_path) as catalog:
        catalog.ingest(rows[3:])
        catalog.train("color")
        catalog.ingest(rows[:3])
        page = catalog.search(vector=rows[0]["vector"])
        assert page[0].id == rows[0]["id"]
        alone = catalog.search(vector=rows[0]["vector"], ignore="category")[0]
        assert page[0].score > alone.score + 0.25  # it has all that a shared category adds


@pytest.mark.parametrize("size", [(1, 1), (224, 1), (2, 224), (224, 224)])
def test_any_photo_makes_a_snapshot(size):
    noise = Image.frombytes("RGB", size, Random(0).randbytes(3 * size[0] * size[1]))
    for photo in (Image.new("RGB", size, "white"), noise):
        for seed in range(6):
            made = snapshot(photo, Random(seed))
            assert made.size in SIZES
            assert made.tobytes() == snapshot(photo, Random(seed)).tobytes()


@pytest.mark.skipif(not DATA, reason="STEER_TEST_DATA is not set")
def test_real_phone_photos_find_their_kind_in_a_small_shop(tmp_path):
    rows = [row for row in read_rows(Path(DATA, "luma/catalog.csv")) if row["view"] == "main"]
    accessories = [row for row in rows if row["category"] in ("watches", "bags")]
    groups = [row["group"] for row in rows if row not in accessories]
    products = Random(0).sample(sorted({g for g in groups if g and groups.count(g) > 1}), 60)
    photos = [row for row in read_rows(Path(DATA, "snapshots/queries.csv")) if row["luma"]][::2]
    with Catalog.open(tmp_path) as catalog:
        catalog.ingest(accessories + [row for row in rows if row["group"] in products])
        catalog.train("color")

        def right(**options):
            firsts = [catalog.search(image=row["image"], **options)[0] for row in photos]
            pairs = zip(firsts, photos, strict=True)
            return np.mean([hit.fields["category"] in row["luma"].split("|") for hit, row in pairs])

        assert right() >= right(version="plain") + 0.05


def test_a_phone_photo_is_never_said_to_be_a_certain_product(shop, drawn, phone_photos):
    results = shop.search(image=phone_photos[0][1], min_match=0.1)
    assert not results.hits and "Drop min-match" in results.notes[0]
    assert shop.search(image=Image.open(drawn[0]["image"]).reduce(2), min_match=0.5).hits
