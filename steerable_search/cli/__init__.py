"""The `steer` command.

`steer --help` imports every command's module, so those import the library only as they run.
"""

import io
import sys
from typing import Any

import click

from steerable_search.cli import demo, evaluate, ingest, lm, manage, probe, search, serve
from steerable_search.cli.errors import reported

COMMANDS = [
    demo.demo,
    ingest.ingest,
    probe.probe,
    search.search,
    search.sweep,
    evaluate.evaluate,
    probe.groups,
    manage.info,
    manage.rollback,
    manage.delete,
    manage.copy,
    serve.serve,
    lm.lm,
]


class Steer(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in the order of use, where click would sort them

    def invoke(self, ctx: click.Context) -> Any:
        with reported():
            return super().invoke(ctx)


@click.group(
    "steer", cls=Steer, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="steerable-search")
def main() -> None:
    """Visual search that you can steer: this shirt, but not red.

    \b
      steer ingest products.csv
      steer probe train color
      steer search SKU-1 --away color=red
    """
    sys.stdout = sys.stdout or io.StringIO()  # None, if the command was started with it closed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # its encoding may lack a title's letters
