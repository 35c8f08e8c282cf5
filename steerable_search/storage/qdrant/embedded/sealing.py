"""Keep a shard off the heap.

Edge holds the ids and payload indexes of the segment that takes writes in memory, about 1 KB a
point. A sealed segment is read-only and mapped from disk, and a new one takes the writes.
"""

import ctypes
import os
import shutil
import sys
from pathlib import Path

from qdrant_edge import EdgeShard

from steerable_search.storage.qdrant.embedded import files
from steerable_search.storage.qdrant.embedded.faults import MB, require_space

# No other thread runs during a seal, which takes about a second for this many points.
SEAL_AT = 25_000
# Exists during a seal, and lists the segments from before it.
_MARKER = "sealing"


def seal(engine: EdgeShard, shard: Path) -> None:
    """Seal a flushed shard. After a failure, close it: it must not be written before `recover`."""
    growing = (path.parent for path in shard.glob(files.OPEN_POINTS))
    require_space(shard, sum(map(files.disk_size, growing)) + 64 * MB)
    files.replace(shard / _MARKER, "\n".join(os.listdir(shard / "segments")))
    engine.optimize()
    files.flush(engine, shard)  # only now does Edge delete the segment that it replaced
    _finish(shard)
    return_freed_memory()


def recover(shard: Path) -> None:
    """Undo an interrupted seal, which may have left points twice, or finish it if too late."""
    if not (shard / _MARKER).exists():
        return
    before = {shard / "segments" / name for name in (shard / _MARKER).read_text("utf-8").split()}
    now = set((shard / "segments").iterdir())
    leftovers = now - before if before <= now else set(shard.glob("segments/*.deleted"))
    for folder in (*leftovers, *shard.glob("temp_segments/*")):
        shutil.rmtree(folder)
    _finish(shard)


def _finish(shard: Path) -> None:
    files.sync([shard / "segments"])
    files.take_inventory(shard)
    (shard / _MARKER).unlink()
    files.sync([shard])


def return_freed_memory() -> None:
    """Ask glibc for this: on its own it keeps what Edge has freed, and the process only grows."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
