"""steer copy"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from steerable_search.cli.options import QUALITY, allow_host_option, json_option, pass_catalog
from steerable_search.cli.terminal import counted, note, print_json, say

if TYPE_CHECKING:
    from steerable_search import Catalog


@click.command()
@click.argument("destination", type=click.Path(readable=False))
@click.option("--to-catalog", "name", metavar="NAME", help="Give the copy another name.")
@click.option(
    "--encoder",
    metavar="MODEL,...",
    help="Embed the photos anew with this, and train each probe again.",
)
@click.option("--quality", type=QUALITY, help="The same, at this quality.")
@allow_host_option
@json_option
@pass_catalog
def copy(catalog: Catalog, destination: str, as_json: bool, **options: Any) -> None:
    """Copy a catalog and its probes to a folder or a server.

    It never overwrites a catalog. The key of a destination server other than the store's is
    QDRANT_DESTINATION_API_KEY.

    \b
      steer copy backups/monday
      steer copy https://qdrant.example:6333
      steer copy steer-data --to-catalog words --encoder dinov2,clip
    """
    result = catalog.copy(destination, on_step=note, **options)
    what = f"{counted(result.items, 'item')} and {counted(len(result.probes), 'probe')}"
    where = f'catalog "{result.catalog}" in {result.store}'
    print_json(result) if as_json else say(f"Copied {what} to {where}.")
    for line in result.notes:
        note(line)
