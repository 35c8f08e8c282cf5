"""The catalog, its items and its probes, as any key may see them."""

from fastapi import APIRouter, Request, Response

from steerable_search.errors import NotFoundError
from steerable_search.finder import Found, ShownItem
from steerable_search.info import CatalogInfo
from steerable_search.report import ProbeReport
from steerable_search.server.answers import Reports
from steerable_search.server.bodies import Browse
from steerable_search.server.description import described
from steerable_search.server.routes import service_of, view_of
from steerable_search.server.wire import from_query, json_response

router = APIRouter(tags=["catalog"])


@router.get("/info", **described(CatalogInfo))
def info(request: Request) -> Response:
    """The catalog at a glance."""
    service = service_of(request)
    service.records().refresh()  # a new version may bring public attributes
    return json_response(view_of(request).info(service.catalog.info()))


@router.get("/items", **described(Found, query=Browse))
def browse(request: Request) -> Response:
    """Page through the items, find them by the words `q`, or look up several by `id`."""
    view, items = view_of(request), service_of(request).catalog.items
    asked = from_query(request, Browse)
    if asked.id:
        known = items.find(asked.id)
        found = Found([ShownItem(id, known[id].fields) for id in asked.id if id in known], None)
    else:
        found = items.browse(asked.q, limit=asked.limit, cursor=asked.cursor, visible=view.visible)
    shown = [ShownItem(item.id, view.fields(item.fields)) for item in found.items]
    return json_response(Found(shown, found.next))


@router.get("/items/{id:path}", **described(ShownItem))
def item(request: Request, id: str) -> Response:
    """One item."""
    view = view_of(request)
    return json_response(ShownItem(id, view.fields(service_of(request).catalog.items[id].fields)))


@router.get("/thumbnails/{id:path}", response_class=Response, **described("image/jpeg"))
def thumbnail(request: Request, id: str) -> Response:
    """An item's photo, as a small JPEG from the store."""
    service = service_of(request)
    service.records()
    if not (found := service.catalog.items.thumbnails([id])):
        raise NotFoundError(f'there is no item "{id}" with a photo.')
    return Response(found[id], 200, {"Cache-Control": "private, max-age=300"}, "image/jpeg")


@router.get("/probes", **described(Reports))
def probes(request: Request) -> Response:
    """The reports of all probes."""
    records = service_of(request).records()
    live = records.refresh().live
    reports = map(view_of(request).report, records.version(live).probes.values())
    return json_response(Reports(list(reports)), version=live.number)


@router.get("/probes/{name:path}", **described(ProbeReport))
def probe(request: Request, name: str) -> Response:
    """How well a probe reads and steers its attribute."""
    service = service_of(request)
    service.records()
    found = service.catalog.probes[name]
    return json_response(view_of(request).report(found))
