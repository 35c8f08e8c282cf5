"""steer probe and steer groups"""

from __future__ import annotations

import csv
import json
import shlex
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

import click

from steerable_search.cli.options import (
    json_option,
    output_option,
    pass_catalog,
    split_ids,
    writing,
)
from steerable_search.cli.terminal import (
    as_json_text,
    counted,
    note,
    print_facts,
    print_json,
    print_table,
    printable,
    say,
)

if TYPE_CHECKING:
    from steerable_search.catalog import Catalog
    from steerable_search.model.report import Prediction, ProbeReport

RARE_SHOWN = 20
file_option = output_option("-o", "--output", help="Write to this file, not to stdout.")


@click.group()
def probe() -> None:
    """Train and manage probes, which read an attribute from a photo."""


@probe.command()
@click.argument("name", required=False)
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
def train(catalog: Catalog, name: str | None, refit: bool, as_json: bool, **options: Any) -> None:
    """Learn an attribute from a field, from words or from examples.

    With no options, a probe that exists is trained again as it was defined. With no NAME, all
    are, and so is every field that the photos show.

    \b
      steer probe train
      steer probe train color
      steer probe train color --words red,blue,green
      steer probe train striped --positive stripes/ --negative SKU-1,SKU-2,SKU-3
    """
    if name is None:
        if given := [key for key, value in options.items() if value]:
            raise click.UsageError(f"--{given[0]} is for one probe. Give its NAME.")
        reports = catalog.train_all(refit=refit, on_step=note)
        return print_json(reports) if as_json else print_reports(list(reports.values()))
    for key in ("positive", "negative"):
        options[key] = split_ids(options[key], catalog.items) or None
    for key in ("values", "words"):
        options[key] = ",".join(options[key]) or None
    report = catalog.train(name, refit=refit, on_step=note, **options)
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
@file_option
@json_option
@pass_catalog
def predict(
    catalog: Catalog, name: str, disagreements: bool, output: Path | None, as_json: bool
) -> None:
    """Write each item's predicted and stated value, as CSV."""
    predictions = catalog.probes.predict(name, disagreements=disagreements)
    with _opened(output, for_excel=not as_json) as file:
        if as_json:
            return write_json(predictions, file)
        rows = ((each.id, each.value, each.probability, each.stated) for each in predictions)
        write_csv(["id", "value", "probability", "stated"], rows, file)


@click.command()
@click.option("--csv", "as_csv", is_flag=True, help="Write a feed of id and group, as CSV.")
@file_option
@json_option
@pass_catalog
def groups(catalog: Catalog, as_csv: bool, output: Path | None, as_json: bool) -> None:
    """List the products that titles and photos suggest, in a catalog without groups.

    Training learns from these guesses. To make them the items' groups, correct them and ingest
    them. --json writes a line of JSON for each item, which is a feed too.

    \b
      steer groups -o groups.csv
      steer ingest groups.csv
    """
    if as_csv and as_json:
        raise click.UsageError("give --csv or --json, not both.")
    guessed = catalog.guessed_groups()
    if not guessed:
        note("No groups are guessed: the catalog has its own, or no titles that its photos match.")
    rows = ((id, group) for group, ids in guessed.items() for id in ids)
    with _opened(output, for_excel=not as_json) as file:
        if as_json:
            file.writelines(json.dumps({"id": id, "group": group}) + "\n" for id, group in rows)
        elif as_csv or output:
            write_csv(["id", "group"], rows, file)
        elif guessed:
            table = ([group, f"{len(ids):,}", ", ".join(ids)] for group, ids in guessed.items())
            print_table(["group", ">items", "ids"], table)


@probe.command()
@click.argument("name")
@file_option
@pass_catalog
def export(catalog: Catalog, name: str, output: Path | None) -> None:
    """Write a probe as JSON, for another catalog."""
    exported = catalog.probes.export(name)
    if output is None:
        return print_json(json.loads(exported))
    with writing(output) as file:
        file.write_bytes(exported)


@probe.command("import")
@click.argument("file", type=click.Path(dir_okay=False))
@click.option("--name", metavar="NAME", help="Give the probe another name.")
@json_option
@pass_catalog
def import_probe(catalog: Catalog, file: str, name: str | None, as_json: bool) -> None:
    """Add a probe exported from a catalog with the same encoder."""
    report = catalog.probes.add(file, name)
    print_json(report) if as_json else print_report(report)


def print_report(report: ProbeReport) -> None:
    rare = [f"{value} ({count})" for value, count in report.rare.items()]
    if len(rare) > RARE_SHOWN:
        rare[RARE_SHOWN:] = [f"and {len(rare) - RARE_SHOWN:,} more"]
    tied = [f"{name} ({strength:.2f})" for name, strength in report.entangled.items()]
    disputed = ", ".join(f"{p.id} ({p.stated}, looks {p.value})" for p in report.disputed[:3])
    more = f"steer probe predict {shlex.quote(report.name)} --disagreements"
    print_facts(
        {
            "Probe": f"{report.name} ({report.kind}), trained {_when(report)}",
            "Labels": f"{report.labels}, on {counted(report.photos, 'photo')}",
            "Held out": f"{report.accuracy:.0%} right, where a guess gets {report.majority:.0%}."
            f" AUC {report.auc:.2f}, where the gate asks for {report.required_auc:.2f}.",
            "Rare": _sentence(rare, "Too few photos to learn: only stated ones are found."),
            "Entangled": _sentence(tied, "If steering changes one of these too, use --keep."),
            "Disputed": disputed and f"{disputed}. For more: {more}",
        }
    )
    say()
    print_table(
        ["value", ">photos", ">AUC"],
        (
            [v.value, f"{v.photos:,}", "" if v.auc is None else f"{v.auc:.2f}"]
            for v in report.values
        ),
    )
    for line in report.notes:
        say()
        print_facts({"Note:": line})


def print_reports(reports: list[ProbeReport]) -> None:
    if not reports:
        return note("There are no probes. Train them with: steer probe train")
    print_table(["probe", "kind", ">photos", ">AUC", "trained", "values"], map(_row, reports))


def _row(report: ProbeReport) -> list[str]:
    values = "" if report.kind == "numeric" else ", ".join(each.value for each in report.values)
    figures = [f"{report.photos:,}", f"{report.auc:.2f}"]
    return [report.name, report.kind, *figures, _when(report), values]


def _sentence(names: list[str], meaning: str) -> str:
    return f"{', '.join(names)}. {meaning}" if names else ""


def _when(report: ProbeReport) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(report.trained_at))


@contextmanager
def _opened(output: Path | None, for_excel: bool) -> Iterator[TextIO]:
    if output is None:
        yield sys.stdout
        sys.stdout.flush()  # a closed pipe or a full disk is met here, not at exit
        return
    encoding = "utf-8-sig" if for_excel else "utf-8"  # Excel needs the byte-order mark
    with writing(output) as path, path.open("w", encoding=encoding, newline="") as file:
        yield file


def write_csv(header: list[str], rows: Iterable[Iterable[object]], file: TextIO) -> None:
    from steerable_ingest.values import spreadsheet_safe

    shown = printable if file is sys.stdout else str
    # Quotes keep "a;=1" one cell in a spreadsheet that splits at ";".
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(header)
    for cells in rows:
        writer.writerow(spreadsheet_safe(shown(c)) if isinstance(c, str) else c for c in cells)


def write_json(predictions: Iterable[Prediction], file: TextIO) -> None:
    """Write them as they come, so that a catalog of any size takes little memory."""
    file.write("[")
    for number, each in enumerate(predictions):
        file.write(f"{',' if number else ''}\n  {as_json_text(each)}")
    file.write("\n]\n")
