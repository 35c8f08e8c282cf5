"""`steer serve`."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from steerable_search.cli.options import pass_catalog
from steerable_search.cli.terminal import note

if TYPE_CHECKING:
    from steerable_search import Catalog

# Each has a variable: STEER_, and its name among the `Settings`.
setting = partial(click.option, show_envvar=True)


@click.command(context_settings={"auto_envvar_prefix": "STEER"})
@setting(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Any but loopback needs a key.",
)
@setting(
    "--port",
    default=8000,
    show_default=True,
    type=click.IntRange(0, 65535),
    help="0 takes a free one.",
)
@setting("--api-key", default="", metavar="KEY", help="The key that searches need.")
@setting("--admin-key", default="", metavar="KEY", help="The key that writes need.")
@setting(
    "--public-fields",
    metavar="A,B,...",
    help="What a search key sees beside the probes' attributes, in place of"
    " id,group,title,price,link,image.",
)
@setting(
    "--server-name",
    "server_names",
    multiple=True,
    metavar="NAME",
    help="A host name by which the service is reached, as through a proxy. Repeatable.",
)
@setting(
    "--feed-folder",
    "feed_folders",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder whose feeds and photos an ingest job may read. Repeatable.",
)
@setting(
    "--allow-host",
    "allow_hosts",
    multiple=True,
    metavar="HOST",
    help="A private host from which feeds and photos may be downloaded. Repeatable.",
)
@pass_catalog
def serve(catalog: Catalog, port: int, public_fields: str | None, **options: Any) -> None:
    """Serve the HTTP API, and a page on which to try steering."""
    from steerable_search.server import Settings, run

    if public_fields is not None:
        options["public_fields"] = public_fields.split(",")
    run(catalog, Settings(**options), port, note)
