"""What the routes of one application share."""

import asyncio
import logging
from collections.abc import Callable
from threading import Thread
from typing import TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import HTTPException

from steerable_ingest.values import field_name
from steerable_search.catalog import Catalog
from steerable_search.errors import NotFoundError, SteerError, StoreUnavailableError
from steerable_search.model.version import Version
from steerable_search.server.jobs import Jobs
from steerable_search.server.metrics import Metrics
from steerable_search.server.settings import Settings
from steerable_search.server.turns import taking_turns
from steerable_search.server.view import View
from steerable_search.storage.records import Records

T = TypeVar("T")
PHOTOS_AT_ONCE, WRITES_AT_ONCE = 2, 4
MAX_WAITING = 64
WRITES_PER_OPTIMIZE = 100


class Service:
    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self.catalog, self.settings, self.metrics = catalog, settings, Metrics()
        self.embedded = not catalog.connection.store().shared
        self._records = catalog.connection.records() if self.embedded else None
        self.jobs = Jobs(self.metrics)
        self._writing = CapacityLimiter(WRITES_AT_ONCE)
        self._writes, self._optimizing = 0, Thread()
        self._encoding = CapacityLimiter(PHOTOS_AT_ONCE)
        self._configured = frozenset(["id", *map(field_name, settings.public_fields)])
        self._everything = View(None, catalog)
        self._public = ("", View(self._configured, catalog))  # for that search collection

    @property
    def version(self) -> int | None:
        """The live version as last seen, at no cost."""
        return self._records.manifest.live.number if self._records else None

    def live(self) -> Version:
        """Ask the store for the live version."""
        records = self._opened()
        return records.version(records.refresh().live)

    def _opened(self) -> Records:
        """On a server, the catalog may be made after the service has started."""
        if self._records is None:
            try:
                self._records = self.catalog.connection.records()
            except NotFoundError:
                raise StoreUnavailableError(
                    f'there is no catalog "{self.catalog.connection.name}" yet. Ingest a feed.'
                ) from None
        return self._records

    def viewing(self, admin: bool, work: Callable[[View], T]) -> T:
        """Do the work again if it came upon a new version, which may have other attributes."""
        while True:
            view = self._view(admin)
            try:
                result = work(view)
            except NotFoundError:
                if self._view(admin) == view:
                    raise
            else:
                if self._view(admin) == view:
                    return result

    def _view(self, admin: bool) -> View:
        records = self._opened()
        if admin:
            return self._everything
        collection, view = self._public
        if collection != records.manifest.live.collection:
            live = records.refresh().live  # the one last seen may have been dropped since
            probes = records.version(live).probes
            # A probe that learned from another field shows its own values, not that field.
            attributes = {name for name, probe in probes.items() if probe.recipe.column == name}
            view = View(self._configured | attributes, self.catalog)
            self._public = live.collection, view
        return view

    async def read(self, work: Callable[[], T]) -> T:
        """The embedded store holds the GIL, so for brief work a thread would only add its cost."""
        return work() if self.embedded else await to_thread.run_sync(work)

    async def encode(self, work: Callable[[], T]) -> T:
        return await _queued(work, self._encoding, "searches by photo or text")

    async def write(self, work: Callable[[], T]) -> T:
        loop = asyncio.get_running_loop()
        result = await _queued(lambda: taking_turns(loop, work), self._writing, "writes")
        self._writes += 1
        if (
            self.embedded
            and self._writes >= WRITES_PER_OPTIMIZE
            and not self._optimizing.is_alive()
        ):
            self._writes = 0
            self._optimizing = Thread(target=taking_turns, args=(loop, self._optimize), daemon=True)
            self._optimizing.start()
        return result

    def _optimize(self) -> None:
        """Small writes never rebuild the index. A Qdrant server does so by itself."""
        try:
            self.catalog.optimize()
        except SteerError as error:
            logging.getLogger(__name__).warning("The index was not rebuilt: %s", error)


async def _queued(work: Callable[[], T], threads: CapacityLimiter, what: str) -> T:
    """Slow work has threads of its own, so that it never takes those of searches."""
    if threads.statistics().tasks_waiting >= MAX_WAITING:
        raise HTTPException(429, f"{MAX_WAITING} {what} are waiting. Try again shortly.")
    return await to_thread.run_sync(work, limiter=threads)
