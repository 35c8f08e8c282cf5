"""What a sheet or a page shows of a query or a hit."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from steerable_ingest.images import THUMBNAIL_SIDE, open_image, thumbnail
from steerable_search.catalog import Catalog
from steerable_search.errors import translated
from steerable_search.model.request import SearchRequest
from steerable_search.model.results import AttributeValue, Results


@dataclass(frozen=True)
class Tile:
    name: str  # shown in place of the photo, where there is none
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


def hit_tiles(
    catalog: Catalog, results: Results, meets: Iterable[bool | None] | None = None
) -> list[Tile]:
    photos = catalog.items.thumbnails(hit.id for hit in results)
    return [
        Tile(hit.id, photos.get(hit.id), hit.attributes, met)
        for hit, met in zip(results, meets or [None] * len(results), strict=True)
    ]


def spelled(attribute: AttributeValue) -> str:
    """Return "blue" for a stated value, and "blue 93%" for a predicted one."""
    value = attribute["value"]
    shown = value if isinstance(value, str) else f"{value:g}"
    return shown if attribute["stated"] else f"{shown} {attribute['probability']:.0%}"
