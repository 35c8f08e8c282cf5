"""Write to the terminal: results to stdout, everything else to stderr."""

import json
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from dataclasses import asdict

import click

# Control characters, and those that reorder or break a line.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    """Catalog text on one line, with nothing in it that a terminal would obey."""
    return _CONTROLS.sub(" ", str(text))


def say(line: str = "") -> None:
    click.echo(printable(line))


def note(line: str) -> None:
    click.echo(printable(line), err=True)


def as_json_text(value: object, indent: int | None = None) -> str:
    """Spell plain values and dataclasses in ASCII, in which control characters are escaped."""
    return json.dumps(value, default=asdict, indent=indent)


def print_json(value: object) -> None:
    click.echo(as_json_text(value, indent=2))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def print_facts(facts: dict[str, str]) -> None:
    """Print each fact that is not empty beside its name."""
    indent = max(len(name) for name, fact in facts.items() if fact) + 2
    width = min(100, shutil.get_terminal_size((100, 0)).columns)
    for name, fact in facts.items():
        if fact:
            click.echo(click.wrap_text(printable(fact), width, name.ljust(indent), " " * indent))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns. A heading that starts with ">" is of a right-aligned one."""
    lines = [[name.removeprefix(">") for name in header]]
    lines += [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    sides = [">" if name.startswith(">") else "<" for name in header]
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    # Only the last column gives way to a narrow terminal, and only if it is of text.
    if sides[-1] == "<":
        room = max(20, room - sum(widths[:-1]) - 2 * len(widths[:-1]))
        for cells in lines:
            cells[-1] = cells[-1] if len(cells[-1]) <= room else cells[-1][: room - 1] + "…"
    for number, cells in enumerate(lines):
        line = "  ".join(f"{c:{s}{w}}" for c, s, w in zip(cells, sides, widths, strict=True))
        click.secho(line.rstrip(), bold=number == 0 or None)
