"""Images come out as a viewer shows them, or not at all."""

import io
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

from steerable_ingest.errors import RowError
from steerable_ingest.images import as_viewed, decode, thumbnail

RED, WHITE = (200, 30, 30), (255, 255, 255)


def saved(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def difference(image, expected):
    return np.abs(np.asarray(image, float) - np.asarray(expected, float)).mean()


def marked():
    """Wide, with one red corner, so that every turn and flip looks different."""
    image = Image.new("RGB", (96, 64), WHITE)
    image.paste(RED, (0, 0, 48, 32))
    return image


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF"])
def test_each_format_is_read_and_refused_when_truncated(format):
    data = saved(marked(), format)
    assert difference(decode(data, 96), marked()) < 4
    with pytest.raises(RowError, match="damaged"):
        decode(data[: len(data) * 9 // 10], 96)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF"])
@pytest.mark.parametrize("orientation", [2, 3, 4, 5, 6, 7, 8])
def test_images_are_turned_upright_once(format, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    tagged = marked()
    tagged.info["exif"] = exif.tobytes()
    viewed = decode(saved(marked(), format, exif=exif.tobytes()), 96)
    assert difference(viewed, ImageOps.exif_transpose(tagged)) < 4
    assert as_viewed(viewed, 96).tobytes() == viewed.tobytes()


@pytest.mark.parametrize(
    ("size", "expected"), [((2000, 1000), (224, 112)), ((3, 3000), (1, 224)), ((9, 5), (9, 5))]
)
def test_images_are_reduced_whole_and_never_enlarged(size, expected):
    viewed = decode(saved(Image.new("CMYK", size, (0, 255, 255, 0)), "JPEG"), 224)
    assert (viewed.mode, viewed.size) == ("RGB", expected)
    assert difference(viewed, (255, 0, 0)) < 2


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "RGB", "L", "I;16"])
def test_transparency_is_white(mode):
    key = {} if mode.endswith("A") else {"transparency": (0, 0, 0) if mode == "RGB" else 0}
    assert difference(decode(saved(Image.new(mode, (8, 8)), "PNG", **key), 4), WHITE) == 0


def test_16_bit_gray_keeps_its_shade():
    gray = Image.fromarray(np.full((4, 4), 0x4000, np.uint16))
    assert decode(saved(gray, "PNG"), 4).getpixel((0, 0)) == (64, 64, 64)


def test_a_color_profile_is_applied_and_a_damaged_one_ignored():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    for profile, expected in (swapped, RED[::-1]), (b"damaged", RED):
        data = saved(Image.new("RGB", (4, 4), RED), "PNG", icc_profile=profile)
        assert difference(decode(data, 4), expected) < 2


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\n<!DOCTYPE html><title>404</title>", "HTML"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "none of the formats"),
        (saved(marked(), "PNG"), "limit of 6,000 pixels"),
    ],
    ids=["empty", "html", "postscript", "large"],
)
def test_what_is_no_usable_photo_is_refused_with_its_cause(data, cause, monkeypatch):
    monkeypatch.setattr("steerable_ingest.images.MAX_PIXELS", 6000)
    with pytest.raises(RowError, match=cause):
        decode(data, 224)


def test_the_callers_image_is_left_as_it_was():
    opened = Image.open(io.BytesIO(saved(marked(), "JPEG")))
    assert (as_viewed(opened, 12).size, opened.size) == ((12, 8), (96, 64))


def test_a_thumbnail_is_a_small_jpeg():
    small = Image.open(io.BytesIO(thumbnail(marked().resize((448, 300)))))
    assert (small.format, small.size) == ("JPEG", (224, 150))


@pytest.mark.skipif("STEER_TEST_DATA" not in os.environ, reason="STEER_TEST_DATA is not set")
def test_real_files_look_like_their_plain_versions():
    folder = Path(os.environ["STEER_TEST_DATA"], "images")
    views = {path.name: decode(path.read_bytes(), 128) for path in folder.glob("*/*.*")}
    pairs = [(f"Portrait_{n}.jpg", "Portrait_1.jpg") for n in range(2, 9)]
    pairs += [("hopper_orientation_6.webp", "hopper.avif")]
    assert all(difference(views[one], views[other]) < 12 for one, other in pairs)
    for name in "transparent.webp", "tbwn0g16.png", "tbbn3p08.png", "star.gif":
        assert views[name].getpixel((0, 0)) == WHITE


def test_a_numpy_integer_never_reaches_pillow(monkeypatch):
    resize, sizes = Image.Image.resize, []

    def recording(image, size, *rest, **options):
        sizes.extend(size)
        return resize(image, size, *rest, **options)

    monkeypatch.setattr(Image.Image, "resize", recording)
    assert as_viewed(Image.new("RGB", (40, 20)), np.int64(10)).size == (10, 5)
    assert set(map(type, sizes)) == {int}
