"""Every error as JSON that names its cause."""

from typing import Any

from msgspec import Struct
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from steerable_search import errors
from steerable_search.server.wire import json_response

# The first that fits.
_STATUSES: dict[type[Exception], int] = {
    errors.NotFoundError: 404,
    errors.StoreBusyError: 409,
    errors.StoreError: 503,
    errors.UsageError: 400,
    errors.SteerError: 422,
    ClientDisconnect: 400,  # nobody reads it, but it is no fault of the service's
}
_CODES = {
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "busy",
    413: "too_large",
    422: "unusable",
    429: "too_many_requests",
    500: "internal",
    503: "unavailable",
}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "5"},
    503: {"Retry-After": "1"},
}


class Cause(Struct):
    code: str
    message: str


class Failure(Struct):
    error: Cause


def status_of(error: Exception) -> int:
    if isinstance(error, HTTPException):
        return error.status_code
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)


def cause_of(error: Exception) -> Cause:
    status = status_of(error)
    message = error.detail if isinstance(error, HTTPException) else str(error)
    if status == 500:  # its text may hold anything
        message = "the service failed. Its log has the details."
    # Half of a surrogate pair, quoted from the request, has no UTF-8.
    return Cause(_CODES[status], message.encode(errors="replace").decode())


def refusal(error: Exception) -> Response:
    status = status_of(error)
    response = json_response(Failure(cause_of(error)), status)
    response.headers.update(getattr(error, "headers", None) or _HEADERS.get(status, {}))
    return response


async def _handle(request: Request, error: Exception) -> Response:
    return refusal(error)


HANDLERS: dict[Any, Any] = dict.fromkeys([*_STATUSES, HTTPException, Exception], _handle)
