"""`steer serve`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from steerable_search.cli.options import Command, pass_catalog
from steerable_search.cli.terminal import note

if TYPE_CHECKING:
    from steerable_search import Catalog


def _setting(name: str, variable: str, help: str, **details: Any) -> Callable[[Command], Command]:
    return click.option(*name.split(), envvar=variable, show_envvar=True, help=help, **details)


@click.command()
@_setting(
    "--host",
    "STEER_HOST",
    "The address to listen on. Any but loopback needs a key.",
    default="127.0.0.1",
    show_default=True,
)
@_setting(
    "--port",
    "STEER_PORT",
    "0 takes a free one.",
    default=8000,
    show_default=True,
    type=click.IntRange(0, 65535),
)
@_setting("--api-key", "STEER_API_KEY", "The key that searches need.", default="", metavar="KEY")
@_setting("--admin-key", "STEER_ADMIN_KEY", "The key that writes need.", default="", metavar="KEY")
@_setting(
    "--public-fields",
    "STEER_PUBLIC_FIELDS",
    "What a search key sees beside the probes' attributes, in place of"
    " id,group,title,price,link,image.",
    metavar="A,B,...",
)
@_setting(
    "--server-name server_names",
    "STEER_SERVER_NAMES",
    "A host name by which the service is reached, as through a proxy. Repeatable.",
    multiple=True,
    metavar="NAME",
)
@_setting(
    "--feed-folder feed_folders",
    "STEER_FEED_FOLDERS",
    "A folder whose feeds and photos an ingest job may read. Repeatable.",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
)
@_setting(
    "--allow-host allow_hosts",
    "STEER_ALLOW_HOSTS",
    "A private host from which feeds and photos may be downloaded. Repeatable.",
    multiple=True,
    metavar="HOST",
)
@pass_catalog
def serve(catalog: Catalog, port: int, public_fields: str | None, **options: Any) -> None:
    """Serve the HTTP API, and a page on which to try steering."""
    from steerable_search.server import Settings, run

    if public_fields is not None:
        options["public_fields"] = public_fields.split(",")
    run(catalog, Settings(**options), port, note)
