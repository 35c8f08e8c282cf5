"""The routes. Each parses its request, calls the library once and shows the result."""

from collections.abc import Callable
from typing import TypeVar

from starlette.requests import Request

from steerable_search.server.guard import ADMIN
from steerable_search.server.service import Service
from steerable_search.server.view import View

T = TypeVar("T")


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def viewing(request: Request, work: Callable[[View], T]) -> T:
    """Give the work what the request's key may see. This may ask the store."""
    return service_of(request).viewing(request.scope[ADMIN], work)
