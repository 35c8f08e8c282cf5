"""steer copy"""

import os
from typing import Any

import click

import steerable_search
from steerable_search.cli.options import (
    QUALITY,
    allow_host_option,
    catalog_option,
    json_option,
    store_option,
)
from steerable_search.cli.terminal import counted, note, print_json, say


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
@store_option
@catalog_option
def copy(destination: str, as_json: bool, store: str, catalog_name: str, **options: Any) -> None:
    """Copy a catalog and its probes to a folder or a server.

    It never overwrites a catalog. The key of a destination server other than the store's is
    QDRANT_DESTINATION_API_KEY.

    \b
      steer copy backups/monday
      steer copy https://qdrant.example:6333
      steer copy steer-data --to-catalog words --encoder dinov2,clip
    """
    same_server = destination.rstrip("/") == store.rstrip("/")
    key = None if same_server else os.environ.get("QDRANT_DESTINATION_API_KEY", "")
    with steerable_search.Catalog.open(store, catalog_name) as catalog:
        result = catalog.copy(destination, api_key=key, on_step=note, **options)
    what = f"{counted(result.items, 'item')} and {counted(len(result.probes), 'probe')}"
    where = f'catalog "{result.catalog}" in {result.store}'
    print_json(result) if as_json else say(f"Copied {what} to {where}.")
    for line in result.notes:
        note(line)
