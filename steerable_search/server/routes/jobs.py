"""Start long work, and follow it."""

import asyncio
import shutil
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from anyio import to_thread
from fastapi import APIRouter, Depends, Request, Response
from msgspec.structs import asdict

from steerable_search.model.request import listed
from steerable_search.server.bodies import Evaluation, FeedOptions, Ingest, Training
from steerable_search.server.description import described
from steerable_search.server.feeds import ingest_arguments, permitted
from steerable_search.server.guard import require_admin
from steerable_search.server.jobs import Job, JobList, Kind, Run
from steerable_search.server.routes import service_of
from steerable_search.server.turns import taking_turns
from steerable_search.server.wire import MAX_FEED_BYTES, from_json, json_response, upload

router = APIRouter(tags=["jobs (admin key)"], dependencies=[Depends(require_admin)])


@router.post("/jobs/ingest", **described(Job, body=Ingest, status=202))
async def start_ingest(request: Request) -> Response:
    """Ingest a feed at a URL, or in a folder that the operator has named."""
    settings, body = service_of(request).settings, await from_json(request, Ingest)
    feeds = [permitted(feed, settings.feed_folders) for feed in listed(body.feed)]
    arguments = ingest_arguments(body, settings)
    arguments["vectors"] = permitted(body.vectors, settings.feed_folders) if body.vectors else None
    return start(request, "ingest", lambda run: _ingest(request, run, feeds, arguments))


@router.post("/jobs/ingest/upload", **described(Job, form=FeedOptions, file="feed", status=202))
async def start_ingest_of_upload(request: Request) -> Response:
    """Ingest an uploaded feed."""
    folder = TemporaryDirectory(prefix="steer-feed-")  # removed once nothing refers to it
    async with upload(request, "feed", FeedOptions, MAX_FEED_BYTES) as (file, options):
        arguments = ingest_arguments(options, service_of(request).settings)
        with (path := Path(folder.name, "upload")).open("wb") as copy:
            await to_thread.run_sync(lambda: shutil.copyfileobj(file.file, copy))

    def work(run: Run) -> object:
        with folder:
            return _ingest(request, run, [str(path)], arguments)

    return start(request, "ingest", work)


@router.post("/jobs/train", **described(Job, body=Training, status=202))
async def start_training(request: Request) -> Response:
    """Train a probe, and switch to a version that has it."""
    train, arguments = service_of(request).catalog.train, asdict(await from_json(request, Training))
    return start(
        request, "train", lambda run: train(**arguments, local_files=False, on_step=run.step)
    )


@router.post("/jobs/evaluate", **described(Job, body=Evaluation, status=202))
async def start_evaluation(request: Request) -> Response:
    """Compare steering with its alternatives on held-out products."""
    catalog, arguments = service_of(request).catalog, asdict(await from_json(request, Evaluation))
    return start(request, "evaluate", lambda run: catalog.evaluate(**arguments, on_step=run.step))


@router.get("/jobs", **described(JobList))
async def jobs(request: Request) -> Response:
    """This process's jobs, newest first."""
    return json_response(JobList(service_of(request).jobs.newest_first()))


@router.get("/jobs/{id}", **described(Job))
async def job(request: Request, id: str) -> Response:
    """A job's state, its progress, and in the end its result or its error."""
    return json_response(service_of(request).jobs.get(id).job)


@router.delete("/jobs/{id}", **described(Job))
async def stop_job(request: Request, id: str) -> Response:
    """Ask a job to stop. An ingest keeps what it has written; a training changes nothing."""
    run = service_of(request).jobs.get(id)
    run.stop.set()
    return json_response(run.job)


def start(request: Request, kind: Kind, work: Callable[[Run], object]) -> Response:
    loop = asyncio.get_running_loop()
    started = service_of(request).jobs.start(
        kind, lambda run: taking_turns(loop, lambda: work(run))
    )
    response = json_response(started, 202)
    response.headers["Location"] = f"/jobs/{started.id}"
    return response


def _ingest(request: Request, run: Run, feeds: list[str], arguments: dict[str, Any]) -> object:
    catalog = service_of(request).catalog
    return catalog.ingest(feeds, **arguments, on_progress=run.report, stop=run.stop)
