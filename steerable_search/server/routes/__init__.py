"""The routes. Each parses its request, calls the library once and shows the result."""

from starlette.requests import Request

from steerable_search.server.guard import ADMIN
from steerable_search.server.service import Service
from steerable_search.server.view import View


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def view_of(request: Request) -> View:
    """This may ask the store, so call it where the route's own work runs."""
    return service_of(request).view(request.scope[ADMIN])
