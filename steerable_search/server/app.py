"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from steerable_search.catalog import Catalog
from steerable_search.server import refusals
from steerable_search.server.description import describe
from steerable_search.server.guard import Guard
from steerable_search.server.routes import health, jobs, probes, reads, search, writes
from steerable_search.server.service import Service
from steerable_search.server.settings import Settings

STATIC = Path(__file__).with_name("static")


def create_app(catalog: Catalog, settings: Settings | None = None) -> FastAPI:
    """Serve a catalog, which the caller keeps open. On an embedded store it must exist."""
    service = Service(catalog, settings or Settings())
    app = FastAPI(
        title="Steerable search",
        version=version("steerable-search"),
        docs_url=None,  # these two pages load scripts from other hosts
        redoc_url=None,
        lifespan=_lifespan,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=refusals.HANDLERS,
    )
    app.state.service = service
    app.add_middleware(Guard, service=service)
    for routes in (search, health, probes, reads, writes, jobs):
        app.include_router(routes.router)
    app.add_route("/", lambda request: FileResponse(STATIC / "index.html"), name="page")
    app.mount("/static", StaticFiles(directory=STATIC, check_dir=False))
    app.openapi = partial(describe, app)  # type: ignore[method-assign]
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    app.state.service.jobs.close()
