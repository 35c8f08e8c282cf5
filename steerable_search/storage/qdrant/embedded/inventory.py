"""Refuse a shard that has lost something, which Edge would load as an empty or a smaller one.

Only the names and sizes of Edge's files are looked at, never their contents.
"""

from pathlib import Path

from steerable_search.storage.qdrant.embedded import files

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


def take(shard: Path, points: int = 0) -> None:
    """Note the files and the number of points that must be found from now on."""
    lines = [_POINTS]
    for part in (*_KEPT, *_GROWING):
        for path in shard.glob(f"segments/*/{part}"):
            if size := path.stat().st_size:
                lines.append(path.relative_to(shard).as_posix() + f"\t{size}" * (part in _GROWING))
    files.replace(shard / _POINTS, str(points))
    files.replace(shard / _INVENTORY, "\n".join(lines))


def forget_points(shard: Path) -> None:
    """Call this before a write, which may delete some."""
    files.replace(shard / _POINTS, "0")


def check(shard: Path) -> int:
    """Return the least number of points, or raise an OSError that names what is missing."""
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
