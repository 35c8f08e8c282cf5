"""Write to the terminal: results to stdout, everything else to stderr."""

import json
import re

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


def print_json(value: object) -> None:
    """Print plain values and dataclasses as one JSON value."""
    import msgspec

    click.echo(json.dumps(msgspec.to_builtins(value), indent=2))
