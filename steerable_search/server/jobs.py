"""Work that outlasts a request. It runs in this process, which may be the store's only holder."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from fastapi import HTTPException

from steerable_search.errors import NotFoundError, SteerError
from steerable_search.server.errors import Cause, cause_of
from steerable_search.server.metrics import Metrics

MAX_UNFINISHED = 10
REMEMBERED = 100
SHUTDOWN_SECONDS = 5

Kind = Literal["ingest", "train", "evaluate", "import-probe", "delete-probe"]


@dataclass
class Job:
    id: str
    kind: Kind
    created: float  # Unix time
    state: Literal["waiting", "running", "done", "failed", "stopped"] = "waiting"
    progress: Any = None  # an ingest's counts so far, or else the name of the step
    result: Any = None  # what the library returned
    error: Cause | None = None
    ended: float | None = None


class _Stopped(Exception):
    pass


class Run:
    """A job's side of things: how it reports, and learns that it should stop."""

    def __init__(self, job: Job) -> None:
        self.job, self.stop, self.ended = job, threading.Event(), threading.Event()

    def report(self, progress: object) -> None:
        self.job.progress = progress

    def step(self, name: str) -> None:
        if self.stop.is_set():
            raise _Stopped
        self.report(name)


class Jobs:
    """Ingests run in the order in which they came, and so, beside them, does everything else."""

    def __init__(self, metrics: Metrics) -> None:
        self._metrics, self._lock = metrics, threading.Lock()
        self._runs: dict[str, Run] = {}

    def start(self, kind: Kind, work: Callable[[Run], object]) -> Job:
        run = Run(Job(secrets.token_hex(8), kind, time.time()))
        with self._lock:
            unfinished = [each for each in self._runs.values() if not each.ended.is_set()]
            if len(unfinished) >= MAX_UNFINISHED:
                raise HTTPException(429, f"{MAX_UNFINISHED} jobs have not ended. Wait for one.")
            ended = [id for id, each in self._runs.items() if each.ended.is_set()]
            for id in ended[:-REMEMBERED]:
                del self._runs[id]
            self._runs[run.job.id] = run
        ahead = [each for each in unfinished if (each.job.kind == "ingest") == (kind == "ingest")]
        threading.Thread(target=self._run, args=(run, work, ahead), daemon=True).start()
        return run.job

    def get(self, id: str) -> Run:
        if run := self._runs.get(id):
            return run
        raise NotFoundError(
            f'there is no job "{id}". Only the process that runs a job knows it. See /jobs.'
        )

    def newest_first(self) -> list[Job]:
        return [run.job for run in self._all()[::-1]]

    def close(self) -> None:
        """An ingest writes what it has. A training that outlasts the wait changes nothing."""
        deadline = time.monotonic() + SHUTDOWN_SECONDS
        for run in self._all():
            run.stop.set()
        for run in self._all():
            run.ended.wait(deadline - time.monotonic())

    def _all(self) -> list[Run]:
        with self._lock:
            return list(self._runs.values())

    def _run(self, run: Run, work: Callable[[Run], object], ahead: list[Run]) -> None:
        job = run.job
        for earlier in ahead:
            earlier.ended.wait()
        try:
            run.step("Starting")
            job.state = "running"
            job.result = work(run)
            job.state = "stopped" if getattr(job.result, "stopped", False) else "done"
        except _Stopped:
            job.state = "stopped"
        except Exception as error:
            if not isinstance(error, SteerError):
                logging.getLogger(__name__).exception("The %s job %s failed", job.kind, job.id)
            job.error, job.state = cause_of(error), "failed"
        finally:
            job.ended = time.time()
            self._metrics.jobs.labels(job.kind, job.state).inc()
            run.ended.set()
