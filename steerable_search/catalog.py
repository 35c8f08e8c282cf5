"""The one class that users need."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from steerable_search.errors import NotFoundError, UsageError, translated
from steerable_search.jobs.probes import Probes
from steerable_search.model.arguments import (
    FLAG,
    PATH,
    TEXT,
    WHOLE_NUMBER,
    Kind,
    checked_text,
    checked_texts,
)
from steerable_search.model.request import Names, SearchRequest, Terms, VersionName, Where
from steerable_search.model.results import Results
from steerable_search.search.items import Items
from steerable_search.search.search import explain, search
from steerable_search.search.suggestions import unknown_item
from steerable_search.storage.connection import Connection
from steerable_search.storage.info import CatalogInfo, catalog_info

if TYPE_CHECKING:
    import threading

    from numpy.typing import ArrayLike, NDArray
    from PIL.Image import Image

    from steerable_ingest.feeds.reader import Source
    from steerable_ingest.job import IngestSummary
    from steerable_probes.direction import Method
    from steerable_search.jobs.copy.result import CopyResult
    from steerable_search.jobs.ingest.summary import IngestResult
    from steerable_search.jobs.train.definition import Examples
    from steerable_search.model.evaluation import Evaluation
    from steerable_search.model.report import ProbeReport
    from steerable_search.search.sweep import Sweep
    from steerable_search.storage.switch import OnStep

_REQUEST = Kind(SearchRequest, "a SearchRequest")
_STEPS = Kind(Collection, "a list of numbers")
_FEED = Kind(os.PathLike | Iterable, "a path, a URL or a list of dicts")
_MAPPING = Kind(Mapping, 'a dict such as {"id": "SKU"}')
_SHARD = Kind(tuple | list, "a pair such as (2, 8)")
_FOLDERS = Kind(FLAG.types | list | tuple | Set, "True, False or a list of folders")


class Catalog:
    """A searchable catalog in Qdrant. It is safe to share between threads.

    Jobs import what they need when they run, so that a search starts fast.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.items = Items(connection.records)
        self.probes = Probes(connection.records)

    @classmethod
    def open(
        cls,
        store: str | os.PathLike[str] = "steer-data",
        name: str = "default",
        *,
        api_key: str | None = None,
    ) -> Self:
        """Open a catalog in a folder, or on the Qdrant server at a URL.

        Only `ingest` makes one that is missing. `api_key` defaults to QDRANT_API_KEY.
        """
        PATH.require(store=store)
        TEXT.require(name=name)
        connection = Connection(store, name, api_key)
        with suppress(NotFoundError):
            connection.store()
        return cls(connection)

    @property
    def connection(self) -> Connection:
        """The store, records and encoder behind the catalog, for this package's own use."""
        return self._connection

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def search(
        self,
        item: str | None = None,
        *,
        image: str | os.PathLike[str] | bytes | Image | None = None,
        text: str | None = None,
        vector: ArrayLike | None = None,
        toward: Terms | None = None,
        away: Terms | None = None,
        keep: Names | None = None,
        ignore: Names | None = None,
        strength: float = 1.0,
        alpha: float | None = None,
        where: Where | None = None,
        limit: int = 10,
        offset: int = 0,
        one_per: str | None = None,
        other_products: bool = False,
        exclude: Names | None = None,
        min_match: float | None = None,
        include_unavailable: bool = False,
        describe: Names | None = None,
        version: VersionName = "live",
    ) -> Results:
        """Find items like an item or group (by id), an image, a text or a supplied vector.

        toward, away: terms such as "color=blue", a list of them, or a dict of their strengths.
        keep, ignore: attributes to hold at the query's own value, or to leave out of the likeness.
        strength: scales all terms. 1 is calibrated, and 0 is the same as no term.
        alpha: steer by normalize(z ± alpha·u) on the raw embedding instead.
        where: conditions such as "price<200", or a filter in Qdrant's JSON form.
        one_per: an attribute or field, of each of whose values only the best hit is kept.
        other_products, exclude: leave out the query's group, or items by id.
        min_match: the least likelihood, from 0 to 1, that a hit is the query's product.
        describe: further attributes to report for each hit.
        version: "previous", or "plain" for nearest neighbors in the raw embedding.
        """
        arguments = dict(locals())  # a copy: a debugger refills the original
        del arguments["self"]
        return self.run(SearchRequest(**arguments))

    def run(self, request: SearchRequest) -> Results:
        """Answer a search that is given as a value."""
        _REQUEST.require(request=request)
        with translated():
            return search(self._connection.records(), request, self._connection.encoder)

    def sweep(
        self,
        request: SearchRequest,
        *,
        strengths: Sequence[float] | None = None,
        alphas: Sequence[float] | None = None,
    ) -> Sweep:
        """Run one search at several strengths, or at several alphas of the plain formula."""
        from steerable_search.search.sweep import sweep

        _REQUEST.require(request=request)
        _STEPS.allow(strengths=strengths, alphas=alphas)
        with translated():
            records, encoder = self._connection.records(), self._connection.encoder
            return sweep(records, request, strengths, alphas, encoder)

    def explain(self, request: SearchRequest) -> dict[str, Any]:
        """Return the Qdrant request that ranks this search, for clients that send their own."""
        _REQUEST.require(request=request)
        with translated():
            return explain(self._connection.records(), request, self._connection.encoder)

    def ingest(
        self,
        feed: Source | Iterable[Source] | Iterable[Mapping[str, Any]],
        *,
        mapping: Mapping[str, str] | None = None,
        images: str | Path | None = None,
        vectors: str | Path | NDArray[Any] | None = None,
        encoder: str | None = None,
        quality: str | None = None,
        index: Names | None = None,
        source: str = "",
        shard: tuple[int, int] = (1, 1),
        prune: bool = False,
        force: bool = False,
        dry_run: bool = False,
        rejects: str | Path | None = None,
        allow_hosts: Names | None = None,
        local_files: bool | Sequence[Path] = True,
        on_progress: Callable[[IngestSummary], None] | None = None,
        stop: threading.Event | None = None,
    ) -> IngestResult:
        """Add and update items from files, URLs, a folder of photos, or an iterable of dicts.

        Bad rows are reported in the result, and written to `rejects`; the rest go in. Setting
        `stop` ends the run cleanly. docs/ingest.md describes each option.
        """
        from steerable_ingest.downloads import Downloader
        from steerable_ingest.feeds import read_feed
        from steerable_ingest.job import IngestOptions
        from steerable_search.jobs.ingest.job import run_ingest

        _FEED.require(feed=feed)
        if hasattr(feed, "columns"):  # going through it would give its columns, not its rows
            raise UsageError(
                'pass a table as a list of dicts: frame.to_dict("records") in pandas,'
                " frame.to_dicts() in Polars, or table.to_pylist() in Arrow."
            )
        _MAPPING.allow(mapping=mapping)
        _SHARD.require(shard=shard)
        _FOLDERS.allow(local_files=local_files)
        PATH.allow(images=images, rejects=rejects)
        TEXT.allow(encoder=encoder, quality=quality)
        FLAG.allow(prune=prune, force=force, dry_run=dry_run)
        with translated(), Downloader(checked_texts("hosts", allow_hosts or ())) as downloader:
            fetch, source = downloader.to_file, checked_text("sources", source)
            return run_ingest(
                self._connection,
                read_feed(feed, mapping=mapping, images=images, vectors=vectors, fetch=fetch),
                downloader,
                IngestOptions(source, shard, prune, force, dry_run, local_files),
                encoder=encoder,
                quality=quality,
                index=checked_texts("fields", index or ()),
                rejects=Path(os.path.expanduser(rejects)) if rejects else None,
                on_progress=on_progress,
                stop=stop,
            )

    def delete(self, ids: Names) -> int:
        """Remove items, and return how many. If one is unknown, none is removed."""
        from steerable_search.jobs.ingest.job import sweep_if_alone
        from steerable_search.storage import changes

        records, wanted = self._connection.records(), dict.fromkeys(checked_texts("ids", ids))
        changes.recover(records)
        if unknown := wanted.keys() - records.items.get(wanted).keys():
            raise unknown_item(records, min(unknown))
        changes.delete(records, wanted)
        sweep_if_alone(self._connection)
        return len(wanted)

    def optimize(self) -> None:
        """Rebuild the search index if many small writes, which never do so, have left it behind.

        Searches and writes go on meanwhile. It returns at once if there is little to index.
        """
        from steerable_search.storage.indexing import index_live

        index_live(self._connection.records())

    def copy(
        self,
        destination: str | os.PathLike[str],
        *,
        name: str | None = None,
        encoder: str | None = None,
        quality: str | None = None,
        api_key: str | None = None,
        allow_hosts: Names | None = None,
        on_step: OnStep = lambda _: None,
    ) -> CopyResult:
        """Copy this catalog and its probes to a folder or a server, under its own name or `name`.

        With `encoder` or `quality`, photos are embedded anew and probes are trained again. No
        catalog is overwritten. A copy that was cut off cannot be opened, and can be run again.
        `api_key` is the destination's. Another server's defaults to QDRANT_DESTINATION_API_KEY.
        """
        from steerable_ingest.downloads import Downloader
        from steerable_search.jobs.copy.destination import opened
        from steerable_search.jobs.copy.job import new_encoder, run_copy

        PATH.require(destination=destination)
        TEXT.allow(name=name, encoder=encoder, quality=quality)
        source = self._connection.records()
        with translated(), Downloader(checked_texts("hosts", allow_hosts or ())) as downloader:
            model = new_encoder(source, encoder, quality)
            with opened(destination, self._connection, api_key) as store:
                name = (name or source.catalog).lower()
                return run_copy(source, store, name, model, downloader, on_step)

    def train(
        self,
        name: str,
        *,
        field: str | None = None,
        values: str | Sequence[str] | None = None,
        words: str | Sequence[str] | None = None,
        positive: Examples | None = None,
        negative: Examples | None = None,
        method: Method | None = None,
        refit: bool = False,
        force: bool = False,
        local_files: bool = True,
        on_step: OnStep = lambda _: None,
    ) -> ProbeReport:
        """Train a probe, and switch to a version that has it.

        It learns from the field of its name, or from `field`; `values` folds that field's names
        into families. Without labels, give `words`, or `positive` and `negative` examples (ids,
        files or folders). `refit` fits the identity space anew, and `force` overrides the gate.
        """
        from steerable_search.jobs.train.definition import Definition
        from steerable_search.jobs.train.trainer import Trainer

        TEXT.allow(field=field)
        FLAG.allow(refit=refit, force=force, local_files=local_files)
        definition = Definition(field, values, words, positive, negative, method, local_files)
        with translated():
            trainer = Trainer(self._connection.records(), self._connection.encoder, on_step)
            return trainer.train(name, definition, refit, force)

    def rollback(self) -> int:
        """Swap the live version with the previous one, and return the number now live."""
        from steerable_search.storage.switch import roll_back

        return roll_back(self._connection.records()).number

    def evaluate(
        self,
        attribute: str,
        *,
        splits: int = 1,
        through_store: bool = False,
        on_step: OnStep = lambda _: None,
    ) -> Evaluation:
        """Compare steering with its alternatives on held-out products. Nothing is changed.

        `through_store` ranks this product's row with `search` on scratch catalogs, not in memory.
        """
        from steerable_search.jobs.evaluate.protocol import evaluate

        WHOLE_NUMBER.require(splits=splits)
        with translated():
            return evaluate(self._connection.records(), attribute, splits, through_store, on_step)

    def info(self) -> CatalogInfo:
        return catalog_info(self._connection.records())
