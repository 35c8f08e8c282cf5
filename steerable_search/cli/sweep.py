"""steer sweep"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from steerable_search.cli.options import OutputFile, json_option, pass_catalog
from steerable_search.cli.output import replacing
from steerable_search.cli.query import make_request, query_options
from steerable_search.cli.terminal import note, print_json, print_table

if TYPE_CHECKING:
    from steerable_search import Catalog
    from steerable_search.model.results import Sweep

PICTURES = (".png", ".jpg", ".jpeg", ".webp")
HITS_NAMED = 3


def _numbers(ctx: click.Context, param: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(number) for number in text.split(",")]
    except ValueError:
        raise click.BadParameter("write numbers with commas between, as in 0,0.5,1.") from None


@click.command()
@query_options
@click.option("--strengths", callback=_numbers, metavar="N,...", help="A row for each strength.")
@click.option(
    "--alphas",
    callback=_numbers,
    metavar="N,...",
    help="A row for each alpha of normalize(z + alpha * u) instead.",
)
@click.option("-o", "--output", type=OutputFile(), help="Draw the hits in this picture.")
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
    found = catalog.sweep(make_request(catalog, options), strengths=strengths, alphas=alphas)
    if output:
        from steerable_search.pictures import sweep_sheet

        with replacing(output) as file:
            sweep_sheet(catalog, found).save(file)
    print_json(found.to_json()) if as_json else print_sweep(found)
    if output:
        note(f"Wrote {output}")


def print_sweep(found: Sweep) -> None:
    print_table(
        [f">{found.varies}", f">{' and '.join(found.terms)}", "first hits"],
        (
            [f"{row.step:g}", f"{row.share:.0%}", ", ".join(h.id for h in row.results[:HITS_NAMED])]
            for row in found.rows
        ),
    )
    for line in found.rows[-1].results.notes:
        note(line)
