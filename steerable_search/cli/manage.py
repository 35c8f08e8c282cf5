"""steer info, steer delete, steer rollback and steer copy"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from steerable_search.cli.options import QUALITY, allow_host_option, json_option, pass_catalog
from steerable_search.cli.terminal import counted, note, print_facts, print_json, say

if TYPE_CHECKING:
    from steerable_search import Catalog


@click.command()
@json_option
@pass_catalog
def info(catalog: Catalog, as_json: bool) -> None:
    """Show a catalog's size, encoder, probes and fields."""
    found = catalog.info()
    if as_json:
        return print_json(found)
    encoder = f"{found.encoder} ({found.quality} quality)" if found.encoder else "supplied vectors"
    previous = f" (previous: {found.previous_version})" * (found.previous_version is not None)
    print_facts(
        {
            "Store": found.store,
            "Catalog": found.catalog,
            "Items": f"{found.items:,}, with {counted(found.photos, 'distinct photo')}",
            "Encoder": f"{encoder}, {found.dimension} dimensions"
            + ", reads text" * found.reads_text,
            "Version": f"{found.version}{previous}",
            "Identity": found.identity,
            "Probes": ", ".join(found.probes) or "none. Train one with: steer probe train FIELD",
            "Fields": ", ".join(found.fields),
            "Indexed": ", ".join(found.indexed_fields),
        }
    )


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@json_option
@pass_catalog
def delete(catalog: Catalog, ids: tuple[str, ...], as_json: bool) -> None:
    """Remove items from the catalog.

    If one of the ids is unknown, nothing is removed.
    """
    count = catalog.delete(ids)
    print_json({"deleted": count}) if as_json else say(f"Deleted {counted(count, 'item')}.")


@click.command()
@json_option
@pass_catalog
def rollback(catalog: Catalog, as_json: bool) -> None:
    """Go back to the probes from before the last training.

    Items stay as they are. A second rollback undoes the first.
    """
    version = catalog.rollback()
    probes = list(catalog.probes)
    if as_json:
        return print_json({"version": version, "probes": probes})
    say(f"Version {version} is live. Probes: {', '.join(probes) or 'none'}.")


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
