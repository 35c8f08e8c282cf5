"""Connections that reach public addresses only, and that end by a deadline."""

import ipaddress
import socket
import ssl
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import httpcore
import httpx

from steerable_ingest.errors import RowError

_NAT64 = ipaddress.ip_network("64:ff9b::/96")
_IDLE_CONNECTIONS = 64
_WAKE_SECONDS = 0.2  # closing a socket does not wake a thread that waits on it


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if isinstance(address, ipaddress.IPv6Address):
        if address.is_site_local:
            return False
        if address in _NAT64:
            address = ipaddress.IPv4Address(address.packed[-4:])
        else:
            address = address.ipv4_mapped or address.sixtofour or address
    return address.is_global and not (address.is_multicast or address.is_reserved)


class Deadline(threading.local):
    """When the calling thread's request must be over, by `time.monotonic`."""

    at = 0.0


class GuardedTransport(httpx.HTTPTransport):
    """httpx's transport takes no network backend, which is where an address can be checked."""

    def __init__(self, network: httpcore.NetworkBackend) -> None:
        self._pool = httpcore.ConnectionPool(
            httpx.create_ssl_context(),
            max_connections=None,
            max_keepalive_connections=_IDLE_CONNECTIONS,
            keepalive_expiry=5,
            network_backend=network,
        )


class GuardedNetwork(httpcore.NetworkBackend):
    def __init__(self, allow_hosts: Iterable[str], closed: threading.Event) -> None:
        self._allowed = {host.strip().lower().strip("[]") for host in allow_hosts}
        self._closed = closed
        self.deadline = Deadline()

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore.SOCKET_OPTION] | None = None,
    ) -> httpcore.NetworkStream:
        addresses: list[str] = []
        with suppress(OSError, UnicodeError):
            found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
            addresses = [str(info[4][0]) for info in found]
        allowed = host in self._allowed or f"{host}:{port}" in self._allowed
        if not allowed and not all(map(is_public, addresses)):
            raise RowError(
                f"{host} leads to a private address; if you trust it, add --allow-host {host}"
            )
        failure: Exception = httpcore.ConnectError("its name was not found")
        for address in addresses:
            try:
                # By address: a second lookup of the name could give another answer.
                stream = httpcore.SyncBackend().connect_tcp(address, port, self.allowance(timeout))
                return _TimedStream(stream, self)
            except (httpcore.ConnectError, httpcore.ConnectTimeout) as error:
                failure = error
        raise failure

    def allowance(self, timeout: float | None) -> float:
        """Return how long the next step may take. Raises if that is no time at all."""
        if self._closed.is_set():
            raise RowError("the download was stopped")
        left = self.deadline.at - time.monotonic()
        if left <= 0:
            raise httpcore.TimeoutException
        return left if timeout is None else min(left, timeout)


class _TimedStream(httpcore.NetworkStream):
    """A timeout alone would let a server that sends a byte now and then go on forever."""

    def __init__(self, stream: httpcore.NetworkStream, network: GuardedNetwork) -> None:
        self._stream, self._network = stream, network

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        end = time.monotonic() + self._network.allowance(timeout)
        while time.monotonic() < end:
            with suppress(httpcore.ReadTimeout):
                return self._stream.read(max_bytes, self._network.allowance(_WAKE_SECONDS))
        raise httpcore.ReadTimeout

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        self._stream.write(buffer, self._network.allowance(timeout))

    def start_tls(
        self,
        ssl_context: ssl.SSLContext,
        server_hostname: str | None = None,
        timeout: float | None = None,
    ) -> httpcore.NetworkStream:
        allowance = self._network.allowance(timeout)
        return _TimedStream(
            self._stream.start_tls(ssl_context, server_hostname, allowance), self._network
        )

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)
