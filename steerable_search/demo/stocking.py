"""Put the drawn shop into a catalog, without touching anything that is not the demo's own."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from steerable_ingest.job import IngestSummary
from steerable_search.catalog import Catalog
from steerable_search.demo.shop import FEED, draw_catalog
from steerable_search.errors import IngestError, NotFoundError
from steerable_search.model.summaries import OnStep

MARK = "steer-demo"  # the source of the demo's items, and a hidden file in its folder


def stock(
    catalog: Catalog, folder: Path, on_step: OnStep, on_progress: Callable[[IngestSummary], None]
) -> None:
    """Draw, ingest and train, leaving out what an earlier run has done."""
    with suppress(NotFoundError):  # there is no catalog yet
        if any(item.source != MARK for item in catalog.items.scan()):
            info = catalog.info()
            raise IngestError(
                f'the catalog "{info.catalog}" in {info.store} has items of its own, and the demo'
                " would mix with them. Name a new one with --catalog, or a new --store."
            )
    mark = folder / f".{MARK}"
    folder.mkdir(parents=True, exist_ok=True)
    if not mark.exists() and any(folder.iterdir()):
        raise IngestError(
            f"{folder} has files that are not the demo's. Name a new folder with --folder."
        )
    mark.touch()
    feed = folder / FEED
    if not feed.exists():
        on_step(f"Drawing a catalog in {folder}")
        draw_catalog(folder)
    on_step("Embedding its photos. The very first run also downloads and prepares the encoder.")
    result = catalog.ingest(feed, source=MARK, on_progress=on_progress)
    if result.rejected:
        raise IngestError(f"{folder} is damaged. Delete it, and run steer demo again.")
    for name in ("color", "pattern"):
        if name not in catalog.probes:
            on_step(f"Training a probe for {name}")
            catalog.train(name)
