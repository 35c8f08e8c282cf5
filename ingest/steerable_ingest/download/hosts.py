"""How hard to press one host: requests at once, retries, and when to give up on it."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from steerable_ingest.download.downloader import DownloadLimits
from steerable_ingest.errors import RowError

T = TypeVar("T")


class TransientError(Exception):
    """A failure that another attempt may get past."""

    def __init__(self, cause: str, *, answered: bool, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.answered, self.retry_after = answered, retry_after


class Host:
    def __init__(self, limits: DownloadLimits, closed: threading.Event) -> None:
        self._limits, self._closed = limits, closed
        self._slots = threading.Semaphore(limits.per_host)
        self._lock = threading.Lock()
        self._failures = 0  # URLs in a row
        self._paused_until = self._down_until = 0.0
        self._why_down = ""

    def call(self, request: Callable[[], T]) -> T:
        """Return the request's result, trying again after a TransientError. Raises RowError."""
        attempt = 1
        while True:
            with self._slots:
                self._wait_for_turn()
                try:
                    result = request()
                except TransientError as error:
                    self._note(error, attempt)
                except RowError:
                    self._failures = 0  # the URL is bad, but the host is there
                    raise
                else:
                    self._failures = 0
                    return result
            self._sleep(self._limits.backoff * 2 ** (attempt - 1))
            attempt += 1

    def _wait_for_turn(self) -> None:
        while (now := time.monotonic()) >= self._down_until:
            if now >= self._paused_until:
                return
            self._sleep(self._paused_until - now)
        raise RowError(f"not fetched, as its host is failing ({self._why_down}); run again later")

    def _note(self, error: TransientError, attempt: int) -> None:
        """Raises RowError unless another attempt is to follow."""
        limits, now = self._limits, time.monotonic()
        with self._lock:
            failing = self._failures >= limits.failures_per_host
            too_long = error.retry_after > limits.longest_wait
            # Errors that come back promptly cost little, and the next URL may be fine.
            if too_long or (failing and (error.retry_after or not error.answered)):
                self._down_until = now + (error.retry_after or limits.down_seconds)
                self._why_down = str(error)
            else:
                self._paused_until = max(self._paused_until, now + error.retry_after)
            if too_long or failing or attempt == limits.attempts:
                self._failures += 1
                raise RowError(str(error)) from None

    def _sleep(self, seconds: float) -> None:
        if self._closed.wait(seconds):
            raise RowError("the download was stopped")
