"""The ASGI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Security
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from steerable_search.catalog import Catalog
from steerable_search.server.errors import HANDLERS, Failure
from steerable_search.server.guard import BEARER, Guard
from steerable_search.server.routes import admin, health, jobs, reads, search
from steerable_search.server.routes.common import MAX_JSON_BYTES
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
        exception_handlers=HANDLERS,
        responses={"default": {"model": Failure, "description": "An error"}},
        strict_content_type=False,  # the guard refuses other sites' pages
        form_limits={"max_files": 1, "max_fields": 2000},
    )
    app.state.service = service
    app.add_middleware(Guard, service=service)
    keys = [Security(BEARER)]  # for the description: the guard has checked the key by then
    # The admin's /probes/{name}/export comes before /probes/{name}, which would match it too.
    for router in (search.router, search.admin_router, admin.router, reads.router, jobs.router):
        app.include_router(router, dependencies=keys, max_body_size=MAX_JSON_BYTES)
    app.include_router(health.router)
    app.add_route("/", lambda request: FileResponse(STATIC / "index.html"), name="page")
    app.mount("/static", StaticFiles(directory=STATIC, check_dir=False))
    return app


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    yield
    app.state.service.jobs.close()
