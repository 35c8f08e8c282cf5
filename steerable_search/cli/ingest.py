"""steer ingest"""

import os
import re
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import count
from typing import Any

import click

import steerable_search
from steerable_search.cli.errors import CommandError, WrongUsage, reported
from steerable_search.cli.options import (
    QUALITY,
    allow_host_option,
    catalog_option,
    json_option,
    store_option,
)
from steerable_search.cli.progress import Progress, conclude, log
from steerable_search.model.arguments import parse_mapping

SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def _shard(ctx: click.Context, param: click.Parameter, text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text)
    if not found or not 1 <= int(found[1]) <= int(found[2]):
        raise click.BadParameter("write it as 2/8, for the second of eight.")
    return int(found[1]), int(found[2])


def _interval(ctx: click.Context, param: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    found = re.fullmatch(r"(\d{1,5}(?:\.\d+)?) ?([smhd])", text.lower())
    if not found or not float(found[1]):
        raise click.BadParameter("write it as 30s, 15m, 1h or 1d.")
    return float(found[1]) * SECONDS[found[2]]


@click.command()
@click.argument(
    "feeds", metavar="FEED...", nargs=-1, required=True, type=click.Path(readable=False)
)
@click.option(
    "--map",
    "mapping",
    multiple=True,
    callback=lambda ctx, param, pairs: parse_mapping(pairs),
    metavar="FIELD=COLUMN",
    help="Read a field from this column, as in id=SKU. Repeatable.",
)
@click.option("--images", type=click.Path(), metavar="DIR|URL", help="Where the feed's images are.")
@click.option(
    "--vectors",
    type=click.Path(dir_okay=False),
    metavar="FILE.npy",
    help="Your own vectors, one for each row, in place of images.",
)
@click.option(
    "--collection",
    metavar="NAME",
    help="Read this collection of the Qdrant server at FEED. Its key is QDRANT_SOURCE_API_KEY.",
)
@click.option("--vector-name", metavar="NAME", help="Which of that collection's vectors.")
@click.option(
    "--encoder",
    metavar="MODEL,...",
    help="For a new catalog: dinov2 (the default), dinov2-base, clip, or a model's name or folder.",
)
@click.option(
    "--quality",
    type=QUALITY,
    help="For a new catalog: high sees more of each photo, and is slower.",
)
@click.option(
    "--index", multiple=True, metavar="FIELD", help="Index this field for --where. Repeatable."
)
@click.option("--source", default="", metavar="NAME", help="Name this feed, if you have several.")
@click.option(
    "--shard",
    default="1/1",
    callback=_shard,
    metavar="N/M",
    help="Do one part of the feed, as in 2/8, beside other workers.",
)
@click.option("--prune", is_flag=True, help="Remove this source's items that have left the feed.")
@click.option("--force", is_flag=True, help="Prune even when that looks like a mistake.")
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@click.option(
    "--rejects",
    type=click.Path(dir_okay=False, readable=False),
    help="Where to write rejected rows, if there are any. The default is steer-rejects.csv, with"
    " any catalog, source and shard added to the name.",
)
@allow_host_option
@click.option(
    "--every",
    callback=_interval,
    metavar="INTERVAL",
    help="Repeat until stopped, as in 1h. The store is free between runs.",
)
@json_option
@store_option
@catalog_option
def ingest(
    feeds: tuple[str, ...],
    collection: str | None,
    vector_name: str | None,
    every: float | None,
    as_json: bool,
    store: str,
    catalog_name: str,
    **options: Any,
) -> None:
    """Add and update items from a feed.

    FEED is a table with the columns id and image, a shop's export, a folder of photos, or the URL
    of a file. Several make one feed. Only new and changed photos are embedded.

    \b
      steer ingest products.csv
      steer ingest export.xlsx --map id=SKU --map image=Photo --images photos/
      steer ingest https://shop.example/feed.xml --prune --every 1h
    """
    if every and as_json:
        raise click.UsageError("--json prints the result of one run, and --every makes many.")
    feed = _feed(feeds, collection, vector_name)
    options["rejects"] = options["rejects"] or _default_rejects(catalog_name, options)

    def run() -> int:
        with steerable_search.Catalog.open(store, catalog_name) as catalog:
            with closing(Progress()) as progress:
                result = catalog.ingest(feed, on_progress=progress, stop=stop, **options)
            return conclude(result, as_json)

    with stop_signal() as stop:
        repeat(run, every, stop) if every else sys.exit(run())


def _feed(feeds: tuple[str, ...], collection: str | None, vector_name: str | None) -> Any:
    if collection is None:
        if vector_name is not None:
            raise click.UsageError("--vector-name needs --collection.")
        return feeds
    if len(feeds) > 1 or "://" not in feeds[0]:
        raise click.UsageError("with --collection, FEED is the URL of one Qdrant server.")
    return steerable_search.QdrantCollection(feeds[0], collection, vector_name)


def _default_rejects(catalog: str, options: dict[str, Any]) -> str | None:
    """Jobs that share a folder get a file each, and a read-only folder fails no job."""
    number, shards = options["shard"]
    parts = [
        catalog * (catalog != "default"),
        options["source"],
        f"{number}of{shards}" * (shards > 1),
    ]
    name = re.sub(r"\W+", "-", "-".join(["steer-rejects", *filter(None, parts)]))
    return f"{name}.csv" if os.access(".", os.W_OK) else None


@contextmanager
def stop_signal() -> Iterator[threading.Event]:
    """Yield an event that Ctrl-C or SIGTERM sets. A second one interrupts."""
    stop = threading.Event()

    def ask_to_stop(*_: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()
        os.write(2, b"\nStopping. Press Ctrl-C to hurry.\n")  # sys.stderr may be in mid-write

    earlier = {
        number: signal.signal(number, ask_to_stop) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield stop
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def repeat(job: Callable[[], object], seconds: float, stop: threading.Event) -> None:
    """Start the job at this interval until told to stop. Only wrong usage at first ends it."""
    for earlier_runs in count():
        due = time.monotonic() + seconds
        try:
            with reported():
                job()
        except CommandError as error:
            if isinstance(error, WrongUsage) and not earlier_runs:
                raise
            log(f"This run failed: {error.message}")
        except Exception as error:
            log(f"This run failed: {error!r}")
        pause = max(0, due - time.monotonic())
        if not stop.is_set():
            log(time.strftime("Next run at %Y-%m-%d %H:%M:%S", time.localtime(time.time() + pause)))
        if stop.wait(pause):
            return
