"""The embedded store holds the GIL, so bulk work in one thread can starve searches in another.

A thread that sets `give_way` has it called before each of its reads and writes.
"""

from collections.abc import Callable
from contextvars import ContextVar

give_way: ContextVar[Callable[[], None]] = ContextVar("give_way", default=lambda: None)
