"""Requests to a Qdrant server: credentials, retries, and its refusals as this library's errors."""

import json
import os
import re
import time
from typing import Any

import httpx
from qdrant_client.common.client_exceptions import QdrantException, ResourceExhaustedResponse
from qdrant_client.http.api_client import ApiClient
from qdrant_client.http.exceptions import ResponseHandlingException, UnexpectedResponse

from steerable_search.errors import (
    MissingIndexError,
    SteerError,
    StoreError,
    StoreUnavailableError,
    UsageError,
)
from steerable_search.storage.qdrant.interface import Json
from steerable_search.storage.qdrant.rules import closed, missing, taken

MAX_REQUEST_BYTES = 32 * 2**20
# Seconds. A search should fail while its user still waits; bulk work may take its time.
CONNECT, QUICK, SLOW = 2.0, 5.0, 120.0
# The pauses between tries, and the time after which no new try starts.
BACKOFF = (0.05, 0.2, 0.5, 1.0)
RETRY_WINDOW = 3.0


class _Transient(Exception):
    def __init__(self, cause: str, retry_after: int = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


def encode(body: Any) -> bytes:
    return json.dumps(body, ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode()


class Endpoint:
    """Bodies are plain JSON: the client's models would cost more than most queries do."""

    def __init__(self, url: str, api_key: str | None) -> None:
        address = _parse(url)
        self.location = str(address.copy_with(userinfo=b"", query=None, fragment=None)).rstrip("/")
        self._key = (os.environ.get("QDRANT_API_KEY", "") if api_key is None else api_key).strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise UsageError("The Qdrant API key holds a character that no key has. Copy it again.")
        self._client = ApiClient(
            self.location,
            headers={"content-type": "application/json"}
            | ({"api-key": self._key} if self._key else {}),
            auth=(address.username, address.password) if address.userinfo else None,
        )

    def call(
        self,
        method: str,
        collection: str | None,
        path: str = "",
        body: Json | bytes | None = None,
        timeout: float = QUICK,
    ) -> Any:
        """Return the result of a request under /collections. It must be safe to send twice."""
        try:
            content = encode(body) if isinstance(body, dict) else body
        except (RecursionError, TypeError, ValueError) as error:
            raise UsageError(f"The request is not valid JSON: {error}.") from None
        if content and len(content) > MAX_REQUEST_BYTES:
            raise UsageError("Qdrant takes at most 32 MB in one request, or one point. Send less.")
        started, backoff = time.monotonic(), iter(BACKOFF)
        while True:
            try:
                return self._send(method, collection, path, content, timeout)
            except _Transient as failure:
                pause = failure.retry_after or next(backoff, float("inf"))
                # A server that says when to come back is up, and worth a longer wait.
                window = timeout if failure.retry_after else RETRY_WINDOW
                if time.monotonic() - started + pause > window:
                    raise StoreUnavailableError(
                        f"The Qdrant server at {self.location} is not available "
                        f"({self._redact(str(failure))}). Check the address and the port (usually "
                        "6333), and that it is running; then try again."
                    ) from None
            time.sleep(pause)

    def close(self) -> None:
        self._client.close()

    def _send(
        self, method: str, collection: str | None, path: str, content: bytes | None, timeout: float
    ) -> Any:
        try:
            answer = self._client.request(
                type_=dict,
                method=method,
                url="/collections" if collection is None else "/collections/{name}" + path,
                path_params={} if collection is None else {"name": collection},
                content=content,
                timeout=httpx.Timeout(timeout, connect=CONNECT),
            )
            return answer["result"]
        except ResourceExhaustedResponse as error:
            raise _Transient(f"429 {error}", error.retry_after_s) from None
        except QdrantException:  # a proxy's Retry-After that is a date
            raise _Transient("429 Too Many Requests") from None
        except UnexpectedResponse as response:
            raise self._refusal(response, collection) from None
        except ResponseHandlingException as error:
            if isinstance(error.source, httpx.TransportError):
                raise _Transient(str(error.source) or type(error.source).__name__) from None
            if isinstance(error.source, RuntimeError):
                raise closed(self.location) from None
            raise self._not_qdrant() from None
        except (KeyError, ValueError):
            raise self._not_qdrant() from None

    def _refusal(self, response: UnexpectedResponse, collection: str | None) -> Exception:
        status = response.status_code or 0
        try:
            cause = self._redact(json.loads(response.content)["status"]["error"])[:500]
        except (KeyError, TypeError, ValueError):
            cause = ""
        if status in (408, 429) or status >= 500:
            return _Transient(f"{status} {cause or response.reason_phrase}")
        if status in (401, 403):
            return StoreError(
                f"The Qdrant server at {self.location} refused access ({status}). Set "
                "QDRANT_API_KEY to a key that is valid there and allows this operation. For a "
                "collection to import it is QDRANT_SOURCE_API_KEY, and for the destination of "
                "steer copy, QDRANT_DESTINATION_API_KEY."
            )
        if status == 413:
            return UsageError(f"The request is too large for {self.location}. Raise its limit.")
        if collection is None or not cause:
            return self._not_qdrant()
        if status == 404:
            return missing(collection, self.location)
        if "already exists" in cause:
            return taken(collection, self.location)
        if unindexed := re.search(r'Index required but not found for "(.+)" of one', cause):
            return MissingIndexError(
                f"The Qdrant server is in strict mode, and cannot filter on {unindexed[1]} "
                "without an index of the right type. Add one with steer ingest --index FIELD.",
                unindexed[1],
            )
        return UsageError(f"The Qdrant server refused the request: {cause}")

    def _not_qdrant(self) -> SteerError:
        return StoreError(
            f"{self.location} does not answer like Qdrant's REST API. "
            "Check the address, its http or https, and the port (usually 6333)."
        )

    def _redact(self, text: str) -> str:
        return text.replace(self._key, "***") if self._key else text


def _parse(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        # Not repeated here, since it may hold a password.
        raise UsageError("The store's URL is not valid. Write it like https://qdrant.example:6333.")
    return address
