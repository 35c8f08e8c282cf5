"""A sweep as one picture."""

from PIL.Image import Image

from steerable_search.catalog import Catalog
from steerable_search.model.results import Sweep
from steerable_search.pictures.contact import Strip, contact_sheet
from steerable_search.pictures.tiles import hit_tiles, query_tile

LEGEND = "A value with a percentage is predicted from the photo. The others are stated."


def sweep_sheet(catalog: Catalog, sweep: Sweep) -> Image:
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
