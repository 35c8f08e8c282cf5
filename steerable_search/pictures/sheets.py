"""Draw a contact sheet: a query, and beside it a labeled strip of hits for each search."""

import io
import unicodedata
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, ImageOps

from steerable_ingest.images import THUMBNAIL_SIDE, open_image, thumbnail
from steerable_search.catalog import Catalog
from steerable_search.errors import translated
from steerable_search.model.request import SearchRequest
from steerable_search.model.results import AttributeValue, Results, Sweep

INK, MUTED, RULE, BLANK = "#1c2330", "#5f6877", "#dfe3e9", "#f2f4f7"
MET, UNMET = "#1a7f4b", "#c2410c"
MARGIN, GAP, HEADER, LABEL, CAPTION = 28, 10, 68, 32, 36
SIDE, QUERY_SIDE = 128, 208
MIN_COLUMNS = 5  # leaves room for the title and the labels
STRIP = LABEL + SIDE + CAPTION + GAP
LEFT = MARGIN + QUERY_SIDE + 3 * GAP
LEGEND = "A value with a percentage is predicted from the photo. The others are stated."


class Tile(NamedTuple):
    name: str
    photo: bytes | None  # a JPEG
    attributes: Mapping[str, AttributeValue]
    meets: bool | None = None  # None where there is no term to meet


def query_tile(catalog: Catalog, request: SearchRequest, results: Results) -> Tile:
    if request.item is not None:
        photo = catalog.items.thumbnails([request.item]).get(request.item)
        return Tile(request.item, photo, results.query)
    if request.image is not None:
        with translated():
            photo = thumbnail(open_image(request.image, THUMBNAIL_SIDE))
        return Tile("a photo", photo, results.query)
    return Tile("a vector" if request.text is None else f'"{request.text}"', None, results.query)


def hit_tiles(catalog: Catalog, results: Results, meets: Sequence[bool] = ()) -> list[Tile]:
    photos = catalog.items.thumbnails(hit.id for hit in results)
    judged = zip_longest(results, meets)
    return [Tile(hit.id, photos.get(hit.id), hit.attributes, met) for hit, met in judged]


def spelled(attribute: AttributeValue) -> str:
    """Return "blue" for a stated value, and "blue 93%" for a predicted one."""
    value = attribute["value"]
    shown = value if isinstance(value, str) else f"{value:g}"
    return shown if attribute["stated"] else f"{shown} {attribute['probability']:.0%}"


def sweep_sheet(catalog: Catalog, sweep: Sweep) -> Image.Image:
    """Draw the query, and a row of hits for each step, each marked as meeting the terms or not."""
    query = query_tile(catalog, sweep.request, sweep.rows[0].results)
    strips = [
        (
            f"{sweep.varies.capitalize()} {row.step:g}",
            f"{sum(row.meets)} of {len(row.meets)} match ({row.share:.0%})",
            hit_tiles(catalog, row.results, row.meets),
        )
        for row in sweep.rows
    ]
    return contact_sheet(f"Like {query.name}, with {', '.join(sweep.terms)}", LEGEND, query, strips)


def contact_sheet(
    title: str, legend: str, query: Tile, strips: Sequence[tuple[str, str, Sequence[Tile]]]
) -> Image.Image:
    """Each strip is a heading, a remark and its hits."""
    columns = max(MIN_COLUMNS, *(len(tiles) for _, _, tiles in strips))
    width, top = LEFT + columns * (SIDE + GAP) - GAP + MARGIN, MARGIN + HEADER
    height = top + max(len(strips) * STRIP - GAP, LABEL + QUERY_SIDE + CAPTION) + MARGIN
    sheet = Image.new("RGB", (width, height), "white")
    draw = ImageDraw.Draw(sheet)

    def write(
        x: float, y: int, text: str, size: int, color: str, end: int = width - MARGIN
    ) -> float:
        """Write one line, cut short of `end`, and return where it stops."""
        # Pillow's own font has little but ASCII: accents are dropped, and other letters become ?.
        letters = unicodedata.normalize("NFKD", " ".join(text[:200].split()))
        bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
        font, line = ImageFont.load_default(size), bare.encode("ascii", "replace").decode()
        while len(line) > 3 and x + font.getlength(line) > end:
            line = line[:-4] + "..."
        draw.text((x, y), line, color, font)
        return x + font.getlength(line)

    def show(x: int, y: int, side: int, tile: Tile) -> None:
        box = (x, y, x + side - 1, y + side - 1)
        draw.rounded_rectangle(box, 6, None if tile.photo else BLANK, RULE)
        if tile.photo:
            photo = Image.open(io.BytesIO(tile.photo))
            sheet.paste(ImageOps.pad(photo, (side - 8, side - 8), color="white"), (x + 4, y + 4))
        if tile.meets is not None:
            draw.rounded_rectangle((x + 5, y + 5, x + 35, y + 24), 4, MET if tile.meets else UNMET)
            write(x + 10, y + 6, "yes" if tile.meets else " no", 13, "white")
        values = ", ".join(map(spelled, tile.attributes.values()))
        write(x + 2, y + side + 3, values, 14, INK, x + side)
        write(x + 2, y + side + 20, tile.name, 11, MUTED, x + side)

    write(MARGIN, MARGIN - 4, title, 26, INK)
    write(MARGIN, MARGIN + 32, legend, 14, MUTED)
    write(MARGIN, top + 3, "Query", 19, INK)
    show(MARGIN, top + LABEL, QUERY_SIDE, query)
    for row, (heading, remark, tiles) in enumerate(strips):
        y = top + row * STRIP
        write(write(LEFT, y + 3, heading, 19, INK) + 14, y + 7, remark, 15, MUTED)
        for column, tile in enumerate(tiles):
            show(LEFT + column * (SIDE + GAP), y + LABEL, SIDE, tile)
    return sheet
