"""The demo's picture: one query, plain and steered."""

from PIL.Image import Image

from steerable_search.catalog import Catalog
from steerable_search.demo.shop import QUERY
from steerable_search.model.request import SearchRequest
from steerable_search.pictures.sheets import contact_sheet, hit_tiles, query_tile

HITS = 5


def demo_sheet(catalog: Catalog) -> Image:
    plain = catalog.search(QUERY, version="plain", describe="color", limit=HITS)
    away = catalog.search(QUERY, away="color=red", limit=HITS)
    toward = catalog.search(QUERY, toward="color=blue", limit=HITS)
    strips = [
        ("Plain", "nearest neighbors in the raw embedding", hit_tiles(catalog, plain)),
        ("Away from red", 'away="color=red"', hit_tiles(catalog, away)),
        ("Toward blue", 'toward="color=blue"', hit_tiles(catalog, toward)),
    ]
    legend = (
        "The catalog does not link this shirt to its variants. A color with a percentage is not"
        " stated either: it is predicted from the photo."
    )
    query = query_tile(catalog, SearchRequest(QUERY), plain)
    return contact_sheet("This shirt, but not red", legend, query, strips)
