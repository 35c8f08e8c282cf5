"""Requests to typed values, and values to responses.

msgspec does both, because FastAPI's own validation and encoding take longer than a search.
"""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import inspect
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Message

from steerable_search.errors import UsageError

T = TypeVar("T")

MB = 2**20
MAX_QUERY_BYTES = 1 * MB
MAX_UPLOAD_BYTES = 20 * MB
MAX_FEED_BYTES = 1024 * MB
VERSION_HEADER = "steer-version"


_encode = msgspec.json.Encoder(enc_hook=str).encode  # a rejected row's place is a subclass of str


def json_response(value: object, status: int = 200, version: int | None = None) -> Response:
    headers = None if version is None else {VERSION_HEADER: str(version)}
    return Response(_encode(value), status, headers, "application/json")


def limited(request: Request, limit: int) -> Request:
    """Return the request with a body that is refused as soon as it is known to be too large."""
    received = 0

    def check(size: int) -> None:
        if size > limit:
            raise HTTPException(413, f"this route takes at most {limit // MB:,} MB. Send less.")

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    check(int(request.headers.get("content-length", 0)))
    return Request(request.scope, receive)


async def from_json(request: Request, kind: type[T], limit: int = MAX_QUERY_BYTES) -> T:
    body = await limited(request, limit).body()
    try:
        return msgspec.json.decode(body, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise _unreadable("JSON body", error) from None


def from_pairs(pairs: Iterable[tuple[str, Any]], kind: type[T]) -> T:
    """Read a query string or a form, in which a list is a name given several times."""
    struct: type = kind
    values: dict[str, Any] = {}
    for name, value in pairs:
        if name in _lists(struct):
            values.setdefault(name, []).append(value)
        elif values.setdefault(name, value) != value:
            raise UsageError(f'"{name}" is given twice. It takes one value.')
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise _unreadable("parameters", error) from None


def from_query(request: Request, kind: type[T]) -> T:
    return from_pairs(request.query_params.multi_items(), kind)


@asynccontextmanager
async def upload(
    request: Request, name: str, kind: type[T], limit: int
) -> AsyncIterator[tuple[UploadFile, T]]:
    """Yield a form's one file, and its other parts together with the query string."""
    async with limited(request, limit).form(max_files=1, max_fields=2000) as form:
        if not isinstance(file := form.get(name), UploadFile):
            raise UsageError(f"send a multipart form with a file, as curl -F {name}=@FILE does.")
        others = [pair for pair in form.multi_items() if pair[0] != name]
        yield file, from_pairs([*others, *request.query_params.multi_items()], kind)


@cache
def _lists(kind: type) -> set[str]:
    struct = inspect.type_info(kind)
    assert isinstance(struct, inspect.StructType)
    return {
        field.name
        for field in struct.fields
        if any(isinstance(t, inspect.ListType) for t in getattr(field.type, "types", [field.type]))
    }


def _unreadable(part: str, error: Exception) -> UsageError:
    return UsageError(f"cannot read the {part}: {error!s:.300}. See /openapi.json.")
