"""The catalog, its items and its probes, as any key may see them."""

from fastapi import APIRouter, Request, Response

from steerable_ingest.availability import is_unpublished
from steerable_search.errors import NotFoundError
from steerable_search.model.report import ProbeReport
from steerable_search.model.results import Found, ShownItem
from steerable_search.model.summaries import CatalogInfo
from steerable_search.server.answers import Reports
from steerable_search.server.bodies import Browse
from steerable_search.server.description import described
from steerable_search.server.routes import service_of, viewing
from steerable_search.server.view import View
from steerable_search.server.wire import from_query, json_response

router = APIRouter(tags=["catalog"])


@router.get("/info", **described(CatalogInfo))
def info(request: Request) -> Response:
    """The catalog at a glance."""
    catalog = service_of(request).catalog
    return json_response(viewing(request, lambda view: view.info(catalog.info())))


@router.get("/items", **described(Found, query=Browse))
def browse(request: Request) -> Response:
    """Page through the items, find them by the words `q`, or look up several by `id`."""
    items, asked = service_of(request).catalog.items, from_query(request, Browse)

    def work(view: View) -> Found:
        if asked.id:
            known = filter(None, map(items.find(asked.id).get, asked.id))
            shown = [
                view.item(i)
                for i in known
                if not (view.visible is not None and is_unpublished(i.fields))
            ]
            return Found(shown, None)
        found = items.browse(asked.q, limit=asked.limit, cursor=asked.cursor, visible=view.visible)
        return Found(list(map(view.item, found.items)), found.next)

    return json_response(viewing(request, work))


@router.get("/items/{id:path}", **described(ShownItem))
def item(request: Request, id: str) -> Response:
    """One item."""
    items = service_of(request).catalog.items
    return json_response(viewing(request, lambda view: view.item(items[id])))


@router.get("/thumbnails/{id:path}", response_class=Response, **described("image/jpeg"))
def thumbnail(request: Request, id: str) -> Response:
    """An item's photo, as a small JPEG from the store."""
    withheld = viewing(request, lambda view: view.withheld([id]))
    if withheld or not (found := service_of(request).catalog.items.thumbnails([id])):
        raise NotFoundError(f'there is no item "{id}" with a photo.')
    return Response(found[id], 200, {"Cache-Control": "private, max-age=300"}, "image/jpeg")


@router.get("/probes", **described(Reports))
def probes(request: Request) -> Response:
    """The reports of all probes."""
    records = service_of(request).records()
    live = records.refresh().live
    trained = records.version(live).probes.values()
    reports = viewing(request, lambda view: list(map(view.report, trained)))
    return json_response(Reports(reports), version=live.number)


@router.get("/probes/{name:path}", **described(ProbeReport))
def probe(request: Request, name: str) -> Response:
    """How well a probe reads and steers its attribute."""
    probes = service_of(request).catalog.probes
    return json_response(viewing(request, lambda view: view.report(probes[name])))
