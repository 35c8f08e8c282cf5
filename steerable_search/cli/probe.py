"""steer probe"""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from steerable_search.cli.options import OutputFile, json_option, pass_catalog, split_ids
from steerable_search.cli.output import replacing
from steerable_search.cli.predictions import write_csv, write_json
from steerable_search.cli.reports import print_report, print_reports
from steerable_search.cli.terminal import note, print_json, say

if TYPE_CHECKING:
    from steerable_search import Catalog

output_option = click.option(
    "-o", "--output", type=OutputFile(), help="Write to this file, not to stdout."
)


@click.group()
def probe() -> None:
    """Train and manage probes, which read an attribute from a photo."""


@probe.command()
@click.argument("name")
@click.option("--field", metavar="FIELD", help="Learn from this field, not from the field NAME.")
@click.option(
    "--values",
    multiple=True,
    metavar="VALUE,...",
    help="Fold the field's own names into these: red,blue or 'red,blue=ocean|lagoon'.",
)
@click.option(
    "--words",
    multiple=True,
    metavar="VALUE,...",
    help="With no labels: CLIP finds these values in a sample of photos.",
)
@click.option(
    "--positive",
    multiple=True,
    type=click.Path(readable=False),
    metavar="ID,...|PATH",
    help="Items, a photo or a folder of photos that have the attribute. Repeatable.",
)
@click.option(
    "--negative",
    multiple=True,
    type=click.Path(readable=False),
    metavar="ID,...|PATH",
    help="The same, for those that lack it.",
)
@click.option(
    "--method",
    type=click.Choice(["logistic", "mean-difference"]),
    help="How to find the directions that --alpha uses. A new probe gets logistic.",
)
@click.option("--refit", is_flag=True, help="Fit the identity space anew, for all probes.")
@click.option("--force", is_flag=True, help="Keep the probe even if it fails the quality gate.")
@json_option
@pass_catalog
def train(catalog: Catalog, name: str, as_json: bool, **options: Any) -> None:
    """Learn an attribute from a field, from words or from examples.

    With no options, a probe that exists is trained again as it was defined.

    \b
      steer probe train color
      steer probe train color --words red,blue,green
      steer probe train striped --positive stripes/ --negative SKU-1,SKU-2,SKU-3
    """
    for key in ("positive", "negative"):
        options[key] = split_ids(options[key], catalog.items) or None
    for key in ("values", "words"):
        options[key] = ",".join(options[key]) or None
    report = catalog.train(name, on_step=note, **options)
    print_json(report) if as_json else print_report(report)


@probe.command("list")
@json_option
@pass_catalog
def list_probes(catalog: Catalog, as_json: bool) -> None:
    """List the catalog's probes."""
    reports = [each.report for each in catalog.probes.values()]
    print_json(reports) if as_json else print_reports(reports)


@probe.command()
@click.argument("name")
@json_option
@pass_catalog
def show(catalog: Catalog, name: str, as_json: bool) -> None:
    """Show how well a probe reads its attribute."""
    report = catalog.probes[name].report
    print_json(report) if as_json else print_report(report)


@probe.command()
@click.argument("name")
@json_option
@pass_catalog
def delete(catalog: Catalog, name: str, as_json: bool) -> None:
    """Remove a probe."""
    catalog.probes.delete(name)
    print_json({"deleted": name}) if as_json else say(f'Deleted "{name}". To undo: steer rollback')


@probe.command()
@click.argument("name")
@click.option("--disagreements", is_flag=True, help="Only the labels that the photo contradicts.")
@output_option
@json_option
@pass_catalog
def predict(
    catalog: Catalog, name: str, disagreements: bool, output: Path | None, as_json: bool
) -> None:
    """Write each item's predicted and stated value, as CSV."""
    predictions = catalog.probes.predict(name, disagreements=disagreements)
    write = write_json if as_json else write_csv
    if output is None:
        write(predictions, sys.stdout)
        sys.stdout.flush()  # a closed pipe or a full disk is met here, not at exit
        return
    # Excel needs the byte-order mark.
    encoding = "utf-8" if as_json else "utf-8-sig"
    with replacing(output) as path, path.open("w", encoding=encoding, newline="") as file:
        write(predictions, file)
    note(f"Wrote {output}")


@probe.command()
@click.argument("name")
@output_option
@pass_catalog
def export(catalog: Catalog, name: str, output: Path | None) -> None:
    """Write a probe as JSON, for another catalog."""
    exported = catalog.probes.export(name)
    if output is None:
        return print_json(json.loads(exported))
    with replacing(output) as file:
        file.write_bytes(exported)
    note(f"Wrote {output}")


@probe.command("import")
@click.argument("file", type=click.Path(dir_okay=False))
@click.option("--name", metavar="NAME", help="Give the probe another name.")
@json_option
@pass_catalog
def import_probe(catalog: Catalog, file: str, name: str | None, as_json: bool) -> None:
    """Add a probe exported from a catalog with the same encoder."""
    report = catalog.probes.add(file, name)
    print_json(report) if as_json else print_report(report)
