"""With the real encoder."""

import io

import pytest
from PIL import Image, ImageDraw

from steerable_search import Catalog
from tests.server.shop import ADMIN, client_of, finished, message


def photo(color, shape="ellipse"):
    image, file = Image.new("RGB", (96, 96), "white"), io.BytesIO()
    getattr(ImageDraw.Draw(image), shape)((16, 16, 80, 80), color)
    image.save(file, "PNG")
    return file.getvalue()


@pytest.fixture(scope="module")
def feeds(tmp_path_factory):
    (folder := tmp_path_factory.mktemp("photos") / "feeds").mkdir()
    (folder / "in.png").write_bytes(photo("green"))
    (folder.parent / "out.png").write_bytes(photo("black"))
    return folder


@pytest.fixture(scope="module")
def client(feeds):
    with Catalog.open(feeds.parent / "store") as catalog:
        shapes = {"ball": photo("red"), "box": photo("blue", "rectangle")}
        catalog.ingest([{"id": id, "image": image} for id, image in shapes.items()])
        with client_of(catalog, feed_folders=[feeds]) as client:
            yield client


def test_a_thumbnail_finds_its_item(client):
    thumbnail = client.get("/thumbnails/box")
    assert Image.open(io.BytesIO(thumbnail.content)).format == "JPEG"
    found = client.post("/search/image", files={"image": thumbnail.content}, data={"limit": 1})
    assert [hit["id"] for hit in found.json()["hits"]] == ["box"]


def test_a_bad_upload_is_refused(client):
    assert "damaged" in message(client.post("/search/image", files={"image": b"text"}), 400)
    Image.new("1", (9000, 9000)).save(huge := io.BytesIO(), "PNG")
    assert "pixels" in message(client.post("/search/image", files={"image": huge.getvalue()}), 400)


def test_a_photo_is_uploaded_for_an_item(client):
    put = client.put("/photos/sun", files={"image": photo("yellow")}, headers=ADMIN)
    assert put.json()["added"] == 1 and client.get("/thumbnails/sun").status_code == 200


def test_thumbnails_and_items_name_no_files(client, feeds):
    assert client.get(f"/thumbnails/{feeds}/in.png").status_code == 404
    items = {"items": [{"id": "x", "image": str(feeds / "in.png")}]}
    assert "local files" in message(client.post("/items", json=items, headers=ADMIN), 422)


def test_the_rows_of_a_feed_stay_in_the_named_folder(client, feeds):
    (feeds / "feed.csv").write_text("id,image\nin,in.png\nout,../out.png\n")
    job = finished(client, client.post("/jobs/ingest", json={"feed": "feed.csv"}, headers=ADMIN))
    assert job["result"]["added"] == 1
    assert [rejection["id"] for rejection in job["result"]["rejections"]] == ["out"]
