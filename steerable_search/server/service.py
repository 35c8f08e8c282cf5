"""What the routes of one application share."""

from collections.abc import Callable
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from starlette.exceptions import HTTPException

from steerable_ingest.values import field_name
from steerable_search.catalog import Catalog
from steerable_search.errors import NotFoundError, StoreUnavailableError
from steerable_search.records.records import Records
from steerable_search.server.metrics import Metrics
from steerable_search.server.settings import Settings
from steerable_search.server.view import View

T = TypeVar("T")
PHOTOS_AT_ONCE = 2
MAX_WAITING_PHOTOS = 64
_EVERYTHING = View(None)


class Service:
    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self.catalog, self.settings, self.metrics = catalog, settings, Metrics()
        self.embedded = not catalog.connection.store().shared
        self._records = catalog.connection.records() if self.embedded else None
        self._encoding = CapacityLimiter(PHOTOS_AT_ONCE)
        self._configured = frozenset(["id", *map(field_name, settings.public_fields)])
        self._public = ("", View(self._configured))  # and the search collection that it is for

    @property
    def version(self) -> int | None:
        """The live version as last seen, at no cost."""
        return self._records.manifest.live.number if self._records else None

    def records(self) -> Records:
        """On a server, the catalog may be made after the service has started."""
        if self._records is None:
            try:
                self._records = self.catalog.connection.records()
            except NotFoundError:
                raise StoreUnavailableError(
                    f'there is no catalog "{self.catalog.connection.name}" yet. Ingest a feed.'
                ) from None
        return self._records

    def view(self, admin: bool) -> View:
        records = self.records()
        if admin:
            return _EVERYTHING
        live, (collection, view) = records.manifest.live, self._public
        if collection != live.collection:
            probes = records.version(live).probes
            # A probe that learned from another field shows its own values, not that field.
            attributes = {name for name, probe in probes.items() if probe.recipe.column == name}
            self._public = live.collection, (view := View(self._configured | attributes))
        return view

    async def read(self, work: Callable[[], T], brief: bool = True) -> T:
        """The embedded store holds the GIL, so for brief work a thread would only add its cost."""
        return work() if brief and self.embedded else await to_thread.run_sync(work)

    async def encode(self, work: Callable[[], T]) -> T:
        """Few photos are decoded and embedded at once, and few wait, since each takes memory."""
        if self._encoding.statistics().tasks_waiting >= MAX_WAITING_PHOTOS:
            raise HTTPException(429, "too many searches by photo or text are waiting. Try again.")
        return await to_thread.run_sync(work, limiter=self._encoding)
