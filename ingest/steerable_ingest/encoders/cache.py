"""The models that this machine has exported to ONNX."""

import hashlib
import os
import subprocess
import sys
import zlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
from filelock import FileLock
from numpy.typing import NDArray
from platformdirs import user_cache_path

from steerable_ingest.encoders import PREPROCESSING, Card
from steerable_ingest.errors import IngestError
from steerable_ingest.files import replacing

# Raise this with any change to how exports are made or checked, so that older ones are not used.
EXPORT = 2
Inputs = dict[str, NDArray[Any]]
_UNUSABLE = OSError, ValueError, msgspec.DecodeError  # not exported yet, or damaged since


def exported(name: str, patches: int) -> tuple[Path, Card]:
    """Return a model's file and its card. One that is missing or damaged is exported first."""
    model = _path(name, patches)
    with suppress(*_UNUSABLE):
        return model, _card(model)
    try:
        model.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(model.with_suffix(".lock")):
            with suppress(*_UNUSABLE):  # another process may have exported it meanwhile
                return model, _card(model)
            _export(name, patches, model)
    except OSError as error:
        message = f"cannot write the model cache ({error}). Set STEER_CACHE to another folder."
        raise IngestError(message) from error
    return model, _card(model)


def record(model: Path, card: Card) -> None:
    """Mark an export as whole. Without the checksum, garbled weights would give wrong vectors."""
    with replacing(model.with_suffix(".json")) as draft:
        draft.write_bytes(msgspec.json.encode((zlib.crc32(model.read_bytes()), card)))


def open_session(model: Path) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # an image on each core beats all cores on each image
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def _path(name: str, patches: int) -> Path:
    _, local, folder = name.partition("local-dir:")
    changed = [file.stat().st_mtime_ns for file in sorted(Path(folder).glob("*"))] if local else []
    libraries = [version(library) for library in ("timm", "open-clip-torch", "onnxruntime")]
    key = repr((name, patches, PREPROCESSING, EXPORT, libraries, changed))
    cache = os.path.expanduser(os.environ.get("STEER_CACHE") or user_cache_path("steerable-search"))
    return Path(cache, f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.onnx")


def _card(model: Path) -> Card:
    recorded = model.with_suffix(".json").read_bytes()
    checksum, card = msgspec.json.decode(recorded, type=tuple[int, Card])
    if checksum != zlib.crc32(model.read_bytes()):
        raise ValueError(f"{model} is damaged")
    return card


def _export(name: str, patches: int, model: Path) -> None:
    program = [sys.executable, "-P", "-W", "ignore", "-m", "steerable_ingest.encoders.export"]
    ended = subprocess.run(
        [*program, name, str(patches), model],
        stdout=subprocess.PIPE,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYTHONIOENCODING": "utf-8"},
        encoding="utf-8",
        start_new_session=True,  # Ctrl-C is for this program to handle
    )
    if ended.returncode:
        raise IngestError(
            ended.stdout.strip()
            or f"the export of {name} to ONNX ended with status {ended.returncode}. If memory ran"
            " out, allow it more or choose a smaller --encoder."
        )
