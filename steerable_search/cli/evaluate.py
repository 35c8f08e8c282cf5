"""steer evaluate"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from steerable_search.cli.options import json_option, output_option, pass_catalog, writing
from steerable_search.cli.terminal import counted, note, print_facts, print_json, print_table, say
from steerable_search.model.evaluation import HEADINGS

if TYPE_CHECKING:
    from steerable_search import Catalog
    from steerable_search.model.evaluation import Estimate, Evaluation, PhotoTest

SIDES = ("away", "toward")
MEASURES_SHOWN, SHORTFALLS_SHOWN = 4, 6  # --json and --html have all


@click.command()
@click.argument("attribute", required=False)
@click.option(
    "--photos",
    metavar="FILE",
    help="Search by your own photos: a table with image, and the right id or category.",
)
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
    if found.rows:
        _print_steering(found)
        say()
    for test in found.outside:
        _print_photo_test(test)
        say()
    _print_shortfalls(found)
    for line in found.notes:
        note(line)


def _print_photo_test(test: PhotoTest) -> None:
    measures = [measure for measure in ("product", "category") if getattr(test.rows[0], measure)]
    if measures:
        heading = f"First hit, by {test.photos:,} {test.source.replace('your', 'of your')}"
        print_table(
            [heading, *(f"right {measure}" for measure in measures)],
            ([f"  {r.method}", *(_percent(getattr(r, m)) for m in measures)] for r in test.rows),
        )
    if test.unsold or test.sold_noted:
        say(
            f'The note "does not seem to sell" came for {test.unsold_noted:,} of {test.unsold:,}'
            f" unsold things, and {test.sold_noted:,} of {test.photos:,} sold."
        )


def _print_shortfalls(found: Evaluation) -> None:
    if not found.shortfalls:
        say("No measure is below an alternative.")
        return
    print_table(
        ["Below the best alternative", ">ours", ">best", "by"],
        (
            [f"  {s.measure}", f"{s.ours.value:.1%}", f"{s.best.value:.1%}", s.alternative]
            for s in found.shortfalls[:SHORTFALLS_SHOWN]
        ),
    )
    if more := len(found.shortfalls[SHORTFALLS_SHOWN:]):
        say(f"  and {more} more, by less. --json and --html list them all.")


def _print_steering(found: Evaluation) -> None:
    scores, name = found.rows[0].cases["hidden toward"], found.attribute
    measures = [measure for measure in HEADINGS if getattr(scores, measure)][:MEASURES_SHOWN]
    asked = {"variants": found.queries} if scores.hit_at_1 else {}
    asked["pages"] = found.page_queries
    counts = ", ".join(f"{sum(each.values()):,} for {kind}" for kind, each in asked.items())
    say(
        f"{name}: {counted(found.photos, 'photo')}, {counted(found.splits, 'split')}."
        f" Queries: {counts}."
    )
    say()
    sides = [side.capitalize() * (m == measures[0]) for side in SIDES for m in measures]
    print_table(["", *sides], _lines(found, measures))
    say()
    wanted = f"The share of the top 10 that has the wanted {name}"
    others = ", ".join(field for field in found.kept_fields if field != found.category_field)
    fields = ", ".join(found.kept_fields)
    facts = {
        "hit@k": f"The query's own product, with the wanted {name}, is in the top k.",
        "page": wanted
        + f" and the query's {found.category_field}" * bool(found.category_field)
        + ".",
        "+kept": f"The same, keeping another field too, averaged over: {others}.",
        "wanted": f"{wanted}.",
        "kept": f"The share of the top 10 that keeps the query's value, averaged over: {fields}.",
    }
    shown = {HEADINGS[measure].replace("@10", "@k") for measure in measures}
    print_facts(
        {heading: fact for heading, fact in facts.items() if heading in shown}
        | {
            "hidden": f"Nothing in the catalog states the held-out products' {name}.",
            "±": "Percentages with their 95% intervals. Each baseline is at its best setting.",
        }
    )


def _lines(found: Evaluation, measures: list[str]) -> Iterator[list[str]]:
    for labels in ("hidden", "stated"):
        yield [f"Labels {labels}", *(HEADINGS[measure] for measure in measures * 2)]
        for row in found.rows:
            sides = (row.cases[f"{labels} {side}"] for side in SIDES)
            yield [f"  {row.method}", *(_percent(getattr(s, m)) for s in sides for m in measures)]


def _percent(estimate: Estimate | None) -> str:
    return f"{100 * estimate.value:3.0f}±{100 * estimate.margin:.0f}" if estimate else ""
