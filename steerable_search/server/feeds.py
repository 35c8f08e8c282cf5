"""What an ingest that is started over HTTP may read."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException

from steerable_ingest.download import is_url
from steerable_ingest.job import is_within
from steerable_search.model.arguments import parse_mapping
from steerable_search.server.bodies import FeedOptions
from steerable_search.server.settings import Settings


def permitted(source: str, folders: Sequence[Path]) -> str:
    """Return a URL as it is, or a path in one of the folders. A relative one is in the first."""
    if is_url(source):
        return source
    if folders and is_within(path := os.path.abspath(os.path.join(folders[0], source)), folders):
        return path
    raise HTTPException(
        403,
        "the service reads local files only in the folders given to steer serve with"
        " --feed-folder. Give a URL, or upload the feed.",
    )


def ingest_arguments(options: FeedOptions, settings: Settings) -> dict[str, Any]:
    """Return the arguments of `Catalog.ingest`. Only the operator widens what it may read."""
    return {
        "mapping": parse_mapping(options.map),
        "images": permitted(options.images, settings.feed_folders) if options.images else None,
        "index": options.index,
        "source": options.source,
        "prune": options.prune,
        "force": options.force,
        "dry_run": options.dry_run,
        "allow_hosts": settings.allow_hosts,
        "local_files": settings.feed_folders,
    }
