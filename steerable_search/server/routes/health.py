"""What a load balancer and a monitor ask."""

from contextlib import suppress

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from steerable_search.errors import StoreError, StoreUnavailableError
from steerable_search.server.answers import Status
from steerable_search.server.description import described
from steerable_search.server.routes import service_of
from steerable_search.server.wire import json_response

router = APIRouter(tags=["health"])


@router.get("/healthz", **described(Status))
async def health(request: Request) -> Response:
    """The process is alive, whatever the state of Qdrant."""
    return json_response(Status("ok"))


@router.get("/readyz", **described(Status))
def readiness(request: Request) -> Response:
    """The store answers and has the catalog. Otherwise 503."""
    try:
        records = service_of(request).records()
        records.version(records.refresh().live)
    except StoreError:  # its message has the store's address, and this route takes no key
        raise StoreUnavailableError(
            "Qdrant does not answer, or has no catalog yet. /info names the cause."
        ) from None
    return json_response(Status("ready"))


@router.get("/metrics", response_class=Response, **described("text/plain"))
def metrics(request: Request) -> Response:
    """Metrics for Prometheus."""
    service, ready = service_of(request), False
    with suppress(StoreError):
        records = service.records()
        service.metrics.version.set(records.refresh().live.number)
        service.metrics.items.set(records.items.count())
        ready = True
    service.metrics.ready.set(ready)
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
