"""steer info, steer delete and steer rollback"""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from steerable_search.cli.options import json_option, pass_catalog
from steerable_search.cli.terminal import counted, print_facts, print_json, say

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
