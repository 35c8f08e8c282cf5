"""Jobs and writes take turns with searches, since all share one GIL."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from time import perf_counter
from typing import TypeVar

from steerable_search.store.turns import give_way

T = TypeVar("T")

TURN_SECONDS = 0.005
MAX_WAIT_SECONDS = 0.1


def taking_turns(loop: asyncio.AbstractEventLoop, work: Callable[[], T]) -> T:
    """Do work in this thread, and after each turn let the loop answer the requests that wait.

    An idle loop is through at once, so the work slows down only as far as searches need.
    """
    turn_began = perf_counter()

    def wait_for_loop() -> None:
        nonlocal turn_began
        if perf_counter() - turn_began > TURN_SECONDS:
            through = threading.Event()
            with suppress(RuntimeError):  # the loop is closed
                # Twice, so that it comes after the requests that the loop reads on waking.
                loop.call_soon_threadsafe(loop.call_soon, through.set)
                through.wait(MAX_WAIT_SECONDS)
            turn_began = perf_counter()

    token = give_way.set(wait_for_loop)
    try:
        return work()
    finally:
        give_way.reset(token)
