"""Write docs/cli.md from the commands: `make docs`."""

from pathlib import Path

import click

from steerable_search.cli import main

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"
OPENING = """\
# Command line

<!-- Generated from the commands by `make docs`. -->

`steer` and `python -m steerable_search` are the same program. Options go after the command's name.

Results go to stdout, and progress and notes to stderr. With `--json`, stdout holds one JSON value
and nothing else.

| Exit status | Meaning |
|---|---|
| 0 | Done |
| 1 | Failed or stopped early: an unknown name, a missing store, a refused probe |
| 2 | Wrong usage |
| 3 | Done, but some rows were rejected |

Ctrl-C or SIGTERM stops an ingest and keeps what is done. With `--every`, a failed run is logged,
the next one still happens, and a stop has status 0.

| Variable | Meaning |
|---|---|
| `STEER_STORE`, `STEER_CATALOG` | The defaults of `--store` and `--catalog` |
| `QDRANT_API_KEY` | The key of the store's server, and of no other |
| `QDRANT_SOURCE_API_KEY` | The key of the server that `ingest --collection` reads |
| `QDRANT_DESTINATION_API_KEY` | The key of the server that `copy` writes to |

For completion, add a line to your shell's start-up file:

| Shell | Line |
|---|---|
| Bash | `eval "$(_STEER_COMPLETE=bash_source steer)"` |
| Zsh | `eval "$(_STEER_COMPLETE=zsh_source steer)"` |
| Fish | `_STEER_COMPLETE=fish_source steer \\| source` |
"""


def contexts(command=main, name="steer", parent=None):
    """Yield a context for the command and for each one below it."""
    context = click.Context(
        command, parent, name, terminal_width=96, max_content_width=96, **command.context_settings
    )
    yield context
    if isinstance(command, click.Group):
        for each in command.list_commands(context):
            yield from contexts(command.get_command(context, each), each, context)


def reference():
    sections = (f"## {each.command_path}\n\n```\n{each.get_help()}\n```\n" for each in contexts())
    return "\n".join([OPENING, *sections])


if __name__ == "__main__":
    PAGE.write_text(reference(), "utf-8")
