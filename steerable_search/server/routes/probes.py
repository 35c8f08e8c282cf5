"""Manage probes. Reading their reports takes only a search key, and is in reads.py."""

from typing import Any

import msgspec
from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import StreamingResponse

from steerable_search.server.bodies import Predictions
from steerable_search.server.description import described
from steerable_search.server.guard import require_admin
from steerable_search.server.jobs import Job
from steerable_search.server.routes import service_of
from steerable_search.server.routes.jobs import start
from steerable_search.server.wire import MAX_UPLOAD_BYTES, from_query, limited
from steerable_search.storage.paging import pages

router = APIRouter(tags=["probes (admin key)"], dependencies=[Depends(require_admin)])
_LINES = "application/x-ndjson"


@router.get(
    "/probes/{name:path}/predictions",
    response_class=Response,
    **described(_LINES, query=Predictions),
)
def predictions(request: Request, name: str) -> Response:
    """What the probe reads in each item's photo, a line of JSON for each."""
    asked = from_query(request, Predictions)
    found = service_of(request).catalog.probes.predict(name, disagreements=asked.disagreements)
    lines = map(msgspec.json.Encoder().encode_lines, pages(found))
    return StreamingResponse(lines, media_type=_LINES)


@router.get("/probes/{name:path}/export", **described(dict[str, Any]))
def export_probe(request: Request, name: str) -> Response:
    """The probe, for another catalog with the same encoder."""
    return Response(service_of(request).catalog.probes.export(name), media_type="application/json")


@router.put("/probes/{name:path}", **described(Job, body=dict[str, Any], status=202))
async def import_probe(request: Request, name: str) -> Response:
    """Add an exported probe under this name. It is a job, since it builds a version."""
    probes = service_of(request).catalog.probes
    exported = await limited(request, MAX_UPLOAD_BYTES).body()
    return start(request, "import-probe", lambda _: probes.add(exported, name))


@router.delete("/probes/{name:path}", **described(Job, status=202))
async def delete_probe(request: Request, name: str) -> Response:
    """Switch to a version without the probe. It is a job, since it builds that version."""
    probes = service_of(request).catalog.probes
    known = await service_of(request).read(lambda: probes[name].name)
    return start(request, "delete-probe", lambda _: probes.delete(known))
