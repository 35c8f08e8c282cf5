"""The life of one collection's shard: loading it, writing to it and rebuilding it."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import qdrant_edge as edge
from qdrant_edge import EdgeShard, UpdateOperation

from steerable_search.storage.qdrant.embedded import files, sealing
from steerable_search.storage.qdrant.embedded.faults import (
    MB,
    explained,
    require_space,
    require_space_to_load,
    reraise,
)
from steerable_search.storage.qdrant.embedded.schema import can_seal, has_hnsw, vector_specs
from steerable_search.storage.qdrant.interface import INDEXED_FROM, give_way
from steerable_search.storage.qdrant.rules import closed, missing

if TYPE_CHECKING:
    from steerable_search.storage.qdrant.embedded.builder import Builder

T = TypeVar("T")

# Points written in one call to Edge, during which no other thread runs.
BATCH = 32
MAX_UNINDEXED = INDEXED_FROM
# A build takes time for all points, so a large shard puts up with more: a share, up to a cap.
_UNINDEXED_SHARE, _UNINDEXED_CAP = 0.15, 25_000
MAX_HOLES = 0.2  # the share of HNSW's points that may be deleted
# Log files of 32 MB. A flush frees them, and bounds what is replayed after a crash.
_MAX_LOG_FILES = 4
_CATCH_UP_ROUNDS = 3
_BUSY_FROM = 10  # searches; a command that makes one is not held up


class Shard:
    """Readers take no lock. One whose engine was swapped under it asks again."""

    def __init__(self, folder: Path, location: str, held: object) -> None:
        self.folder = folder
        self.lock = threading.RLock()  # for loading, writing and swapping
        self.build_lock = threading.Lock()
        self._closed = False
        self._written = False
        self._indexed = 0  # points in HNSW, deleted and overwritten ones too
        self._searches = 0  # of this engine
        self._process = os.getpid()
        self._unsealed = 0  # points in the segment that takes writes, at most
        self._location = location
        self._held = held  # the store's lock, which would be released if it were collected
        self._path = folder
        self._engine: EdgeShard | None = None
        self._builder: Builder | None = None
        # What was written since the builder made its copy.
        self._touched: set[str] = set()
        self._new_indexes: list[UpdateOperation] = []

    def read(self, method: Callable[..., T], *arguments: Any) -> T:
        give_way.get()()
        while True:
            engine = self._engine if self._engine and self._process == os.getpid() else self._load()
            try:
                return method(engine, *arguments)
            except BaseException as error:
                if engine is self._engine or not isinstance(error, Exception):
                    reraise(error, self.folder)

    def count_search(self) -> None:
        self._searches += 1
        if self._searches == _BUSY_FROM:
            threading.Thread(target=files.read_payloads, args=[self._path], daemon=True).start()

    def is_navigable(self, points: int) -> bool:
        """Whether HNSW is built, and has not lost so many points that it is falling apart."""
        return 0 < self._indexed * (1 - MAX_HOLES) <= points

    def vector_sizes(self) -> dict[str, int]:
        with self.lock, explained(self.folder):
            self._load()
            return {name: spec.size for name, spec in vector_specs(self._path).items()}

    def write(self, batches: Iterable[tuple[Sequence[str], UpdateOperation]]) -> None:
        """Apply operations, each given with the ids that it changes (none, for an index)."""
        with explained(self.folder):
            for ids, operation in batches:
                give_way.get()()
                with self.lock:
                    engine = self._load()
                    require_space(self.folder)  # a system call, which also gives readers a turn
                    if not self._written:
                        files.forget_points(self._path)
                        self._written = True
                    if self._unsealed >= sealing.SEAL_AT:
                        self._seal(engine)
                    engine.update(operation)
                    self._unsealed += len(ids)
                    if self._builder:
                        self._touched.update(ids)
                        self._new_indexes += [] if ids else [operation]
            with self.lock:
                engine = self._load()
                log = list((self._path / "wal").iterdir())
                files.sync(log)
                if len(log) > _MAX_LOG_FILES + 1:
                    files.flush(engine, self._path)

    def optimize(self) -> None:
        with self.build_lock, explained(self.folder):
            try:
                self._rebuild()
            finally:
                with self.lock:
                    builder, self._builder = self._builder, None
                    self._touched, self._new_indexes = set(), []
                if builder:
                    builder.close()
                    files.remove_other_shards(files.live_shard(self.folder))
                    sealing.return_freed_memory()

    def cancel_build(self) -> None:
        with self.lock:
            if self._builder:
                self._builder.cancel()

    def unload(self, *, keep: bool = True) -> None:
        with self.lock, explained(self.folder):
            engine, self._engine = self._engine, None
            written, self._written = self._written, False
            if engine:
                with closing(engine):
                    points = engine.info().points_count
                if keep and written:
                    files.take_inventory(self._path, points)

    def close(self) -> None:
        self.cancel_build()
        with self.build_lock, self.lock:
            self._closed = True
            self.unload()

    def _load(self) -> EdgeShard:
        if self._process != os.getpid():  # a forked child does not hold the store's lock
            raise closed(self._location)
        with self.lock, explained(self.folder):
            if self._closed:
                raise closed(self._location)
            if self._engine is None:
                if not self.folder.is_dir():
                    raise missing(self.folder.name, self._location)
                self._path = files.live_shard(self.folder)
                require_space_to_load(self._path)
                sealing.recover(self._path)
                least = files.require_whole(self._path)
                engine = EdgeShard.load(str(self._path))
                if (points := engine.info().points_count) < least:
                    engine.close()
                    raise OSError(f"it has only {points:,} of its {least:,} points")
                self._engine = engine
                self._unsealed = sum(files.segment_sizes(self._path, files.OPEN_POINTS))
                self._indexed = self._built()
                files.remove_other_shards(self._path)
            return self._engine

    def _seal(self, engine: EdgeShard) -> None:
        self._unsealed = 0
        if not can_seal(self._path):
            return
        files.flush(engine, self._path)
        self._unsealed = sum(files.segment_sizes(self._path, files.OPEN_POINTS))
        if 2 * self._unsealed < sealing.SEAL_AT:  # the writes were mostly to the same points
            return
        try:
            sealing.seal(engine, self._path)
        except BaseException:
            self.unload(keep=False)
            raise
        self._unsealed = 0

    def _built(self) -> int:
        """Count the points of the one segment that a build leaves."""
        if can_seal(self._path) and has_hnsw(vector_specs(self._path)):
            return 0
        return max(files.segment_sizes(self._path, files.SEALED_POINTS), default=0)

    def _is_behind(self, engine: EdgeShard) -> bool:
        """Whether enough was added or deleted since the last build to make another worthwhile."""
        points = engine.info().points_count
        worthwhile = max(MAX_UNINDEXED, min(_UNINDEXED_SHARE * points, _UNINDEXED_CAP))
        if points < worthwhile:
            return False
        # Edge's own count of indexed vectors includes those that were overwritten since.
        files.flush(engine, self._path)
        sizes = (
            files.segment_sizes(self._path, k) for k in (files.SEALED_POINTS, files.OPEN_POINTS)
        )
        stored, built = sum(map(sum, sizes)), self._built()
        return stored - built >= worthwhile or points < (1 - MAX_HOLES) * built

    def _rebuild(self) -> None:
        from steerable_search.storage.qdrant.embedded.builder import Builder

        path = files.new_shard(self.folder)
        with self.lock:
            old = self._load()
            if not self._is_behind(old):
                return
            # The copy, and the segment that is built from it.
            require_space(self.folder, 2 * files.disk_size(self._path) + 64 * MB)
            self._builder = builder = Builder(self._path, path)
            builder.wait_for_copy()
        builder.wait()
        require_space_to_load(path)
        new = EdgeShard.load(str(path))
        try:
            for _ in range(_CATCH_UP_ROUNDS):  # each leaves less to do while writers wait
                self._catch_up(old, new)
            with self.lock:
                self._catch_up(old, new)
                files.sync((path / "wal").iterdir())
                try:
                    files.make_live(path)
                finally:  # even if interrupted, write on to the shard that the disk names
                    if files.live_shard(self.folder) == path:
                        self._engine, self._path, self._written = new, path, True
                        self._indexed, self._searches = self._built(), 0
        finally:
            (old if self._engine is new else new).close()

    def _catch_up(self, old: EdgeShard, new: EdgeShard) -> None:
        with self.lock:
            ids: list[Any] = list(self._touched)
            indexes = self._new_indexes
            self._touched, self._new_indexes = set(), []
        for operation in indexes:
            require_space(self.folder)
            new.update(operation)
        for start in range(0, len(ids), BATCH):
            give_way.get()()
            require_space(self.folder)
            batch = ids[start : start + BATCH]
            kept = old.retrieve(batch, True, True)
            gone: list[Any] = list(set(batch) - {str(record.id) for record in kept})
            points = [edge.Point(record.id, record.vector or {}, record.payload) for record in kept]
            new.update(UpdateOperation.upsert_points(points))
            new.update(UpdateOperation.delete_points(gone))
