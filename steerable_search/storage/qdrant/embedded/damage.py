"""Refuse a shard that Edge would load, only to panic or to lose data without a word.

The checks take the same time for any size of shard: they read sizes, and the starts of a few files.
"""

import json
import os
from pathlib import Path

import numpy as np

from steerable_search.storage.qdrant.embedded import files
from steerable_search.storage.qdrant.interface import is_storable

_INVENTORY = "inventory"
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
# An index's files that are not compressed or hashed. Garbled, they make Edge panic or hang.
_PLAIN = ("tracker.dat", "page_0.dat", "point_to_values.bin")
_MARKS = {"matrix.dat": b"data", "deleted.dat": b"drop"}  # how a sealed segment's vectors start
_SAMPLE = 2048  # bytes


def take_inventory(shard: Path) -> None:
    """Note the files that `require_whole` must find from now on."""
    lines = []
    for part in (*_KEPT, *_GROWING):
        for path in shard.glob(f"segments/*/{part}"):
            if size := path.stat().st_size:
                lines.append(path.relative_to(shard).as_posix() + f"\t{size}" * (part in _GROWING))
    files.replace(shard / _INVENTORY, "\n".join(lines))


def require_whole(shard: Path) -> None:
    """Raise an OSError that names what is wrong."""
    segments = [path for path in (shard / "segments").iterdir() if path.is_dir()]
    if not segments or not os.listdir(shard / "wal"):  # Edge ignores writes after a lost log
        raise OSError("its segments or its log are missing")
    (shard / "edge_config.json").stat()
    _check_inventory(shard)
    for segment in segments:
        (segment / "version.info").stat()  # Edge would delete the segment
        _check_vectors(segment)
        _check_ids(segment)
        indexes = (index / name for index in segment.glob("payload_index/*/") for name in _PLAIN)
        for path in (segment / "payload_storage/tracker.dat", *indexes):
            if _is_noise(_sample(path)):
                raise _garbled(path)


def _check_inventory(shard: Path) -> None:
    if (shard / _INVENTORY).exists():
        for line in (shard / _INVENTORY).read_text("utf-8").splitlines():
            name, _, least = line.partition("\t")
            if not (name.isprintable() and (least or "1").isdecimal()):
                raise _garbled(shard / _INVENTORY)
            if (shard / name).stat().st_size < int(least or 1):
                raise OSError(f"{name} is empty or cut short")


def _check_vectors(segment: Path) -> None:
    config = json.loads((segment / "segment.json").read_bytes()).get("config", {})
    for name, vector in config.get("vector_data", {}).items():  # Edge reports a missing key
        folder = segment / f"vector_storage-{name}"
        for file, mark in _MARKS.items():
            if _sample(folder / file)[:4] not in (mark, b""):
                raise _garbled(folder / file)
        kind = "<f2" if vector.get("datatype") == "float16" else "<f4"
        for chunk in (folder / "matrix.dat", *folder.glob("vectors/*.mmap")):
            numbers = np.frombuffer(_sample(chunk, 4), kind)
            if not is_storable(numbers):  # as every write has checked
                raise _garbled(chunk)
        # A bit for each point. The file has room for many more, and there it is blank.
        flags = folder / "deleted/flags_a.dat"
        points = int.from_bytes(_sample(flags.with_name("status.dat"))[:8], "little")
        if any(_sample(flags, min(points, 2**32) // 8 + _SAMPLE // 2)):
            raise _garbled(flags)


def _is_noise(sample: bytes) -> bool:
    """Whether all bytes are about as common, which in offsets, numbers and text they never are."""
    if len(sample) < _SAMPLE:
        return False
    counts = np.bincount(np.frombuffer(sample, np.uint8))
    return bool(counts.max() < 32 and np.count_nonzero(counts) > 248)


def _check_ids(segment: Path) -> None:
    """A sealed segment's list starts with the number of its points, which each have a version."""
    ids = segment / "id_tracker.mappings"
    if ids.exists():
        points = int.from_bytes(_sample(ids)[:8], "little")
        most = ids.with_suffix(".versions").stat().st_size // 8
        if points > most or (not points and ids.stat().st_size > 8):
            raise _garbled(ids)


def _sample(path: Path, start: int = 0) -> bytes:
    """Return whole numbers of 4 bytes. Whether the file may be missing is not the question here."""
    try:
        with path.open("rb", buffering=0) as file:
            file.seek(start)
            sample = file.read(_SAMPLE)
    except FileNotFoundError:
        return b""
    return sample[: len(sample) // 4 * 4]


def _garbled(path: Path) -> OSError:
    return OSError(f"{path.parent.name}/{path.name} is garbled")
