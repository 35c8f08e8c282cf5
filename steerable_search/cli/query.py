"""The options that make a search request, which `search` and `sweep` share."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

import click

from steerable_search.cli.options import Command, split_ids

if TYPE_CHECKING:
    from steerable_search import Catalog, SearchRequest


def _load_vector(ctx: click.Context, param: click.Parameter, path: str | None) -> Any:
    if path is None:
        return None
    import numpy as np

    try:
        return (
            np.lib.format.open_memmap(os.path.expanduser(path), mode="r")
            .astype(np.float32)
            .squeeze()
        )
    except (EOFError, TypeError, ValueError) as error:
        raise click.BadParameter("it is not an array of numbers saved by numpy.save.") from error


def _repeatable(name: str, metavar: str, help: str) -> Any:
    return click.option(name, multiple=True, metavar=metavar, help=f"{help} Repeatable.")


_OPTIONS = (
    click.argument("item", metavar="[ID]", required=False),
    click.option("--image", type=click.Path(dir_okay=False), help="Search by a photo."),
    click.option("--text", help="Search by words, in a catalog embedded with CLIP."),
    click.option(
        "--vector",
        type=click.Path(dir_okay=False),
        callback=_load_vector,
        metavar="FILE.npy",
        help="Search by a vector, in a catalog of supplied vectors.",
    ),
    _repeatable("--toward", "TERM", "Want color=blue, or twice as much: color=blue@2."),
    _repeatable("--away", "TERM", "Avoid color=red, or the query's own value: color."),
    _repeatable("--keep", "ATTRIBUTE", "Hold this at the query's own value."),
    _repeatable("--ignore", "ATTRIBUTE", "Leave this out of the likeness."),
    _repeatable("--where", "CONDITION", "Filter: 'price<200', 'size in S,M', or Qdrant's JSON."),
    click.option("--limit", default=10, show_default=True, metavar="N", help="How many hits."),
    click.option("--offset", default=0, metavar="N", help="How many hits to skip."),
    click.option("--one-per", metavar="FIELD", help="Show only the best hit of each value."),
    click.option("--other-products", is_flag=True, help="Leave out the query's own group."),
    _repeatable("--exclude", "ID,...", "Leave out these items."),
    click.option(
        "--min-match",
        type=float,
        metavar="0..1",
        help="Show only hits that are this likely to be the query's product.",
    ),
    click.option("--include-unavailable", is_flag=True, help="Let unavailable items be hits."),
    _repeatable("--describe", "ATTRIBUTE", "Report this attribute of each hit too."),
    click.option(
        "--version",
        type=click.Choice(["live", "previous", "plain"]),
        default="live",
        help="Ask the previous version, or for plain neighbors in the raw embedding.",
    ),
)


def query_options(command: Command) -> Command:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def make_request(catalog: Catalog, options: dict[str, Any]) -> SearchRequest:
    from steerable_search import SearchRequest

    exclude = split_ids(options["exclude"], catalog.items)
    return SearchRequest(**{**options, "exclude": exclude})
