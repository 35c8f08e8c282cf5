"""steer search"""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from steerable_search.cli.ending import end_without_closing
from steerable_search.cli.options import OutputFile, json_option, pass_catalog
from steerable_search.cli.output import replacing
from steerable_search.cli.query import make_request, query_options
from steerable_search.cli.terminal import note, print_json, print_table

if TYPE_CHECKING:
    from steerable_search import Catalog, Hit, Results
    from steerable_search.model.results import AttributeValue


@click.command()
@query_options
@click.option("--strength", default=1.0, help="Scale all terms: 1 is calibrated, and 0 is off.")
@click.option("--alpha", type=float, help="Steer by normalize(z + alpha * u) instead.")
@click.option("--explain", is_flag=True, help="Print the Qdrant request in place of the hits.")
@click.option("--html", type=OutputFile(), help="Also write a page with the hits' photos.")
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
    request = make_request(catalog, options)
    if explain:
        return print_json(catalog.explain(request))
    results = catalog.run(request)
    if html:
        from steerable_search.pictures import results_page

        with replacing(html) as file:
            file.write_text(results_page(catalog, request, results), "utf-8", "replace")
    if as_json:
        print_json(results.to_json())
    else:
        print_hits(results, request.offset, [*options["where"], request.one_per or ""])
    if html:
        note(f"Wrote {html}")
    end_without_closing()


def print_hits(results: Results, offset: int, conditions: list[str]) -> None:
    """Show the steered attributes, the fields that the conditions start with, and the title."""
    for name, own in results.query.items():
        if own["stated"]:
            note(f"The query's {name} is {own['value']}.")
    if results:
        first = results[0]
        fields = dict.fromkeys(name for hit in results for name in hit.fields)
        asked = [n for n in fields if any(c.casefold().startswith(n) for c in conditions)]
        shown = [n for n in asked if n != "title" and n not in first.attributes]
        shown += ["title"] * ("title" in fields)
        match = [">match"] * (first.match is not None)
        print_table(
            [">#", "id", ">score", *match, *first.attributes, *shown],
            ([rank, *_cells(hit, shown)] for rank, hit in enumerate(results, offset + 1)),
        )
    for line in results.notes or ([] if results else ["There are no more hits."]):
        note(line)


def _cells(hit: Hit, fields: list[str]) -> list[object]:
    match = [] if hit.match is None else [f"{hit.match:.0%}"]
    values = (hit.fields.get(name, "") for name in fields)
    return [
        *(hit.id, f"{hit.score:.3f}", *match),
        *map(_reading, hit.attributes.values()),
        *(", ".join(value) if isinstance(value, list) else value for value in values),
    ]


def _reading(attribute: AttributeValue) -> str:
    sureness = "" if attribute["stated"] else f" ({attribute['probability']:.0%})"
    return f"{attribute['value']}{sureness}"
