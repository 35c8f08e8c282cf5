"""Jobs and writes take turns with searches, since all share one GIL."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import TypeVar

from steerable_search.storage.qdrant.interface import give_way

T = TypeVar("T")

MIN_TURN_SECONDS = 0.005
MAX_WAIT_SECONDS = 0.1


def taking_turns(loop: asyncio.AbstractEventLoop, work: Callable[[], T]) -> T:
    """Do work in this thread, and after each turn let the loop answer the requests that wait.

    An idle loop is through at once. After a busy one the turn is half as long as the wait was,
    so the work keeps about a third of its speed however heavy the traffic.
    """
    turn_ends = perf_counter() + MIN_TURN_SECONDS

    def wait_for_loop() -> None:
        nonlocal turn_ends
        if (paused := perf_counter()) > turn_ends:
            through = threading.Event()
            with suppress(RuntimeError):  # the loop is closed
                # Twice, so that it comes after the requests that the loop reads on waking.
                loop.call_soon_threadsafe(loop.call_soon, through.set)
                through.wait(MAX_WAIT_SECONDS)
            now = perf_counter()
            turn_ends = now + max(MIN_TURN_SECONDS, (now - paused) / 2)

    token = give_way.set(wait_for_loop)
    try:
        return work()
    finally:
        give_way.reset(token)
