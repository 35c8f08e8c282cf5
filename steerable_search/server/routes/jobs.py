"""Start long work, and follow it. Options are those of the `Catalog` method behind each route."""

import asyncio
import os
import shutil
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from anyio import to_thread
from fastapi import APIRouter, Depends, HTTPException, Query, Response
from pydantic import BaseModel, Field
from pydantic_core import to_json

from steerable_ingest.download import is_url
from steerable_ingest.job import is_within
from steerable_probes.direction import Method
from steerable_search.errors import UsageError
from steerable_search.model.arguments import parse_mapping
from steerable_search.model.evaluation import MAX_SPLITS
from steerable_search.model.request import listed
from steerable_search.server.jobs import Job, Kind, Run
from steerable_search.server.routes.common import (
    MAX_FEED_BYTES,
    MAX_UPLOAD_BYTES,
    MULTIPART,
    AdminRoute,
    Ids,
    JsonBody,
    Options,
    TheService,
    Upload,
    given,
)
from steerable_search.server.service import Service
from steerable_search.server.turns import taking_turns

router = APIRouter(tags=["jobs (admin key)"], route_class=AdminRoute)

Names = str | Ids
Work = Callable[[Run], object]


class FeedOptions(Options):
    images: str | None = None
    map: list[str] = Field([], description="As in id=SKU.")
    index: Names | None = None
    source: str = ""
    prune: bool = False
    force: bool = False
    dry_run: bool = False


class Ingest(FeedOptions, JsonBody):
    """`feed`, `images` and `vectors` are URLs, or paths in a folder that the operator named."""

    feed: Names
    vectors: str | None = None


class UploadedFeed(FeedOptions):
    feed: Upload


class Training(JsonBody):
    """Examples are ids of items. With no name, every field that the photos show is trained."""

    name: str | None = None
    field: str | None = None
    values: Names | None = None
    words: Names | None = None
    positive: Names | None = None
    negative: Names | None = None
    method: Method | None = None
    refit: bool = False
    force: bool = False


class Evaluation(JsonBody):
    """`photos` is a table of photos, which lies with them in a folder that the operator named."""

    attribute: str | None = None
    photos: str | None = None
    splits: int = Field(1, ge=1, le=MAX_SPLITS)


class JobList(BaseModel):
    jobs: list[Job]


async def _starter(service: TheService, response: Response) -> Callable[[Kind, Work], Job]:
    loop = asyncio.get_running_loop()

    def start(kind: Kind, work: Work) -> Job:
        job = service.jobs.start(kind, lambda run: taking_turns(loop, lambda: work(run)))
        response.headers["Location"] = f"/jobs/{job.id}"
        return job

    return start


Start = Annotated[Callable[[Kind, Work], Job], Depends(_starter)]


@router.post("/jobs/ingest", status_code=202)
def start_ingest(body: Ingest, service: TheService, start: Start) -> Job:
    """Ingest a feed at a URL, or in a folder that the operator has named."""
    feeds = [_permitted(feed, service.settings.feed_folders) for feed in listed(body.feed)]
    return start("ingest", _ingesting(service, given(body) | {"feed": feeds}))


@router.post("/jobs/ingest/upload", status_code=202, max_body_size=MAX_FEED_BYTES)
async def start_ingest_of_upload(
    form: Annotated[UploadedFeed, MULTIPART],
    query: Annotated[FeedOptions, Query()],
    service: TheService,
    start: Start,
) -> Job:
    """Ingest an uploaded feed."""
    folder = TemporaryDirectory(prefix="steer-feed-")  # removed once nothing refers to it
    path = Path(folder.name, "upload")
    ingest = _ingesting(service, given(form, query) | {"feed": [str(path)]})
    with path.open("wb") as copy:
        await to_thread.run_sync(lambda: shutil.copyfileobj(form.feed.file, copy))

    def work(run: Run) -> object:
        with folder:
            return ingest(run)

    return start("ingest", work)


@router.post("/jobs/train", status_code=202)
def start_training(body: Training, service: TheService, start: Start) -> Job:
    """Train a probe, or all that the photos allow, and switch to a version that has them."""
    catalog, options = service.catalog, given(body)
    train: Callable[..., object]
    if body.name is not None:
        train = partial(catalog.train, **options, local_files=False)
    elif named := [key for key, value in options.items() if value and key != "refit"]:
        raise UsageError(f'"{named[0]}" is for one probe. Give its "name".')
    else:
        train = partial(catalog.train_all, refit=body.refit)
    return start("train", lambda run: train(on_step=run.step))


@router.post("/jobs/evaluate", status_code=202)
def start_evaluation(body: Evaluation, service: TheService, start: Start) -> Job:
    """Compare steering with its alternatives on held-out products."""
    options, folders = given(body), service.settings.feed_folders
    if body.photos is not None:
        options["photos"] = _permitted(body.photos, folders)
    evaluate = service.catalog.evaluate
    return start("evaluate", lambda run: evaluate(**options, local_files=folders, on_step=run.step))


@router.put("/probes/{name:path}", status_code=202, max_body_size=MAX_UPLOAD_BYTES)
def import_probe(name: str, body: dict[str, Any], service: TheService, start: Start) -> Job:
    """Add an exported probe under this name. It is a job, since it builds a version."""
    return start("import-probe", lambda _: service.catalog.probes.add(to_json(body), name))


@router.delete("/probes/{name:path}", status_code=202)
def delete_probe(name: str, service: TheService, start: Start) -> Job:
    """Switch to a version without the probe. It is a job, since it builds that version."""
    known = service.catalog.probes[name].name
    return start("delete-probe", lambda _: service.catalog.probes.delete(known))


@router.get("/jobs")
async def jobs(service: TheService) -> JobList:
    """This process's jobs, newest first."""
    return JobList(jobs=service.jobs.newest_first())


@router.get("/jobs/{id}")
async def job(id: str, service: TheService) -> Job:
    """A job's state, its progress, and in the end its result or its error."""
    return service.jobs.get(id).job


@router.delete("/jobs/{id}")
async def stop_job(id: str, service: TheService) -> Job:
    """Ask a job to stop. An ingest keeps what it has written; a training changes nothing."""
    run = service.jobs.get(id)
    run.stop.set()
    return run.job


def _ingesting(service: Service, options: dict[str, Any]) -> Work:
    """Only the operator widens what an ingest may read."""
    folders, hosts = service.settings.feed_folders, service.settings.allow_hosts
    options["mapping"] = parse_mapping(options.pop("map", []))
    for name in ("images", "vectors"):
        options[name] = _permitted(options[name], folders) if options.get(name) else None
    return lambda run: service.catalog.ingest(
        **options, allow_hosts=hosts, local_files=folders, on_progress=run.report, stop=run.stop
    )


def _permitted(source: str, folders: Sequence[Path]) -> str:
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
