"""The options that many commands share."""

import os
from collections.abc import Callable, Container, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

import steerable_search
from steerable_search.cli.faults import Fault

Command = Callable[..., None]
QUALITY = click.Choice(["standard", "high"])

json_option = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
allow_host_option = click.option(
    "--allow-host",
    "allow_hosts",
    multiple=True,
    metavar="HOST",
    help="Download from this host although its address is private. Repeatable.",
)
store_option = click.option(
    "--store",
    envvar="STEER_STORE",
    show_envvar=True,
    default="steer-data",
    show_default=True,
    type=click.Path(readable=False),  # for the shell's completion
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


class OutputFile(click.Path):
    """A file to write, checked before the work that would fill it."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, readable=False)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = Path(os.path.expanduser(value))
        if path.is_dir():
            raise Fault(f"cannot write {path}: it is a folder. Name a file.")
        if not path.parent.is_dir():
            raise Fault(f"cannot write {path}: there is no folder {path.parent}.")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise Fault(f"cannot write {path}: permission denied. Name another file.")
        return path


def split_ids(texts: Sequence[str], known: Container[str]) -> list[str]:
    """Split each text at its commas, unless the whole of it is a known id or a path."""
    ids = []
    for text in texts:
        whole = "," not in text or text in known or os.path.exists(text)
        ids += [text] if whole else [id.strip() for id in text.split(",") if id.strip()]
    return ids
