"""What the routers share: body limits, the admin check, and the kinds of parameter."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Form, HTTPException, Request, Response, UploadFile
from fastapi.routing import APIRoute
from pydantic import BaseModel, BeforeValidator, Field
from pydantic_core import from_json

from steerable_search.errors import UsageError
from steerable_search.server.guard import MB, require_admin
from steerable_search.server.service import Service
from steerable_search.server.view import View

MAX_JSON_BYTES = 1 * MB
MAX_UPLOAD_BYTES = 20 * MB
MAX_FEED_BYTES = 1024 * MB
MAX_BATCH = 100
MAX_IDS = 1000

T = TypeVar("T")
Handler = Callable[[Request], Coroutine[Any, Any, Response]]
Ids = Annotated[list[str], Field(max_length=MAX_IDS)]
MULTIPART = Form(media_type="multipart/form-data")


class Options(BaseModel, extra="forbid"):
    """A misspelled option is an error, not a request that quietly ignores it."""


class JsonBody(Options, strict=True):
    """JSON has types of its own, so "no" is not read as false."""


class _StrictRequest(Request):
    async def json(self) -> Any:
        """Python's own parser would let NaN and half of a surrogate pair into the catalog."""
        try:
            return from_json(await self.body(), allow_inf_nan=False)
        except ValueError as error:
            raise HTTPException(400, f"cannot read the JSON body: {error}.") from None


class Route(APIRoute):
    needs_admin = False

    def get_route_handler(self) -> Handler:
        handler = super().get_route_handler()

        async def checked(request: Request) -> Response:
            if self.needs_admin:  # not as a dependency, which would run after the body is read
                require_admin(request)
            return await handler(_StrictRequest(request.scope, request.receive))

        return checked


class AdminRoute(Route):
    needs_admin = True


async def _service(request: Request) -> Any:
    return request.app.state.service


@dataclass(frozen=True)
class Caller:
    """The service as one request's key may see it."""

    service: Service
    is_admin: bool

    def viewing(self, work: Callable[[View], T]) -> T:
        return self.service.viewing(self.is_admin, work)


async def _caller(request: Request) -> Caller:
    return Caller(request.app.state.service, request.state.is_admin)


def _file(part: object) -> object:
    if isinstance(part, str):
        raise ValueError("send a file, as curl -F NAME=@FILE does")
    return part


TheService = Annotated[Service, Depends(_service)]
TheCaller = Annotated[Caller, Depends(_caller)]
Upload = Annotated[UploadFile, BeforeValidator(_file)]


def given(*parts: Options) -> dict[str, Any]:
    """Return the options that the client sent. An upload has them in its form or its address."""
    pairs = [(name, getattr(part, name)) for part in parts for name in part.model_fields_set]
    if len(options := dict(pairs)) < len(pairs):
        raise UsageError("an option is given twice: in the form and in the address. Drop one.")
    return options
