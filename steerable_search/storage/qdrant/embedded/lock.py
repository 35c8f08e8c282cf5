"""One process at a time. Edge's own refusal comes after it has harmed the first process's log."""

import os
import re
import sys
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from steerable_search.errors import StoreBusyError


def hold(folder: Path, location: str) -> BaseFileLock:
    """Lock the folder until the lock is released or this process ends."""
    lock = FileLock(folder / ".lock", blocking=False, thread_local=False)
    holder = folder / ".holder"
    try:
        lock.acquire()
    except Timeout:
        who = holder.read_text("utf-8", "replace") if holder.exists() else ""
        raise StoreBusyError(
            f"The store {location} is in use by {who or 'another process'}, and only one can hold "
            "an embedded store. Wait for it to end, use the HTTP API of steer serve, or share a "
            "Qdrant server with --store URL."
        ) from None
    try:
        holder.write_text(f"process {os.getpid()} ({_program()})", "utf-8", "replace")
    except OSError:
        lock.release()
        raise
    return lock


def _program() -> str:
    """Name this program and, if it is ours, its command. Other arguments may hold secrets."""
    script, *arguments = sys.argv or [""]
    path = Path(script)
    name = path.parent.name if path.name == "__main__.py" else path.name
    if name.startswith("steer") and arguments and re.fullmatch("[a-z]+", arguments[0]):
        return f"{name} {arguments[0]}"
    return name if name and not name.startswith("-") else "python"
