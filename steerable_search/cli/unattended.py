"""Jobs that stop cleanly on a signal, and jobs that repeat."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count

from steerable_search.cli.faults import Fault, UsageFault, reported
from steerable_search.cli.progress import log

SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def stop_signal() -> Iterator[threading.Event]:
    """Yield an event that Ctrl-C or SIGTERM sets. A second one interrupts."""
    stop = threading.Event()

    def ask_to_stop(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()
        os.write(2, b"\nStopping. Press Ctrl-C to hurry.\n")  # sys.stderr may be in mid-write

    earlier = {number: signal.signal(number, ask_to_stop) for number in SIGNALS}
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def repeat(job: Callable[[], object], seconds: float, stop: threading.Event) -> None:
    """Start the job at this interval until told to stop. Only wrong usage at first ends it."""
    for earlier_runs in count():
        due = time.monotonic() + seconds
        try:
            with reported():
                job()
        except Fault as fault:
            if isinstance(fault, UsageFault) and not earlier_runs:
                raise
            log(f"This run failed: {fault.message}")
        except Exception as error:
            log(f"This run failed: {error!r}")
        pause = max(0, due - time.monotonic())
        if not stop.is_set():
            log(time.strftime("Next run at %Y-%m-%d %H:%M:%S", time.localtime(time.time() + pause)))
        if stop.wait(pause):
            return
