"""What takes the admin key, and is complete when the answer comes."""

from itertools import islice
from typing import Annotated, Any

import msgspec
from anyio import to_thread
from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from steerable_search.errors import IngestError
from steerable_search.model.summaries import IngestResult
from steerable_search.server.routes.common import (
    MAX_IDS,
    MAX_UPLOAD_BYTES,
    MULTIPART,
    AdminRoute,
    Ids,
    JsonBody,
    Options,
    TheService,
    Upload,
)
from steerable_search.server.service import Service

router = APIRouter(tags=["writes and exports (admin key)"], route_class=AdminRoute)
LINES_AT_ONCE = 500

Row = dict[str, Any]


class Items(JsonBody):
    """Rows as in a feed. A null clears a field, and an absent name keeps it."""

    items: list[Row] = Field(min_length=1, max_length=MAX_IDS)
    source: str = ""


class Photo(Options):
    image: Upload


class Deletion(JsonBody):
    ids: Ids


class Predictions(Options):
    disagreements: bool = False


class Deleted(BaseModel):
    deleted: int


class Live(BaseModel):
    version: int


class JsonLinesResponse(StreamingResponse):
    media_type = "application/x-ndjson"


@router.post("/items", max_body_size=MAX_UPLOAD_BYTES)
async def put_items(body: Items, service: TheService, response: Response) -> IngestResult:
    """Add items, or change those that exist. If only some are rejected, the status is 207."""
    return await _ingest(service, response, body.items, body.source)


@router.patch("/items/{id:path}")
async def change_item(id: str, body: Row, service: TheService, response: Response) -> IngestResult:
    """Change some fields of an item that exists."""
    item = await to_thread.run_sync(lambda: service.catalog.items[id])
    return await _ingest(service, response, [{**body, "id": item.id}])


@router.put("/photos/{id:path}", max_body_size=MAX_UPLOAD_BYTES)
async def put_photo(
    id: str,
    form: Annotated[Photo, MULTIPART],
    no_options: Annotated[Options, Query()],
    service: TheService,
    response: Response,
) -> IngestResult:
    """Give an item this photo, and add the item if it is new."""
    return await _ingest(service, response, [{"id": id, "image": await form.image.read()}])


@router.delete("/items/{id:path}")
async def delete_item(id: str, service: TheService) -> Deleted:
    """Remove an item."""
    return Deleted(deleted=await service.write(lambda: service.catalog.delete(id)))


@router.post("/deletions")
async def delete_items(body: Deletion, service: TheService) -> Deleted:
    """Remove items. If one is unknown, none is removed."""
    return Deleted(deleted=await service.write(lambda: service.catalog.delete(body.ids)))


@router.post("/rollback")
def roll_back(service: TheService) -> Live:
    """Swap the live version with the previous one."""
    return Live(version=service.catalog.rollback())


@router.get("/probes/{name:path}/predictions", response_class=JsonLinesResponse)
def predictions(name: str, asked: Annotated[Predictions, Query()], service: TheService) -> Response:
    """What the probe reads in each item's photo, a line of JSON for each."""
    found = service.catalog.probes.predict(name, disagreements=asked.disagreements)
    pages = iter(lambda: list(islice(found, LINES_AT_ONCE)), [])
    return JsonLinesResponse(map(msgspec.json.Encoder().encode_lines, pages))


@router.get("/probes/{name:path}/export")
def export_probe(name: str, service: TheService) -> Response:
    """The probe, for another catalog with the same encoder."""
    return Response(service.catalog.probes.export(name), media_type="application/json")


@router.get("/groups", response_class=JsonLinesResponse)
def guessed_groups(no_options: Annotated[Options, Query()], service: TheService) -> Response:
    """The groups that titles and photos suggest, as a feed: a line of JSON for each item."""
    guessed = service.catalog.guessed_groups()
    rows = [{"id": id, "group": group} for group, ids in guessed.items() for id in ids]
    return JsonLinesResponse([msgspec.json.Encoder().encode_lines(rows)])


async def _ingest(
    service: Service, response: Response, rows: list[Row], source: str = ""
) -> IngestResult:
    hosts = service.settings.allow_hosts
    result = await service.write(
        lambda: service.catalog.ingest(rows, source=source, allow_hosts=hosts, local_files=False)
    )
    if result.rejected and not (result.added or result.updated or result.unchanged):
        raise IngestError(f"nothing was written. {result.rejections[0]}")
    response.status_code = 207 if result.rejected else 200
    return result
