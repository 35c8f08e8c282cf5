"""The embedded store: a folder that holds a folder for each collection."""

import atexit
import os
import re
import shutil
import sys
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from weakref import WeakSet

from filelock import BaseFileLock, FileLock, Timeout
from qdrant_edge import EdgeShard

from steerable_search.errors import NotFoundError, StoreBusyError, UsageError
from steerable_search.storage.qdrant.embedded import files
from steerable_search.storage.qdrant.embedded.collection import EdgeCollection
from steerable_search.storage.qdrant.embedded.faults import explained, require_space
from steerable_search.storage.qdrant.embedded.schema import index_operation, shard_config
from steerable_search.storage.qdrant.embedded.shard import Shard
from steerable_search.storage.qdrant.interface import IndexSpec, VectorSpec
from steerable_search.storage.qdrant.rules import check_name, closed, taken

# Marks a folder as a store. Nothing outside it is ever written or deleted.
COLLECTIONS = "steer-collections"
# A collection has such a name while it is made or removed, so a crash leaves all of it or none.
_SCRATCH = ".scratch-"


class EdgeStore:
    shared = False

    def __init__(self, folder: Path, *, create: bool) -> None:
        self.location = str(folder)
        self._root = Path(os.path.expanduser(folder)).absolute() / COLLECTIONS
        self._collections: dict[str, EdgeCollection] = {}
        self.holder: int | None = os.getpid()
        with explained(folder):
            if not self._root.is_dir():
                if not create:
                    raise NotFoundError(
                        f"There is no store at {folder}. Make one with steer ingest, "
                        "or name another with --store."
                    )
                _require_unused(self._root.parent)
                self._root.mkdir(parents=True, exist_ok=True)
            self._lock = hold(self._root, self.location)
            _OPEN.add(self)
            for leftover in self._root.glob(f"{_SCRATCH}*"):
                shutil.rmtree(leftover, ignore_errors=True)

    def names(self) -> list[str]:
        with explained(self._root):
            return sorted(name for name in os.listdir(self._root) if not name.startswith("."))

    def collection(self, name: str) -> EdgeCollection:
        if self.holder != os.getpid():  # a forked child does not hold the lock either
            raise closed(self.location)
        return self._collections.get(name) or self._collections.setdefault(
            name, EdgeCollection(Shard(self._root / check_name(name), self.location, self._lock))
        )

    def create(
        self, name: str, vectors: Mapping[str, VectorSpec], indexes: Mapping[str, IndexSpec]
    ) -> EdgeCollection:
        collection = self.collection(name)
        folder, scratch = collection.shard.folder, self._scratch()
        operations = [index_operation(key, spec) for key, spec in indexes.items()]
        with collection.shard.lock, explained(folder), ExitStack() as cleanup:
            if folder.exists():
                raise taken(name, self.location)
            require_space(self._root)
            cleanup.callback(shutil.rmtree, scratch, ignore_errors=True)
            path = files.new_shard(scratch)
            engine = EdgeShard.create(str(path), shard_config(vectors))
            with closing(engine):
                for operation in operations:
                    require_space(self._root)
                    engine.update(operation)
            files.make_live(path)
            scratch.rename(folder)
            files.sync([self._root])
        return collection

    def drop(self, name: str) -> None:
        shard, scratch = self.collection(name).shard, self._scratch()
        shard.cancel_build()
        with shard.build_lock, shard.lock, explained(shard.folder):
            shard.unload(keep=False)
            if shard.folder.exists():
                shard.folder.rename(scratch)
        shutil.rmtree(scratch, ignore_errors=True)

    def close(self) -> None:
        self.holder = None
        with ExitStack() as steps:  # all of them run, even if one fails
            steps.callback(self._lock.release)
            for collection in list(self._collections.values()):
                steps.callback(collection.shard.close)

    def _scratch(self) -> Path:
        return self._root / f"{_SCRATCH}{os.urandom(6).hex()}"


_OPEN: WeakSet[EdgeStore] = WeakSet()


@atexit.register
def _close_what_is_left_open() -> None:
    """filelock lets go at exit, and would let another process in while Edge is still writing."""
    for store in list(_OPEN):
        if store.holder == os.getpid():
            store.close()


def _require_unused(folder: Path) -> None:
    ignored = (".", "lost+found", COLLECTIONS)  # what a new volume, or a rival process, puts there
    if folder.is_file() or any(not path.name.startswith(ignored) for path in folder.glob("*")):
        raise UsageError(
            f"{folder} is not a store, and holds other data. "
            "Name a new or empty folder with --store."
        )


def hold(folder: Path, location: str) -> BaseFileLock:
    """Lock the folder until the lock is released or this process ends."""
    lock = FileLock(folder / ".lock", blocking=False, thread_local=False)
    holder = folder / ".holder"
    try:
        lock.acquire()
    except Timeout:
        who = holder.read_text("utf-8", "replace") if holder.exists() else ""
        raise StoreBusyError(
            f"The store {location} is in use by {who or 'another process'}, and only one can hold "
            "an embedded store. Wait for it to end, use the HTTP API of steer serve, or share a "
            "Qdrant server with --store URL."
        ) from None
    try:
        holder.write_text(f"process {os.getpid()} ({_program()})", "utf-8", "replace")
    except OSError:
        lock.release()
        raise
    return lock


def _program() -> str:
    """Name this program and, if it is ours, its command. Other arguments may hold secrets."""
    script, *arguments = sys.argv or [""]
    path = Path(script)
    name = path.parent.name if path.name == "__main__.py" else path.name
    if name.startswith("steer") and arguments and re.fullmatch("[a-z]+", arguments[0]):
        return f"{name} {arguments[0]}"
    return name if name and not name.startswith("-") else "python"
