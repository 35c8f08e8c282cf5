"""Turn an image file into the upright RGB picture that a viewer shows."""

import contextlib
import io
import os
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from steerable_ingest.errors import RowError
from steerable_ingest.originals import read_file

pillow_heif.register_heif_opener(thumbnails=False)

# Pillow's other formats are not photos, and some of them run outside programs.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP", "TIFF")
MAX_PIXELS = 80_000_000
THUMBNAIL_SIDE = 224


def decode(data: bytes, side: int) -> Image.Image:
    """Read an image file's content, as `as_viewed` shows it. Raises RowError."""
    too_large = f"the image is past the limit of {MAX_PIXELS:,} pixels; save a smaller copy"
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise RowError(too_large)
            image.draft(None, _fitted(image.size, side))
            return as_viewed(image, side)
    except UnidentifiedImageError:
        raise RowError(_why_unidentified(data)) from None
    except Image.DecompressionBombError:
        raise RowError(too_large) from None
    except RowError:
        raise
    except Exception as error:  # decoders raise errors of every kind on damaged files
        raise RowError(f"the image is truncated or damaged ({str(error).strip()})") from error


def open_image(image: str | os.PathLike[str] | bytes | Image.Image, side: int) -> Image.Image:
    """Read a path, a file's content or an open image, as `as_viewed` shows it."""
    if isinstance(image, Image.Image):
        return as_viewed(image, side)
    if isinstance(image, bytes):
        return decode(image, side)
    try:
        return decode(read_file(Path(os.path.expanduser(image)))[0], side)
    except RowError as error:
        raise RowError(f'"{image}": {error}') from None


def as_viewed(image: Image.Image, side: int) -> Image.Image:
    """Return a whole, upright sRGB copy on white, at most `side` pixels on its longer side."""
    image.load()
    small = _reduced(_in_plain_mode(image), side)
    alpha = small.getchannel("A") if small.mode in ("LA", "RGBA") else None
    colors = _in_srgb(small.convert(small.mode.rstrip("A")), image.info.get("icc_profile"))
    viewed = Image.new("RGB", small.size, "white")
    viewed.paste(colors, mask=alpha)
    # Only this tag is passed on: exif_transpose rewrites the others, and fails on some.
    orientation = ExifTags.Base.Orientation
    viewed.getexif()[orientation] = image.getexif().get(orientation, 1)
    return ImageOps.exif_transpose(viewed)


def thumbnail(image: Image.Image) -> bytes:
    """Return a small JPEG of an RGB image."""
    file = io.BytesIO()
    _reduced(image, THUMBNAIL_SIDE).save(file, "JPEG", quality=80)
    return file.getvalue()


def _why_unidentified(data: bytes) -> str:
    if not data:
        return "the image file is empty"
    if data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        return "the image is really an HTML page or other markup; name the photo file itself"
    return f"the image is damaged or in none of the formats {', '.join(FORMATS)}"


def _fitted(size: tuple[int, int], side: int) -> tuple[int, int]:
    scale = min(1, side / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _reduced(image: Image.Image, side: int) -> Image.Image:
    return image.resize(_fitted(image.size, side), Image.Resampling.BICUBIC, reducing_gap=2)


def _in_plain_mode(image: Image.Image) -> Image.Image:
    """Convert to 8-bit L, LA, RGB, RGBA or CMYK: the modes that resize well."""
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit gray at 255, which leaves it nearly white.
        levels = np.asarray(image)
        gray = Image.fromarray((levels.clip(0, 65535) >> 8).astype(np.uint8))
        if "transparency" in image.info:
            gray.putalpha(Image.fromarray(levels != image.info["transparency"]))
        return gray
    if image.mode == "CMYK":
        return image
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    return image if image.mode == mode else image.convert(mode)


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        # Viewers ignore a profile that is damaged or made for other channels.
        with contextlib.suppress(ImageCms.PyCMSError):
            source = ImageCms.getOpenProfile(io.BytesIO(profile))
            srgb = ImageCms.createProfile("sRGB")
            return ImageCms.buildTransform(source, srgb, image.mode, "RGB").apply(image)
    return image.convert("RGB")
