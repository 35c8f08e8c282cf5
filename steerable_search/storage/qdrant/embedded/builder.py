"""Merge and index a copy of a shard in another process: Edge holds the GIL all the while."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from qdrant_edge import EdgeShard, FloatIndexParams

from steerable_search.errors import StoreError
from steerable_search.storage.qdrant.embedded import files
from steerable_search.storage.qdrant.embedded.faults import explained, require_space_to_load
from steerable_search.storage.qdrant.embedded.schema import (
    has_hnsw,
    index_operation,
    shard_config,
    vector_specs,
)
from steerable_search.storage.qdrant.interface import IndexSpec

_COPIED = b"copied\n"


class Builder:
    """The child process. It stops when its input closes, and so when this process dies."""

    def __init__(self, source: Path, target: Path) -> None:
        self._source = source
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, source, target],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,  # Ctrl-C is for the parent to handle
        )
        assert self._process.stdin and self._process.stdout
        self._input, self._output = self._process.stdin, self._process.stdout
        self._last_line = b""

    def wait_for_copy(self) -> None:
        for line in iter(self._output.readline, _COPIED):
            if not line:
                break
            self._last_line = line

    def wait(self) -> None:
        said = (self._last_line + self._output.read()).strip()
        if self._process.wait():
            cause = said.decode(errors="replace").rpartition("\n")[2]
            if self._input.closed:
                cause = "The collection was closed or dropped meanwhile."
            raise StoreError(
                f"Could not build the search index of {self._source.parent}. "
                + (cause or "The build was killed: check that there is enough memory.")
            )

    def cancel(self) -> None:
        self._input.close()

    def close(self) -> None:
        self.cancel()
        self._process.wait()
        self._output.close()


def _build(source: Path, target: Path) -> None:
    try:
        with explained(source.parent):
            shutil.copytree(source, target, copy_function=files.copy_sparse)
            sys.stdout.buffer.write(_COPIED)
            sys.stdout.flush()
            if sys.platform != "win32":
                os.nice(10)
            require_space_to_load(target)
            vectors = vector_specs(target)
            shard = EdgeShard.load(str(target), shard_config(vectors, build=True))
            shard.optimize()
            if has_hnsw(vectors):
                _keep_numbers_on_heap(shard)
            shard.close()
            if not has_hnsw(vectors):  # it goes on being sealed, by the config that a load saves
                EdgeShard.load(str(target), shard_config(vectors)).close()
            files.take_inventory(target)
            files.sync([*target.rglob("*"), target])
    except StoreError as error:
        sys.exit(str(error))


def _keep_numbers_on_heap(shard: EdgeShard) -> None:
    """They take little memory, and a search within a range is slower when they are on disk."""
    for key, index in shard.info().payload_schema.items():
        if isinstance(index.params, FloatIndexParams):
            spec = IndexSpec("float", links=bool(index.params.enable_hnsw), on_heap=True)
            shard.update(index_operation(key, spec))


def _supervise(source: Path, target: Path) -> None:
    """Run the build one process further down, since no thread beside it could watch the input."""
    from multiprocessing import Process

    build = Process(target=_build, args=(source, target))
    build.start()

    def kill_when_input_closes() -> None:
        os.read(sys.stdin.fileno(), 1)
        build.kill()

    threading.Thread(target=kill_when_input_closes, daemon=True).start()
    build.join()
    sys.exit(build.exitcode != 0)


if __name__ == "__main__":
    _supervise(Path(sys.argv[1]), Path(sys.argv[2]))
