"""End a command that has only read, without closing its store.

Closing a shard drops its files from the system's cache, so the next command would read them all
from the disk again. A store is made to survive a kill, and the system releases its lock.
"""

import os
import sys

import click

from steerable_search.cli.faults import DONE

# The context's object, when the command is the process's one job rather than a call from Python.
WHOLE_PROCESS = object()


def end_without_closing() -> None:
    if click.get_current_context().obj is WHOLE_PROCESS:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(DONE)
