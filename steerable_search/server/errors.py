"""Every error as JSON that names its cause."""

from dataclasses import asdict, dataclass
from typing import Any

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from steerable_search import errors

# The first that fits.
_STATUSES: dict[type[Exception], int] = {
    errors.NotFoundError: 404,
    errors.StoreBusyError: 409,
    errors.StoreError: 503,
    errors.UsageError: 400,
    errors.SteerError: 422,
    RequestValidationError: 400,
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


@dataclass
class Cause:
    code: str
    message: str


@dataclass
class Failure:
    error: Cause


def cause_of(error: Exception) -> Cause:
    # Half of a surrogate pair, quoted from the request, has no UTF-8.
    return Cause(_CODES[_status(error)], _message(error).encode(errors="replace").decode())


async def error_response(request: Request, error: Exception) -> JSONResponse:
    status = _status(error)
    headers = getattr(error, "headers", None) or _HEADERS.get(status)
    return JSONResponse(asdict(Failure(cause_of(error))), status, headers)


HANDLERS: dict[Any, Any] = dict.fromkeys([*_STATUSES, HTTPException, Exception], error_response)


def _status(error: Exception) -> int:
    if isinstance(error, HTTPException):
        return error.status_code
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)


def _message(error: Exception) -> str:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        return f"cannot read {place:.200}: {first['msg']}. See /openapi.json."
    if isinstance(error, HTTPException):
        return error.detail
    if isinstance(error, errors.SteerError):
        return str(error)
    return "the service failed. Its log has the details."  # its text may hold anything
