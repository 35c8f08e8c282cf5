"""The `steer` command.

`steer --help` imports every command's module, so those import the library only as they run.
"""

import io
import sys
from importlib import import_module
from typing import Any

import click

from steerable_search.cli.faults import reported
from steerable_search.errors import did_you_mean

# Each command's module, in which it goes by its own name. Help lists them in this order.
COMMANDS = {
    "demo": "demo",
    "ingest": "ingest",
    "probe": "probe",
    "search": "search",
    "sweep": "sweep",
    "evaluate": "evaluate",
    "info": "manage",
    "rollback": "manage",
    "delete": "manage",
    "copy": "copy",
    "serve": "serve",
    "lm": "lm",
}


class Steer(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            if not ctx.resilient_parsing:
                ctx.fail(f"No such command {name!r}.{did_you_mean(name, COMMANDS)}")
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{COMMANDS[name]}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        with reported():
            return super().invoke(ctx)


@click.group("steer", cls=Steer, context_settings={"help_option_names": ["-h", "--help"]})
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
