"""The one class that users need."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from inspect import signature
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self

from steerable_ingest.job import IngestOptions, IngestSummary
from steerable_probes.direction import Method
from steerable_search.errors import NotFoundError, translated
from steerable_search.jobs.probes import Probes
from steerable_search.model.arguments import checked
from steerable_search.model.evaluation import Evaluation
from steerable_search.model.report import ProbeReport
from steerable_search.model.request import Names, SearchRequest, listed
from steerable_search.model.results import Results, Sweep
from steerable_search.model.summaries import CatalogInfo, CopyResult, IngestResult, OnStep
from steerable_search.search import explain, search, sweep
from steerable_search.search.items import Items
from steerable_search.search.suggestions import unknown_item
from steerable_search.storage.connection import Connection
from steerable_search.storage.records import catalog_info

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from steerable_ingest.feeds.reader import Source
    from steerable_search.jobs.train.definition import Examples

P = ParamSpec("P")


def _search_method(request: Callable[P, SearchRequest]) -> Callable[Concatenate[Any, P], Results]:
    """Make a method with the request's own arguments, which editors and `help` then show."""

    def search(self: "Catalog", /, *args: P.args, **kwargs: P.kwargs) -> Results:
        """Find items like an item or group (by id), an image, a text or a supplied vector."""
        return self.run(request(*args, **kwargs))

    parameters = signature(search).parameters["self"], *signature(request).parameters.values()
    vars(search)["__signature__"] = signature(search).replace(parameters=parameters)
    return search


class Catalog:
    """A searchable catalog in Qdrant. It is safe to share between threads.

    Jobs import what they need when they run, so that a search starts fast.
    """

    def __init__(self, connection: Connection) -> None:
        self.connection = connection  # for this package's own use
        self.items = Items(connection.records)
        self.probes = Probes(connection.records)

    @classmethod
    @checked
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
        connection = Connection(store, name, api_key)
        with suppress(NotFoundError):
            connection.store()
        return cls(connection)

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    search = _search_method(SearchRequest)

    def run(self, request: SearchRequest) -> Results:
        """Answer a search that is given as a value."""
        return search(self.connection.records(), request, self.connection.encoder)

    @checked
    def sweep(
        self,
        request: SearchRequest,
        *,
        strengths: Sequence[float] | None = None,
        alphas: Sequence[float] | None = None,
    ) -> Sweep:
        """Run one search at several strengths, or at several alphas of the plain formula."""
        return sweep(self.connection.records(), request, strengths, alphas, self.connection.encoder)

    def explain(self, request: SearchRequest) -> dict[str, Any]:
        """Return the Qdrant request that ranks this search, for clients that send their own."""
        return explain(self.connection.records(), request, self.connection.encoder)

    @checked
    def ingest(
        self,
        feed: "Source | Iterable[Source] | Iterable[Mapping[str, Any]]",
        *,
        mapping: Mapping[str, str] | None = None,
        images: str | Path | None = None,
        vectors: "str | Path | NDArray[Any] | None" = None,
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
        local_files: bool | Sequence[str | Path] = True,
        on_progress: Callable[[IngestSummary], None] | None = None,
        stop: Event | None = None,
    ) -> IngestResult:
        """Add and update items from files, URLs, a folder of photos, or an iterable of dicts.

        Bad rows are reported in the result, and written to `rejects`; the rest go in. Setting
        `stop` ends the run cleanly. docs/ingest.md describes each option.
        """
        from steerable_search.jobs.ingest.job import run_ingest

        with translated():
            return run_ingest(
                self.connection,
                feed,
                IngestOptions(source, shard, prune, force, dry_run, local_files),
                mapping=mapping,
                images=images,
                vectors=vectors,
                encoder=encoder,
                quality=quality,
                index=listed(index or None),
                rejects=Path(os.path.expanduser(rejects)) if rejects else None,
                allow_hosts=listed(allow_hosts or None),
                on_progress=on_progress,
                stop=stop,
            )

    @checked
    def delete(self, ids: Names) -> int:
        """Remove items, and return how many. If one is unknown, none is removed."""
        from steerable_search.jobs.ingest.job import sweep_if_alone
        from steerable_search.storage import changes

        records, wanted = self.connection.records(), dict.fromkeys(listed(ids))
        changes.recover(records)
        if unknown := wanted.keys() - records.items.get(wanted).keys():
            raise unknown_item(records, min(unknown))
        changes.delete(records, wanted)
        sweep_if_alone(self.connection)
        return len(wanted)

    def optimize(self) -> None:
        """Rebuild the search index if many small writes, which never do so, have left it behind.

        Searches and writes go on meanwhile. It returns at once if there is little to index.
        """
        from steerable_search.storage.indexing import index_live

        index_live(self.connection.records())

    @checked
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
        from steerable_search.jobs.copy.job import run_copy

        hosts = listed(allow_hosts or None)
        with translated():
            return run_copy(
                self.connection, destination, name, encoder, quality, api_key, hosts, on_step
            )

    @checked
    def train(
        self,
        name: str,
        *,
        field: str | None = None,
        values: Names | None = None,
        words: Names | None = None,
        positive: "Examples | None" = None,
        negative: "Examples | None" = None,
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
        from steerable_search.jobs.train.job import run_training

        definition = Definition(field, values, words, positive, negative, method, local_files)
        with translated():
            return run_training(self.connection, name, definition, refit, force, on_step)

    def guessed_groups(self) -> dict[str, list[str]]:
        """Return the variants that training takes for one product, in a catalog without groups."""
        from steerable_search.jobs.train.titles import guessed_groups

        return guessed_groups(self.connection.records())

    @checked
    def train_all(
        self, *, refit: bool = False, on_step: OnStep = lambda _: None
    ) -> dict[str, ProbeReport]:
        """Train a probe for each field that the photos show, and switch to a version with them.

        Existing probes are trained again. `on_step` is told which fields are skipped, and why.
        """
        from steerable_search.jobs.train.discovery import run_train_all

        with translated():
            return run_train_all(self.connection, refit, on_step)

    def rollback(self) -> int:
        """Swap the live version with the previous one, and return the number now live."""
        from steerable_search.storage.switch import roll_back

        return roll_back(self.connection.records()).number

    @checked
    def evaluate(
        self,
        attribute: str | None = None,
        *,
        photos: str | os.PathLike[str] | None = None,
        local_files: bool | Sequence[str | Path] = True,
        splits: int = 1,
        through_store: bool = False,
        on_step: OnStep = lambda _: None,
    ) -> Evaluation:
        """Compare steering with its alternatives on held-out products. Nothing is changed.

        `through_store` ranks this product's row with `search` on scratch catalogs, not in memory.
        `photos` is a table of your own photos to search by, with the right `id` or `category`;
        `local_files` may name the only folders that its images are read from.
        """
        from steerable_search.jobs.evaluate.job import run_evaluation

        with translated():
            return run_evaluation(
                self.connection, attribute, photos, local_files, splits, through_store, on_step
            )

    def info(self) -> CatalogInfo:
        return catalog_info(self.connection.records())
