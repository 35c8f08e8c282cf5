"""The options that many commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

import steerable_search

Command = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
store_option = click.option(
    "--store",
    envvar="STEER_STORE",
    show_envvar=True,
    default="steer-data",
    show_default=True,
    metavar="PATH|URL",
    help="A folder, or a Qdrant server.",
)
catalog_option = click.option(
    "--catalog",
    "catalog_name",
    envvar="STEER_CATALOG",
    show_envvar=True,
    default="default",
    show_default=True,
    metavar="NAME",
    help="Which of the store's catalogs.",
)


def pass_catalog(command: Command) -> Command:
    """Add --store and --catalog, and give the command that catalog as its first argument."""

    @store_option
    @catalog_option
    @wraps(command)
    def with_catalog(store: str, catalog_name: str, **arguments: Any) -> None:
        with steerable_search.Catalog.open(store, catalog_name) as catalog:
            command(catalog, **arguments)

    return with_catalog
