"""Changes that are complete when the answer comes."""

from functools import partial
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Depends, Request, Response

from steerable_search.errors import IngestError
from steerable_search.model.summaries import IngestResult
from steerable_search.server.answers import Deleted, Live
from steerable_search.server.bodies import Body, Ids, Items
from steerable_search.server.description import described
from steerable_search.server.guard import require_admin
from steerable_search.server.routes import service_of
from steerable_search.server.wire import MAX_UPLOAD_BYTES, from_json, json_response, upload

router = APIRouter(tags=["writes (admin key)"], dependencies=[Depends(require_admin)])


@router.post("/items", **described(IngestResult, body=Items))
async def put_items(request: Request) -> Response:
    """Add items, or change those that exist. If only some are rejected, the status is 207."""
    body = await from_json(request, Items, MAX_UPLOAD_BYTES)
    return await _ingest(request, body.items, body.source)


@router.patch("/items/{id:path}", **described(IngestResult, body=dict[str, Any]))
async def change_item(request: Request, id: str) -> Response:
    """Change some fields of an item that exists."""
    fields = await from_json(request, dict[str, Any])
    item = await to_thread.run_sync(service_of(request).catalog.items.__getitem__, id)
    return await _ingest(request, [{**fields, "id": item.id}])


@router.put("/photos/{id:path}", **described(IngestResult, form=Body, file="image"))
async def put_photo(request: Request, id: str) -> Response:
    """Give an item this photo, and add the item if it is new."""
    async with upload(request, "image", Body, MAX_UPLOAD_BYTES) as (file, _):
        return await _ingest(request, [{"id": id, "image": await file.read()}])


@router.delete("/items/{id:path}", **described(Deleted))
async def delete_item(request: Request, id: str) -> Response:
    """Remove an item."""
    return await _delete(request, [id])


@router.post("/deletions", **described(Deleted, body=Ids))
async def delete_items(request: Request) -> Response:
    """Remove items. If one is unknown, none is removed."""
    return await _delete(request, (await from_json(request, Ids)).ids)


@router.post("/rollback", **described(Live))
def roll_back(request: Request) -> Response:
    """Swap the live version with the previous one."""
    return json_response(Live(service_of(request).catalog.rollback()))


async def _ingest(request: Request, rows: list[dict[str, Any]], source: str = "") -> Response:
    service = service_of(request)
    options: dict[str, Any] = {"source": source, "allow_hosts": service.settings.allow_hosts}
    result = await service.write(
        partial(service.catalog.ingest, rows, local_files=False, **options)
    )
    if result.rejected and not (result.added or result.updated or result.unchanged):
        raise IngestError(f"nothing was written. {result.rejections[0]}")
    return json_response(result, 207 if result.rejected else 200)


async def _delete(request: Request, ids: list[str]) -> Response:
    service = service_of(request)
    return json_response(Deleted(await service.write(partial(service.catalog.delete, ids))))
