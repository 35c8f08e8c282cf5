"""How hard to press one host: requests at once, retries, and when to give up on it."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from steerable_ingest.download.limits import DownloadLimits
from steerable_ingest.errors import RowError

T = TypeVar("T")


class TransientError(RowError):
    """A failure that another attempt may get past."""

    def __init__(self, cause: str, *, answered: bool, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.answered, self.retry_after = answered, retry_after


class Host:
    def __init__(self, limits: DownloadLimits, closed: threading.Event) -> None:
        self._limits, self._closed = limits, closed
        self._slots = threading.Semaphore(limits.per_host)
        self._failures = 0  # URLs in a row
        self._paused_until = self._down_until = 0.0
        self._why_down = ""

    def call(self, request: Callable[[], T]) -> T:
        """Return the request's result, trying again after a TransientError. Raises RowError."""
        retrying = Retrying(
            retry=retry_if_exception(self._should_retry),
            stop=stop_after_attempt(self._limits.attempts),
            wait=wait_exponential(self._limits.backoff),
            sleep=self._sleep,
            reraise=True,
        )
        try:
            result: T = retrying(self._attempt, request)
        except TransientError:
            self._failures += 1
            raise
        self._failures = 0
        return result

    def _attempt(self, request: Callable[[], T]) -> T:
        with self._slots:
            while (now := time.monotonic()) >= self._down_until:
                if now >= self._paused_until:
                    return request()
                self._sleep(self._paused_until - now)
        raise RowError(f"not fetched, as its host is failing ({self._why_down}); run again later")

    def _should_retry(self, error: BaseException) -> bool:
        """Also hold back the host's other requests, for as long as the error calls for."""
        if not isinstance(error, TransientError):
            return False
        limits, now = self._limits, time.monotonic()
        failing = self._failures >= limits.failures_per_host
        too_long = error.retry_after > limits.longest_wait
        # Errors that come back promptly cost little, and the next URL may be fine.
        if too_long or (failing and (error.retry_after or not error.answered)):
            self._why_down = str(error)
            self._down_until = now + (error.retry_after or limits.down_seconds)
        elif error.retry_after:
            self._paused_until = max(self._paused_until, now + error.retry_after)
        return not (too_long or failing)

    def _sleep(self, seconds: float) -> None:
        if self._closed.wait(seconds):
            raise RowError("the download was stopped")
