"""Searches."""

import asyncio
from functools import partial
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from msgspec.structs import asdict

from steerable_search.errors import SteerError, StoreError
from steerable_search.model.request import SearchRequest
from steerable_search.server.answers import Hit, Outcome, Outcomes, Results
from steerable_search.server.bodies import Batch, Search, Steering, Sweep
from steerable_search.server.description import described
from steerable_search.server.guard import require_admin
from steerable_search.server.refusals import cause_of
from steerable_search.server.routes import service_of, viewing
from steerable_search.server.view import View
from steerable_search.server.wire import (
    MAX_UPLOAD_BYTES,
    from_json,
    from_query,
    json_response,
    upload,
)

router = APIRouter(tags=["search"])


@router.post("/search", **described(Results, body=Search))
async def search(request: Request) -> Response:
    """Find items like an item, a group, a text or a vector."""
    return _shown(await _results(request, await from_json(request, Search)))


@router.get("/search", **described(Results, query=Search))
async def search_by_address(request: Request) -> Response:
    """The same search as an address. Repeat a name to give a list."""
    return _shown(await _results(request, from_query(request, Search)))


@router.post("/search/image", **described(Results, form=Steering, file="image"))
async def search_by_image(request: Request) -> Response:
    """Find items like an uploaded photo."""
    async with upload(request, "image", Steering, MAX_UPLOAD_BYTES) as (file, steering):
        image = await file.read()
    return _shown(await _results(request, steering, image))


@router.post("/search/batch", **described(Outcomes, body=Batch))
async def search_batch(request: Request) -> Response:
    """Answer several searches, in order. One that is wrong does not fail the others."""
    outcomes = []
    for each in (await from_json(request, Batch)).searches:
        try:
            outcomes.append(Outcome(await _results(request, each)))
        except StoreError:
            raise
        except SteerError as error:
            outcomes.append(Outcome(error=cause_of(error)))
        await asyncio.sleep(0)  # other clients get their turn
    return json_response(Outcomes(outcomes))


@router.post("/search/sweep", **described(dict[str, Any], body=Sweep))
async def sweep(request: Request) -> Response:
    """Run one search at several strengths, or at several alphas."""
    service, arguments = service_of(request), asdict(await from_json(request, Sweep))
    steps = {name: arguments.pop(name) for name in ("strengths", "alphas")}

    def work(view: View) -> Response:
        swept = service.catalog.sweep(SearchRequest(visible=view.visible, **arguments), **steps)
        for row in swept.rows:
            view.results(row.results, swept.request.include_unavailable)
        return json_response(swept.to_json(), version=swept.rows[0].results.version)

    return await service.read(partial(viewing, request, work), brief=False)


@router.post(
    "/search/explain",
    dependencies=[Depends(require_admin)],
    **described(dict[str, Any], body=Search),
)
async def explain(request: Request) -> Response:
    """Return the Qdrant request that ranks this search. Needs the admin key."""
    service, wanted = service_of(request), SearchRequest(**asdict(await from_json(request, Search)))
    return json_response(await service.read(partial(service.catalog.explain, wanted), brief=False))


async def _results(request: Request, body: Steering, image: bytes | None = None) -> Results:
    service, arguments = service_of(request), asdict(body)

    def work(view: View) -> Results:
        found = service.catalog.run(SearchRequest(image=image, visible=view.visible, **arguments))
        view.results(found, body.include_unavailable)
        hits = [Hit(h.id, h.score, h.fields, h.attributes, h.match) for h in found]
        return Results(hits, found.version, found.notes, found.query)

    run = service.read if image is None and arguments["text"] is None else service.encode
    return await run(partial(viewing, request, work))


def _shown(results: Results) -> Response:
    return json_response(results, version=results.version)
