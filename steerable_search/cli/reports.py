"""Probes' reports, for people."""

from __future__ import annotations

import shlex
import time
from typing import TYPE_CHECKING

from steerable_search.cli.terminal import counted, note, print_facts, print_table, say

if TYPE_CHECKING:
    from steerable_search import ProbeReport

RARE_SHOWN = 20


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
        return note("There are no probes. Train one with: steer probe train FIELD")
    print_table(["probe", "kind", ">photos", ">AUC", "trained", "values"], map(_row, reports))


def _row(report: ProbeReport) -> list[str]:
    values = "" if report.kind == "numeric" else ", ".join(each.value for each in report.values)
    figures = [f"{report.photos:,}", f"{report.auc:.2f}"]
    return [report.name, report.kind, *figures, _when(report), values]


def _sentence(names: list[str], meaning: str) -> str:
    return f"{', '.join(names)}. {meaning}" if names else ""


def _when(report: ProbeReport) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(report.trained_at))
