"""The options that many commands share, and the files that they write."""

import os
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce, wraps
from pathlib import Path
from typing import Any

import click

import steerable_search
from steerable_ingest.files import replacing
from steerable_search.cli.errors import CommandError
from steerable_search.cli.terminal import note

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


def option_group(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Make one decorator of several. Help lists them in this order."""
    return lambda command: reduce(lambda done, option: option(done), reversed(options), command)


def output_option(*names: str, help: str) -> Callable[[Command], Command]:
    """A file to write, checked before the work that would fill it."""

    def checked(ctx: click.Context, param: click.Parameter, name: str | None) -> Path | None:
        path = Path(os.path.expanduser(name)) if name else None
        if path and not (path.exists() or os.access(path.parent, os.W_OK)):
            raise CommandError(
                f"cannot write {path}: there is no folder {path.parent} to write in."
            )
        return path

    kind = click.Path(dir_okay=False, readable=False, writable=True)
    return click.option(*names, type=kind, callback=checked, help=help)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield the file to write. If that fails, what `path` held before is kept."""
    try:
        with replacing(path) as draft:
            yield draft
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror or error}.") from error
    note(f"Wrote {path}")


def split_ids(texts: Sequence[str], known: Container[str]) -> list[str]:
    """Split each text at its commas, unless the whole of it is a known id or a path."""
    ids = []
    for text in texts:
        whole = "," not in text or text in known or os.path.exists(text)
        ids += [text] if whole else [id.strip() for id in text.split(",") if id.strip()]
    return ids
