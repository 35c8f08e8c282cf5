"""steer evaluate"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from steerable_search.cli.options import json_option, output_option, pass_catalog, writing
from steerable_search.cli.terminal import counted, note, print_facts, print_json, print_table, say

if TYPE_CHECKING:
    from steerable_search import Catalog
    from steerable_search.model.evaluation import Estimate, Evaluation

SIDES = ("away", "toward")
HEADINGS = {"hit_at_1": "hit@1", "hit_at_10": "hit@10", "wanted": "wanted", "kept": "kept"}


@click.command()
@click.argument("attribute")
@click.option(
    "--splits",
    default=1,
    show_default=True,
    metavar="N",
    help="How many times to hold out half of the products.",
)
@click.option(
    "--through-store",
    is_flag=True,
    help="Rank with real searches on scratch catalogs, not in memory. Slower.",
)
@output_option("--html", help="Also write a page with a curve and examples.")
@json_option
@pass_catalog
def evaluate(catalog: Catalog, html: Path | None, as_json: bool, **options: Any) -> None:
    """Compare steering with filters and other methods.

    It refits on your catalog without the held-out products, and changes nothing.
    """
    found = catalog.evaluate(**options, on_step=note)
    if html:
        from steerable_search.pictures import evaluation_page

        with writing(html) as file:
            file.write_text(evaluation_page(catalog, found), "utf-8", "replace")
    print_json(found) if as_json else print_evaluation(found)


def print_evaluation(found: Evaluation) -> None:
    scores = next(iter(found.rows[0].cases.values()))
    measures = [measure for measure in HEADINGS if getattr(scores, measure)]
    say(
        f"{found.attribute}: {counted(found.photos, 'photo')}, {counted(found.splits, 'split')},"
        f" {found.queries['away']:,} queries away and {found.queries['toward']:,} toward"
    )
    say()
    sides = [side.capitalize() * (m == measures[0]) for side in SIDES for m in measures]
    print_table(["", *sides], _lines(found, measures))
    say()
    hit = f"The query's own product, with the wanted {found.attribute}, is in the top k."
    fields = ", ".join(found.kept_fields)
    kept = f"The share of the top 10 that keeps the query's value, averaged over: {fields}."
    print_facts(
        {
            "hit@k": hit if scores.hit_at_1 else "",
            "wanted": f"The share of the top 10 that has the wanted {found.attribute}.",
            "kept": kept if scores.kept else "",
            "hidden": f"The catalog does not state the held-out products' {found.attribute}.",
            "±": "Percentages with their 95% intervals. Each baseline is at its best setting.",
        }
    )
    for line in found.notes:
        note(line)


def _lines(found: Evaluation, measures: list[str]) -> Iterator[list[str]]:
    for labels in ("hidden", "stated"):
        yield [f"Labels {labels}", *(HEADINGS[measure] for measure in measures * 2)]
        for row in found.rows:
            sides = (row.cases[f"{labels} {side}"] for side in SIDES)
            yield [f"  {row.method}", *(_percent(getattr(s, m)) for s in sides for m in measures)]


def _percent(estimate: Estimate | None) -> str:
    return f"{100 * estimate.value:3.0f}±{100 * estimate.margin:.0f}" if estimate else ""
