"""HTTP for the downloader: redirects, conditional requests, and bodies of bounded size."""

import base64
import hashlib
import threading
import time
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from functools import partial
from typing import BinaryIO

import httpcore
import httpx

from steerable_ingest.download.downloader import DownloadLimits, Resolver, too_large
from steerable_ingest.download.guard import GuardedNetwork
from steerable_ingest.download.hosts import Host, TransientError
from steerable_ingest.errors import RowError

_REDIRECTS = (301, 302, 303, 307, 308)
_GATEWAY_TIMEOUTS = (504, 522, 524)  # a proxy's word for a host that does not answer
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_IDLE_CONNECTIONS = 64


@dataclass
class _Transfer:
    body: BinaryIO
    max_bytes: int
    seconds: float  # what the redirects so far have left
    stamp: str


class Transfers:
    """Uses httpx's connection layer directly, which is where an address can be checked."""

    def __init__(
        self,
        allow_hosts: Iterable[str],
        resolve: Resolver,
        limits: DownloadLimits,
        closed: threading.Event,
    ) -> None:
        self._limits, self._closed = limits, closed
        self._hosts: dict[bytes, Host] = {}
        self._network = GuardedNetwork(allow_hosts, resolve, closed)
        self._pool = httpcore.ConnectionPool(
            httpx.create_ssl_context(),
            max_connections=None,
            max_keepalive_connections=_IDLE_CONNECTIONS,
            keepalive_expiry=5,
            network_backend=self._network,
        )

    def close(self) -> None:
        self._pool.close()

    def get(
        self, address: str, body: BinaryIO, max_bytes: int, seconds: float, stamp: str = ""
    ) -> str | None:
        """Fill `body` and return its stamp, or None if `stamp` still holds. Raises RowError."""
        url, transfer = _joined(httpx.URL(), address), _Transfer(body, max_bytes, seconds, stamp)
        for _ in range(self._limits.redirects + 1):
            host = self._hosts.setdefault(url.netloc, Host(self._limits, self._closed))
            outcome = host.call(partial(self._attempt, url, transfer))
            if not isinstance(outcome, httpx.URL):
                return outcome
            url = outcome
        raise RowError(f"it redirects more than {self._limits.redirects} times")

    def _attempt(self, url: httpx.URL, transfer: _Transfer) -> httpx.URL | str | None:
        self._network.deadline.at = time.monotonic() + transfer.seconds
        target = httpcore.URL(
            scheme=url.raw_scheme, host=url.raw_host, port=url.port, target=url.raw_path
        )
        headers = [*_headers(url).items(), *_condition(url, transfer.stamp).items()]
        settings = {"timeout": dict.fromkeys(("connect", "read", "write"), self._limits.timeout)}
        try:
            with self._pool.stream("GET", target, headers=headers, extensions=settings) as response:
                outcome = _receive(url, response, transfer)
        except httpcore.TimeoutException:
            raise TransientError("the download timed out", answered=False) from None
        except httpcore.ConnectError as error:
            cause = f"cannot connect to {url.netloc.decode()} ({error})"
            raise TransientError(cause, answered=False) from None
        except (httpcore.NetworkError, httpcore.ProtocolError, zlib.error, EOFError):
            raise TransientError("the download was cut off or garbled", answered=True) from None
        transfer.seconds = self._network.deadline.at - time.monotonic()
        return outcome


def _receive(
    url: httpx.URL, response: httpcore.Response, transfer: _Transfer
) -> httpx.URL | str | None:
    """Return where a redirect leads, the body's stamp, or None for "not modified"."""
    status, headers = response.status, httpx.Headers(response.headers)
    if status in _REDIRECTS and "location" in headers:
        return _joined(url, headers["location"])
    if status == 304 and _condition(url, transfer.stamp):
        response.read()  # nothing, but it frees the connection for the next request
        return None
    if status != 200:
        cause = f"the server answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
        if status < 500 and status not in (408, 429):
            raise RowError(cause)
        wait = _seconds_until(headers.get("retry-after", ""))
        cause += f", and asks to wait {wait:,.0f} s" if wait else ""
        raise TransientError(cause, answered=status not in _GATEWAY_TIMEOUTS, retry_after=wait)

    length = headers.get("content-length", "")
    if length.isdecimal() and int(length) > transfer.max_bytes:
        raise RowError(too_large(transfer.max_bytes))
    pieces: Iterable[bytes] = response.iter_stream()
    if headers.get("content-encoding", "").lower() in ("gzip", "x-gzip"):
        pieces = _gunzipped(pieces)
    transfer.body.seek(0)
    transfer.body.truncate()
    for piece in pieces:
        if transfer.body.tell() + len(piece) > transfer.max_bytes:
            raise RowError(too_large(transfer.max_bytes))
        transfer.body.write(piece)
    return _stamp(url, headers)


def _gunzipped(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Unlike httpx's decoder, expands a little at a time, and notices a missing end."""
    stream = zlib.decompressobj(16 + zlib.MAX_WBITS)
    for piece in pieces:
        while piece:
            if stream.eof:  # gzip allows several members
                stream = zlib.decompressobj(16 + zlib.MAX_WBITS)
            yield stream.decompress(piece, 2**16)
            piece = stream.unused_data or stream.unconsumed_tail
    if not stream.eof:
        raise EOFError


def _joined(base: httpx.URL, address: str) -> httpx.URL:
    try:
        url = base.join(address)
    except (httpx.InvalidURL, ValueError):  # whose text may quote a password
        raise RowError("it leads to a URL that is not valid") from None
    if url.scheme not in ("http", "https") or not url.raw_host or (url.port or 0) > 65535:
        raise RowError("it leads to something other than a valid http or https URL")
    if (
        base.userinfo
        and not url.userinfo
        and (url.scheme, url.netloc) == (base.scheme, base.netloc)
    ):
        return url.copy_with(userinfo=base.userinfo)
    return url


def _headers(url: httpx.URL) -> dict[str, str]:
    headers = {
        "Host": url.netloc.decode(),
        "User-Agent": "steerable-search",
        "Accept": "*/*",
        "Accept-Encoding": "gzip",
    }
    if url.userinfo:
        credentials = base64.b64encode(f"{url.username}:{url.password}".encode())
        headers["Authorization"] = f"Basic {credentials.decode()}"
    return headers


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
