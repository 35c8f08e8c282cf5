"""End a command that has only read, without closing its store.

Closing a shard drops its files from the system's cache, so the next command would read them all
from the disk again. A store is made to survive a kill, and the system releases its lock.
"""

import os
import sys
from pathlib import Path

from steerable_search.cli.faults import DONE


def end_without_closing() -> None:
    """Do nothing where another program has called the command, and goes on after it."""
    program = next((part for part in sys.orig_argv[1:] if not part.startswith("-")), "")
    if program == "steerable_search" or Path(program).stem == "steer":
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
        os._exit(DONE)  # a usual exit would release the lock while Edge still has its log open
