"""Searches. Their bodies, addresses and forms all derive from `SearchOptions`."""

import asyncio
from collections.abc import Callable, Container
from dataclasses import fields
from functools import partial
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Query, Response
from pydantic import AfterValidator, BaseModel, Field, WithJsonSchema, create_model
from pydantic_core import to_json

from steerable_search.errors import SteerError, StoreError
from steerable_search.model.request import SearchOptions, SearchRequest
from steerable_search.model.results import Results
from steerable_search.server.errors import Cause, cause_of
from steerable_search.server.guard import VERSION_HEADER
from steerable_search.server.routes.common import (
    MAX_BATCH,
    MAX_UPLOAD_BYTES,
    MULTIPART,
    AdminRoute,
    Caller,
    JsonBody,
    Options,
    Route,
    TheCaller,
    TheService,
    Upload,
    given,
)
from steerable_search.server.view import View

router = APIRouter(tags=["search"], route_class=Route)
admin_router = APIRouter(tags=["search (admin key)"], route_class=AdminRoute)

Json = dict[str, Any]
Vector = Annotated[list[float], Field(max_length=65_536)]


def _options_model(name: str, annotation: Callable[[Any], Any], but: Container[str] = ()) -> Any:
    """The model takes the names and describes the values, which `SearchRequest` checks."""
    options: Json = {
        each.name: (
            annotation(each.type),
            Field(each.default, description=each.metadata["description"]),
        )
        for each in fields(SearchOptions)
        if each.name not in but
    }
    return create_model(name, __base__=Options, **options)


def _in_json(option: Any) -> Any:
    return Annotated[Any, WithJsonSchema(msgspec.json.schema(option))]


def _in_address(option: Any) -> Any:
    """An address or a form has no null and no objects, and a list is a name that is repeated."""
    schema = msgspec.json.schema(option)
    kinds = [kind for kind in schema.get("anyOf", [schema]) if kind.get("type") != "null"]
    if any(kind.get("type") == "array" for kind in kinds):
        return list[str]
    read = AfterValidator(partial(_only_value, option))
    return Annotated[list[str], read, WithJsonSchema(kinds[0])]


def _only_value(option: Any, values: list[str]) -> Any:
    if len(set(values)) > 1:
        raise ValueError("it is given twice, and takes one value")
    try:
        return msgspec.convert(values[0], option, strict=False)
    except msgspec.ValidationError:
        return values[0]  # which the request refuses, with the way out


JsonOptions = _options_model("JsonOptions", _in_json)
AddressOptions = _options_model("AddressOptions", _in_address)
ImageOptions = _options_model("ImageOptions", _in_address, but=("item", "text"))


class Search(JsonOptions, JsonBody):  # type: ignore[misc,valid-type]
    """One of item, text and vector, and how to steer from it."""

    vector: Vector | None = None


class Address(AddressOptions):  # type: ignore[misc,valid-type]
    vector: Vector | None = None


class ImageSearch(ImageOptions):  # type: ignore[misc,valid-type]
    image: Upload


class Sweep(Search):
    strengths: list[float] | None = None
    alphas: list[float] | None = None


class Batch(JsonBody):
    searches: Annotated[list[Search], Field(max_length=MAX_BATCH)]


class Outcome(BaseModel):
    """One search of a batch: its results, or why it failed."""

    results: Results | None = None
    error: Cause | None = None


class Outcomes(BaseModel):
    searches: list[Outcome]


@router.post("/search", response_model=Results)
async def search(body: Search, caller: TheCaller) -> Response:
    """Find items like an item, a group, a text or a vector."""
    return _response(await _results(caller, given(body)))


@router.get("/search", response_model=Results)
async def search_by_address(query: Annotated[Address, Query()], caller: TheCaller) -> Response:
    """The same search as an address. Repeat a name to give a list."""
    return _response(await _results(caller, given(query)))


@router.post("/search/image", response_model=Results, max_body_size=MAX_UPLOAD_BYTES)
async def search_by_image(
    form: Annotated[ImageSearch, MULTIPART],
    query: Annotated[ImageOptions, Query()],  # type: ignore[valid-type]
    caller: TheCaller,
) -> Response:
    """Find items like an uploaded photo."""
    arguments = given(form, query) | {"image": await form.image.read()}
    return _response(await _results(caller, arguments))


@router.post("/search/batch", response_model=Outcomes, response_model_exclude_none=True)
async def search_batch(body: Batch, caller: TheCaller) -> Json:
    """Answer several searches, in order. One that is wrong does not fail the others."""
    outcomes: list[Json] = []
    for each in body.searches:
        try:
            outcomes.append({"results": await _results(caller, given(each))})
        except StoreError:
            raise
        except SteerError as error:
            outcomes.append({"error": cause_of(error)})
        await asyncio.sleep(0)  # other clients get their turn
    return {"searches": outcomes}


@router.post("/search/sweep")
def sweep(body: Sweep, caller: TheCaller, response: Response) -> Json:
    """Run one search at several strengths, or at several alphas."""
    arguments = given(body)
    steps = {name: arguments.pop(name, None) for name in ("strengths", "alphas")}

    def work(view: View) -> Json:
        swept = view.catalog.sweep(SearchRequest(visible=view.visible, **arguments), **steps)
        for row in swept.rows:
            view.results(row.results, swept.request.include_unavailable)
        response.headers[VERSION_HEADER] = str(swept.rows[0].results.version)
        return swept.to_json()

    return caller.viewing(work)


@admin_router.post("/search/explain")
def explain(body: Search, service: TheService) -> Json:
    """Return the Qdrant request that ranks this search."""
    return service.catalog.explain(SearchRequest(**given(body)))


async def _results(caller: Caller, arguments: Json) -> Json:
    def work(view: View) -> Json:
        request = SearchRequest(visible=view.visible, **arguments)
        return view.results(view.catalog.run(request), request.include_unavailable).to_json()

    needs_encoder = "image" in arguments or arguments.get("text") is not None
    run = caller.service.encode if needs_encoder else caller.service.read
    return await run(lambda: caller.viewing(work))


def _response(results: Json) -> Response:
    headers = {VERSION_HEADER: str(results["version"])}
    return Response(to_json(results), headers=headers, media_type="application/json")
