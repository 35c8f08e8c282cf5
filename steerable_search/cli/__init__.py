"""The `steer` command.

`steer --help` imports every command's module, so those import the library only as they run.
"""

from importlib import import_module
from typing import Any

import click

from steerable_search.cli.faults import reported

# Each command's module, in which it goes by its own name. Help lists them in this order.
COMMANDS: dict[str, str] = {
    # "name": "module",
}


class Steer(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{COMMANDS[name]}"), name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        with reported():
            return super().invoke(ctx)


@click.group("steer", cls=Steer, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="steerable-search")
def main() -> None:
    """Visual search that you can steer: this shirt, but not red."""
