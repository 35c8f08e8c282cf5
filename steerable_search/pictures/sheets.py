"""Draw a contact sheet: a query, and beside it a labeled strip of hits for each search."""

import io
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from PIL import Image, ImageDraw, ImageFont, ImageOps

from steerable_search.catalog import Catalog
from steerable_search.model.results import Sweep
from steerable_search.pictures.tiles import Tile, hit_tiles, query_tile, spelled

INK, MUTED, RULE, BLANK = "#1c2330", "#5f6877", "#dfe3e9", "#f2f4f7"
MET, UNMET = "#1a7f4b", "#c2410c"
MARGIN, GAP, HEADER, LABEL, CAPTION = 28, 10, 68, 32, 36
SIDE, QUERY_SIDE, BADGE = 128, 208, 22
MIN_COLUMNS = 5  # leaves room for the title and the labels
STRIP = LABEL + SIDE + CAPTION + GAP
LEFT = MARGIN + QUERY_SIDE + 3 * GAP
LEGEND = "A value with a percentage is predicted from the photo. The others are stated."


@dataclass(frozen=True)
class Strip:
    heading: str
    remark: str
    tiles: Sequence[Tile]


def sweep_sheet(catalog: Catalog, sweep: Sweep) -> Image.Image:
    """Draw the query, and a row of hits for each step, each marked as meeting the terms or not."""
    query = query_tile(catalog, sweep.request, sweep.rows[0].results)
    verb = "meet the terms" if len(sweep.terms) > 1 else "meet the term"
    strips = [
        Strip(
            f"{sweep.varies.capitalize()} {row.step:g}",
            f"{sum(row.meets)} of {len(row.meets)} {verb} ({row.share:.0%})"
            if row.meets
            else "no hits",
            hit_tiles(catalog, row.results, row.meets),
        )
        for row in sweep.rows
    ]
    return contact_sheet(f"Like {query.name}, with {', '.join(sweep.terms)}", LEGEND, query, strips)


def contact_sheet(title: str, legend: str, query: Tile, strips: Sequence[Strip]) -> Image.Image:
    columns = max(MIN_COLUMNS, *(len(strip.tiles) for strip in strips))
    width, top = LEFT + columns * (SIDE + GAP) - GAP + MARGIN, MARGIN + HEADER
    height = top + max(len(strips) * STRIP - GAP, LABEL + QUERY_SIDE + CAPTION) + MARGIN
    sheet = _Sheet(width, height)
    sheet.write(MARGIN, MARGIN - 4, title, 26, INK, width - 2 * MARGIN)
    sheet.write(MARGIN, MARGIN + 32, legend, 14, MUTED, width - 2 * MARGIN)
    sheet.write(MARGIN, top + 3, "Query", 19, INK, QUERY_SIDE)
    sheet.tile(MARGIN, top + LABEL, QUERY_SIDE, query)
    for row, strip in enumerate(strips):
        y = top + row * STRIP
        x = sheet.write(LEFT, y + 3, strip.heading, 19, INK, width - MARGIN - LEFT) + 14
        sheet.write(x, y + 7, strip.remark, 15, MUTED, width - MARGIN - x)
        for column, tile in enumerate(strip.tiles):
            sheet.tile(LEFT + column * (SIDE + GAP), y + LABEL, SIDE, tile)
    return sheet.image


class _Sheet:
    def __init__(self, width: int, height: int) -> None:
        self.image = Image.new("RGB", (width, height), "white")
        self._draw = ImageDraw.Draw(self.image)

    def write(self, x: int, y: int, text: str, size: int, color: str, room: int) -> int:
        """Write one line, cut to the room that there is, and return where it ends."""
        font, line = _font(size), _printable(text[:room])
        while len(line) > 3 and (length := font.getlength(line)) > room:
            line = line[: max(0, int(len(line) * room / length) - 3)] + "..."
        self._draw.text((x, y), line, color, font)
        return x + round(font.getlength(line))

    def tile(self, x: int, y: int, side: int, tile: Tile) -> None:
        box = (x, y, x + side - 1, y + side - 1)
        if tile.photo:
            photo = ImageOps.contain(Image.open(io.BytesIO(tile.photo)), (side - 8, side - 8))
            self.image.paste(photo, (x + (side - photo.width) // 2, y + (side - photo.height) // 2))
        else:
            self._draw.rounded_rectangle(box, 6, BLANK)
            self.write(x + 8, y + side // 2 - 8, tile.name, 14, MUTED, side - 16)
        self._draw.rounded_rectangle(box, 6, outline=RULE)
        if tile.meets is not None:
            badge = _badge(tile.meets)
            self.image.paste(badge, (x + side - BADGE - 5, y + 5), badge)
        values = ", ".join(map(spelled, tile.attributes.values()))
        self.write(x + 2, y + side + 3, values, 14, INK, side - 2)
        self.write(x + 2, y + side + 20, tile.name, 11, MUTED, side - 2)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def _printable(text: str) -> str:
    """Pillow's own font has little but ASCII: accents are dropped, and other letters become ?."""
    letters = unicodedata.normalize("NFKD", " ".join(text.split()))
    bare = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return bare.encode("ascii", "replace").decode()


@cache
def _badge(met: bool) -> Image.Image:
    """Return a check or a cross, drawn large and reduced, since Pillow's lines are jagged."""
    badge = Image.new("RGBA", (100, 100))
    draw = ImageDraw.Draw(badge)
    draw.ellipse((0, 0, 99, 99), MET if met else UNMET, "white", 6)
    for stroke in [(28, 52, 44, 68, 73, 35)] if met else [(33, 33, 67, 67), (33, 67, 67, 33)]:
        draw.line(stroke, "white", 11, "curve")
    return badge.resize((BADGE, BADGE), Image.Resampling.LANCZOS)
