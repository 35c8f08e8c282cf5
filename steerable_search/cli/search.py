"""steer search and steer sweep, whose options derive from `SearchOptions`."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import Field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec import inspect

from steerable_search.cli.options import (
    Command,
    json_option,
    option_group,
    output_option,
    pass_catalog,
    split_ids,
    writing,
)
from steerable_search.cli.terminal import note, print_json, print_table
from steerable_search.model.request import SearchOptions, SearchRequest

if TYPE_CHECKING:
    from steerable_search.catalog import Catalog
    from steerable_search.model.results import AttributeValue, Hit, Results, Sweep

PICTURES = (".png", ".jpg", ".jpeg", ".webp")
HITS_NAMED = 3


def _option(field: Field[Any]) -> Callable[[Command], Command]:
    """Spell a field as an option. `SearchRequest` checks its value."""
    info = inspect.type_info(field.type)
    kinds = info.types if isinstance(info, inspect.UnionType) else (info,)
    repeatable = any(isinstance(kind, inspect.CollectionType) for kind in kinds)
    match kinds[0]:
        case inspect.LiteralType(values=values):
            value_type: Any = click.Choice(values)
        case kind:
            value_type = {inspect.IntType: int, inspect.FloatType: float}.get(type(kind))
    return click.option(
        f"--{field.name.replace('_', '-')}",
        type=value_type,
        is_flag=isinstance(info, inspect.BoolType),
        multiple=repeatable,
        default=field.default,
        show_default=bool(field.default),
        metavar=field.metadata["metavar"] or None,
        help=field.metadata["description"] + " Repeatable." * repeatable,
    )


def _load_vector(ctx: click.Context, param: click.Parameter, path: str | None) -> Any:
    if path is None:
        return None
    import numpy as np

    try:
        return np.lib.format.open_memmap(os.path.expanduser(path), "r").astype("f4").squeeze()
    except (EOFError, TypeError, ValueError) as error:
        raise click.BadParameter("it is not an array of numbers saved by numpy.save.") from error


def search_options(*but: str) -> Callable[[Command], Command]:
    return option_group(
        click.argument("item", metavar="[ID]", required=False),
        click.option("--image", type=click.Path(dir_okay=False), help="Search by a photo."),
        click.option(
            "--vector",
            type=click.Path(dir_okay=False),
            callback=_load_vector,
            metavar="FILE.npy",
            help="Search by a vector, in a catalog of supplied vectors.",
        ),
        *(_option(each) for each in fields(SearchOptions) if each.name not in ("item", *but)),
    )


def _request(catalog: Catalog, options: dict[str, Any]) -> SearchRequest:
    options["exclude"] = split_ids(options["exclude"], catalog.items)
    return SearchRequest(**options)


@click.command()
@search_options()
@click.option("--explain", is_flag=True, help="Print the Qdrant request in place of the hits.")
@output_option("--html", help="Also write a page with the hits' photos.")
@json_option
@pass_catalog
def search(
    catalog: Catalog, explain: bool, html: Path | None, as_json: bool, **options: Any
) -> None:
    """Find items like an item, a group or a photo, and steer them.

    A value with a percentage after it is predicted from the photo. The others are stated in the
    catalog.

    \b
      steer search SKU-1 --away color=red
      steer search SKU-1 --away color --one-per color
      steer search --image photo.jpg --toward material=leather --where 'price<200'
    """
    if explain and html:
        raise click.UsageError("--explain finds no hits for --html to show. Use one of the two.")
    request = _request(catalog, options)
    if explain:
        return print_json(catalog.explain(request))
    results = catalog.run(request)
    if html:
        from steerable_search.pictures import results_page

        with writing(html) as file:
            file.write_text(results_page(catalog, request, results), "utf-8", "replace")
    print_json(results.to_json()) if as_json else _print_hits(request, results)


def _numbers(ctx: click.Context, param: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(number) for number in text.split(",")]
    except ValueError:
        raise click.BadParameter("write numbers with commas between, as in 0,0.5,1.") from None


@click.command()
@search_options("strength", "alpha")
@click.option("--strengths", callback=_numbers, metavar="N,...", help="A row for each strength.")
@click.option(
    "--alphas",
    callback=_numbers,
    metavar="N,...",
    help="A row for each alpha of normalize(z + alpha * u) instead.",
)
@output_option("-o", "--output", help="Draw the hits in this picture.")
@json_option
@pass_catalog
def sweep(
    catalog: Catalog,
    strengths: list[float] | None,
    alphas: list[float] | None,
    output: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Show how one search changes as the steering grows.

    Each row has the share of the hits that meet the terms.

    \b
      steer sweep SKU-1 --toward color=blue -o sweep.png
      steer sweep SKU-1 --toward eyeglasses --alphas 0,1,2,3
    """
    if output and output.suffix.lower() not in PICTURES:
        raise click.UsageError(f"the picture's name must end in one of {', '.join(PICTURES)}.")
    found = catalog.sweep(_request(catalog, options), strengths=strengths, alphas=alphas)
    if output:
        from steerable_search.pictures import sweep_sheet

        with writing(output) as file:
            sweep_sheet(catalog, found).save(file)
    print_json(found.to_json()) if as_json else _print_sweep(found)


def _print_hits(request: SearchRequest, results: Results) -> None:
    """Show the steered attributes, the fields that the conditions start with, and the title."""
    for name, own in results.query.items():
        if own["stated"]:
            note(f"The query's {name} is {own['value']}.")
    if results:
        first = results[0]
        conditions = [*map(str, request.where or ()), request.one_per or ""]
        present = dict.fromkeys(name for hit in results for name in hit.fields)
        asked = [n for n in present if any(c.casefold().startswith(n) for c in conditions)]
        shown = [n for n in asked if n != "title" and n not in first.attributes]
        shown += ["title"] * ("title" in present)
        match = [">match"] * (first.match is not None)
        print_table(
            [">#", "id", ">score", *match, *first.attributes, *shown],
            ([rank, *_cells(hit, shown)] for rank, hit in enumerate(results, request.offset + 1)),
        )
    for line in results.notes or ([] if results else ["There are no more hits."]):
        note(line)


def _cells(hit: Hit, names: list[str]) -> list[object]:
    match = [] if hit.match is None else [f"{hit.match:.0%}"]
    values = (hit.fields.get(name, "") for name in names)
    return [
        *(hit.id, f"{hit.score:.3f}", *match),
        *map(_reading, hit.attributes.values()),
        *(", ".join(value) if isinstance(value, list) else value for value in values),
    ]


def _reading(attribute: AttributeValue) -> str:
    sureness = "" if attribute["stated"] else f" ({attribute['probability']:.0%})"
    return f"{attribute['value']}{sureness}"


def _print_sweep(found: Sweep) -> None:
    print_table(
        [f">{found.varies}", f">{' and '.join(found.terms)}", "first hits"],
        (
            [f"{row.step:g}", f"{row.share:.0%}", ", ".join(h.id for h in row.results[:HITS_NAMED])]
            for row in found.rows
        ),
    )
    for line in found.rows[-1].results.notes:
        note(line)
