"""The catalog, its items, its probes and its metrics, as any key may see them."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

from steerable_search.errors import NotFoundError, StoreError
from steerable_search.model.report import ProbeReport
from steerable_search.model.results import Found, ShownItem
from steerable_search.model.summaries import CatalogInfo
from steerable_search.server.routes.common import MAX_BATCH, Options, TheCaller, TheService
from steerable_search.server.view import View

router = APIRouter(tags=["catalog"])


class Browse(Options):
    q: str = ""
    limit: int = 24
    cursor: str | None = None
    id: list[str] = Field([], max_length=MAX_BATCH)


class Reports(BaseModel):
    probes: list[ProbeReport]


class JpegResponse(Response):
    media_type = "image/jpeg"


@router.get("/info")
def info(caller: TheCaller) -> CatalogInfo:
    """The catalog at a glance."""
    return caller.viewing(lambda view: view.info(view.catalog.info()))


@router.get("/items")
def browse(asked: Annotated[Browse, Query()], caller: TheCaller) -> Found:
    """Page through the items, find them by the words `q`, or look up several by `id`."""
    items = caller.service.catalog.items

    def work(view: View) -> Found:
        if asked.id:
            known = filter(None, map(items.find(asked.id).get, asked.id))
            return Found([view.item(each) for each in known if not view.withholds(each)], None)
        found = items.browse(asked.q, limit=asked.limit, cursor=asked.cursor, visible=view.visible)
        return Found(list(map(view.item, found.items)), found.next)

    return caller.viewing(work)


@router.get("/items/{id:path}")
def item(id: str, caller: TheCaller) -> ShownItem:
    """One item."""
    return caller.viewing(lambda view: view.item(view.catalog.items[id]))


@router.get("/thumbnails/{id:path}", response_class=JpegResponse)
def thumbnail(id: str, caller: TheCaller) -> Response:
    """An item's photo, as a small JPEG from the store."""
    withheld = caller.viewing(lambda view: view.withheld([id]))
    if withheld or not (found := caller.service.catalog.items.thumbnails([id])):
        raise NotFoundError(f'there is no item "{id}" with a photo.')
    return JpegResponse(found[id], headers={"Cache-Control": "private, max-age=300"})


@router.get("/probes")
def probes(caller: TheCaller) -> Reports:
    """The reports of all probes."""
    trained = caller.service.live().probes.values()
    return Reports(probes=caller.viewing(lambda view: list(map(view.report, trained))))


@router.get("/probes/{name:path}")
def probe(name: str, caller: TheCaller) -> ProbeReport:
    """How well a probe reads and steers its attribute."""
    return caller.viewing(lambda view: view.report(view.catalog.probes[name]))


@router.get("/metrics", response_class=PlainTextResponse)
def metrics(service: TheService) -> Response:
    """Metrics for Prometheus."""
    try:
        service.live()
        service.metrics.version.set(service.version or 0)
        service.metrics.items.set(len(service.catalog.items))
        service.metrics.ready.set(True)
    except StoreError:
        service.metrics.ready.set(False)
    return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)
