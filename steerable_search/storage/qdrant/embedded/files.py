"""A collection on disk: a folder with one shard, its inventory, and a file that names it.

A loaded shard cannot be renamed, so a rebuilt one takes over by a rewrite of that file.
"""

import os
import re
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from qdrant_edge import EdgeShard

from steerable_ingest.files import replacing

_POINTER = "live"
# Each lists 8 bytes for a point: of the segment that takes writes, and of a read-only one.
OPEN_POINTS = "segments/*/mutable_id_tracker.versions"
SEALED_POINTS = "segments/*/id_tracker.versions"
_PAYLOADS = ("segments/*/payload_storage/*.dat", "segments/*/payload_index/**/*.bin")
_HOLE = bytes(2**16)
_INVENTORY = "inventory"
_POINTS = "points"  # the least number of points that the shard has
# Edge would take a lost one for an empty one. Once a segment has one, it keeps it.
_KEPT = ("vector_storage*/vectors/config.json", "vector_index*/*.json")
# These also never shrink.
_GROWING = (
    "*id_tracker.*",
    "payload_storage/page_*",
    "payload_storage/tracker.dat",
    "vector_index*/*.bin",
    "vector_storage*/*.dat",
    "vector_storage*/deleted/*",
    "vector_storage*/vectors/*.dat",
    "vector_storage*/vectors/*.mmap",
)


def new_shard(collection: Path) -> Path:
    return collection / f"shard-{os.urandom(6).hex()}"


def live_shard(collection: Path) -> Path:
    name = (collection / _POINTER).read_text("ascii").strip()
    if not re.fullmatch("shard-[0-9a-f]+", name):
        raise OSError(f"{_POINTER} names no shard")
    return collection / name


def make_live(shard: Path) -> None:
    """Switch the collection to this shard, in one step that no crash can split."""
    replace(shard.with_name(_POINTER), shard.name)


def replace(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")
    sync([path.parent])


def remove_other_shards(live: Path) -> None:
    for shard in live.parent.glob("shard-*"):
        if shard != live:
            shutil.rmtree(shard, ignore_errors=True)


def segment_sizes(shard: Path, kind: str) -> list[int]:
    """Count each segment's points as of the last flush, overwritten and deleted ones too."""
    return [path.stat().st_size // 8 for path in shard.glob(kind)]


def flush(engine: EdgeShard, shard: Path) -> None:
    sync(shard.rglob("*"))  # leaves little to wait for while the GIL is held
    engine.flush()


def sync(paths: Iterable[Path]) -> None:
    """Wait for the disk. Unlike Edge's own flush, this lets other threads run."""
    for path in paths:
        if sys.platform == "win32" and path.is_dir():
            continue
        try:
            descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
        except FileNotFoundError:  # Edge renames log files from a thread of its own
            continue
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def copy_sparse(source: str, target: str) -> None:
    """Copy a file and keep its holes: most of a shard's files are far larger than their data."""
    with open(source, "rb") as reader, open(target, "wb") as writer:
        while block := reader.read(len(_HOLE)):
            if block == _HOLE:
                writer.seek(len(block), os.SEEK_CUR)
            else:
                writer.write(block)
        writer.truncate()


def disk_size(folder: Path) -> int:
    """Return the bytes in use, not counting holes where the system can tell."""
    stats = (path.stat() for path in folder.rglob("*"))
    return sum(stat.st_size if sys.platform == "win32" else stat.st_blocks * 512 for stat in stats)


def read_payloads(shard: Path) -> None:
    """Bring them into the system's cache. Edge drops them when it closes a shard, and reads them
    back a page at a time, which makes the next many thousands of searches twice as slow."""
    block = bytearray(16 * 2**20)  # large, since each read has to wait for the GIL
    with suppress(OSError):  # the shard has been replaced or dropped
        for path in chain(*map(shard.glob, _PAYLOADS)):
            with path.open("rb", buffering=0) as file:
                while file.readinto(block):
                    pass


def take_inventory(shard: Path, points: int = 0) -> None:
    """Note the files and the number of points that must be found from now on."""
    lines = [_POINTS]
    for part in (*_KEPT, *_GROWING):
        for path in shard.glob(f"segments/*/{part}"):
            if size := path.stat().st_size:
                lines.append(path.relative_to(shard).as_posix() + f"\t{size}" * (part in _GROWING))
    replace(shard / _POINTS, str(points))
    replace(shard / _INVENTORY, "\n".join(lines))


def forget_points(shard: Path) -> None:
    """Call this before a write, which may delete some."""
    replace(shard / _POINTS, "0")


def require_whole(shard: Path) -> int:
    """Return the least number of points, or raise an OSError that names what is missing.

    Edge would load such a shard as an empty or a smaller one. Only names and sizes are looked at.
    """
    segments = [path for path in (shard / "segments").iterdir() if path.is_dir()]
    if not segments or not any((shard / "wal").iterdir()):  # Edge ignores writes after a lost log
        raise OSError("its segments or its log are missing")
    (shard / "edge_config.json").stat()
    for segment in segments:
        (segment / "version.info").stat()  # Edge would delete the segment
    if not (shard / _INVENTORY).exists():
        return 0
    lines = (shard / _INVENTORY).read_text("utf-8").splitlines()
    try:
        for name, _, least in (line.partition("\t") for line in lines):
            if (shard / name).stat().st_size < int(least or 1):
                raise OSError(f"{name} is empty or cut short")
        # A release that does not keep the count leaves it out of the inventory.
        return int((shard / _POINTS).read_bytes()) if _POINTS in lines else 0
    except ValueError:
        raise OSError("its inventory is garbled") from None
