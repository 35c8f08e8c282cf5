"""One URL's download: redirects, retries, conditional requests, and a body of bounded size.

This uses httpx's transport and not its Client, which logs each URL with its secrets, reads a
redirect's body whatever its size, and accepts a gzip stream that is cut off.
"""

import gzip
import hashlib
import threading
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from tempfile import TemporaryFile
from typing import IO

import httpx
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_exponential

from steerable_ingest.download.guard import GuardedNetwork, GuardedTransport
from steerable_ingest.errors import RowError, too_large

PER_HOST = 16  # requests at once
TIMEOUT = 15  # seconds to connect, and of silence after that
REDIRECTS = 10
ATTEMPTS = 4
BACKOFF = 0.5  # seconds before the second attempt; doubles with each
LONGEST_WAIT = 120  # for a Retry-After; a host that asks for more is left alone
FAILURES_PER_HOST = 20  # URLs in a row, after which the host gets no retries
DOWN_SECONDS = 60  # for which its URLs then fail at once, if it does not answer
_HEADERS = {"User-Agent": "steerable-search", "Accept": "*/*", "Accept-Encoding": "gzip"}
_GATEWAY_TIMEOUTS = (504, 522, 524)  # a proxy's word for a host that does not answer
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}


class _TransientError(RowError):
    """A failure that another attempt may get past."""

    def __init__(self, cause: str, answered: bool = True, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.answered, self.retry_after = answered, retry_after


class _Host:
    """How hard to press one host: requests at once, retries, and when to give up on it."""

    def __init__(self, closed: threading.Event) -> None:
        self._closed = closed
        self._slots = threading.Semaphore(PER_HOST)
        self._failures = 0  # URLs in a row
        self._paused_until = self._down_until = 0.0
        self._why_down = ""

    def call(self, request: Callable[[], httpx.Response]) -> httpx.Response:
        """Return the request's result, trying again after a _TransientError. Raises RowError."""
        retrying = Retrying(
            retry=retry_if_exception(self._should_retry),
            stop=stop_after_attempt(ATTEMPTS),
            wait=wait_exponential(BACKOFF),
            sleep=self._sleep,
            reraise=True,
        )
        try:
            result: httpx.Response = retrying(self._attempt, request)
        except _TransientError:
            self._failures += 1
            raise
        self._failures = 0
        return result

    def _attempt(self, request: Callable[[], httpx.Response]) -> httpx.Response:
        with self._slots:
            while (now := time.monotonic()) >= self._down_until:
                if now >= self._paused_until:
                    return request()
                self._sleep(self._paused_until - now)
        raise RowError(f"not fetched, as its host is failing ({self._why_down}); run again later")

    def _should_retry(self, error: BaseException) -> bool:
        """Also hold back the host's other requests, for as long as the error calls for."""
        if not isinstance(error, _TransientError):
            return False
        now = time.monotonic()
        failing = self._failures >= FAILURES_PER_HOST
        too_long = error.retry_after > LONGEST_WAIT
        # Errors that come back promptly cost little, and the next URL may be fine.
        if too_long or (failing and (error.retry_after or not error.answered)):
            self._why_down = str(error)
            self._down_until = now + (error.retry_after or DOWN_SECONDS)
        elif error.retry_after:
            self._paused_until = max(self._paused_until, now + error.retry_after)
        return not (too_long or failing)

    def _sleep(self, seconds: float) -> None:
        if self._closed.wait(seconds):
            raise RowError("the download was stopped")


@dataclass
class _Transfer:
    body: IO[bytes]
    max_bytes: int
    seconds: float  # what the redirects so far have left
    stamp: str


class Client:
    def __init__(self, allow_hosts: Iterable[str], closed: threading.Event) -> None:
        self._closed = closed
        self._hosts: dict[bytes, _Host] = {}
        self._network = GuardedNetwork(allow_hosts, closed)
        self.transport = GuardedTransport(self._network)

    def get(
        self, address: str, body: IO[bytes], max_bytes: int, seconds: float, stamp: str = ""
    ) -> str | None:
        """Fill `body` and return its stamp, or None if `stamp` still holds. Raises RowError."""
        url, transfer = _joined(httpx.URL(), address), _Transfer(body, max_bytes, seconds, stamp)
        for _ in range(REDIRECTS + 1):
            host = self._hosts.setdefault(url.netloc, _Host(self._closed))
            response = host.call(partial(self._attempt, url, transfer))
            if not response.has_redirect_location:
                return _stamp(url, response.headers) if response.is_success else None
            url = _joined(url, response.headers["location"])
        raise RowError(f"it redirects more than {REDIRECTS} times")

    def _attempt(self, url: httpx.URL, transfer: _Transfer) -> httpx.Response:
        """Return a redirect, a "not modified", or a success whose body has been saved."""
        condition = _condition(url, transfer.stamp)
        request = httpx.Request("GET", url, headers=_HEADERS | condition)
        request.extensions["timeout"] = httpx.Timeout(TIMEOUT).as_dict()
        if url.userinfo:
            request = next(httpx.BasicAuth(url.username, url.password).auth_flow(request))
        self._network.deadline.at = time.monotonic() + transfer.seconds
        try:
            with closing(self.transport.handle_request(request)) as response:
                if response.status_code == 200:
                    _save(response, transfer.body, transfer.max_bytes)
                elif response.status_code == 304 and condition:
                    response.read()  # nothing, but it frees the connection for the next request
                elif not response.has_redirect_location:
                    raise _refusal(response)
        except httpx.TimeoutException:
            raise _TransientError("the download timed out", answered=False) from None
        except httpx.ConnectError as error:
            cause = f"cannot connect to {url.netloc.decode()} ({error})"
            raise _TransientError(cause, answered=False) from None
        except (httpx.RequestError, gzip.BadGzipFile, zlib.error, EOFError):
            raise _TransientError("the download was cut off or garbled") from None
        transfer.seconds = self._network.deadline.at - time.monotonic()
        return response


def _refusal(response: httpx.Response) -> RowError:
    status = response.status_code
    cause = f"the server answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
    if status < 500 and status not in (408, 429):
        return RowError(cause)
    wait = _seconds_until(response.headers.get("retry-after", ""))
    cause += f", and asks to wait {wait:,.0f} s" if wait else ""
    return _TransientError(cause, answered=status not in _GATEWAY_TIMEOUTS, retry_after=wait)


def _save(response: httpx.Response, body: IO[bytes], max_bytes: int) -> None:
    length = response.headers.get("content-length", "")
    if length.isdecimal() and int(length) > max_bytes:
        raise RowError(too_large(max_bytes))
    if response.headers.get("content-encoding", "").lower() not in ("gzip", "x-gzip"):
        _fill(body, response.iter_raw(), max_bytes)
        return
    with TemporaryFile() as packed, gzip.open(packed, "rb") as unpacked:
        _fill(packed, response.iter_raw(), max_bytes)
        packed.seek(0)
        _fill(body, iter(unpacked.read1, b""), max_bytes)


def _fill(file: IO[bytes], pieces: Iterable[bytes], max_bytes: int) -> None:
    file.seek(0)
    file.truncate()  # of what an earlier attempt left
    for piece in pieces:
        if file.tell() + len(piece) > max_bytes:
            raise RowError(too_large(max_bytes))
        file.write(piece)


def _joined(base: httpx.URL, address: str) -> httpx.URL:
    try:
        url = base.join(address)
    except (httpx.InvalidURL, ValueError):  # whose text may quote a password
        raise RowError("it leads to a URL that is not valid") from None
    if url.scheme not in ("http", "https") or not url.raw_host or (url.port or 0) > 65535:
        raise RowError("it leads to something other than a valid http or https URL")
    inherits = not url.userinfo and (url.scheme, url.netloc) == (base.scheme, base.netloc)
    return url.copy_with(userinfo=base.userinfo) if inherits else url


def _stamp(url: httpx.URL, headers: httpx.Headers) -> str:
    for validator, condition in _CONDITIONS.items():
        if (value := headers.get(validator)) and value.isascii():
            return f"{_digest(url)} {condition} {value}"
    return ""


def _condition(url: httpx.URL, stamp: str) -> dict[str, str]:
    """A stamp holds only for the URL that gave it: a redirect may since lead elsewhere."""
    if not stamp.startswith(_digest(url)):
        return {}
    _, condition, value = stamp.split(" ", 2)
    return {condition: value}


def _digest(url: httpx.URL) -> str:
    return hashlib.sha256(url.netloc + url.raw_path).hexdigest()[:12]


def _seconds_until(retry_after: str) -> float:
    """Read a Retry-After header: seconds or a date."""
    if retry_after.isdecimal():
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return max(0, mktime_tz(date) - time.time()) if date and date[0] <= 9999 else 0
