"""Run a network: as int8 ONNX on a CPU, in torch on a GPU."""

import hashlib
import mmap
import os
import shutil
import sys
import zlib
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Protocol

import msgspec
import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from platformdirs import user_cache_path

from steerable_ingest.encoders.card import Card
from steerable_ingest.encoders.fingerprint import PREPROCESSING
from steerable_ingest.errors import IngestError

Outputs = list[NDArray[np.float32]]


class Runtime(Protocol):
    card: Card

    def run(self, pixels: NDArray[np.uint8], canvas: int) -> Outputs:
        """Return a (batch, size) array for each of the card's taps."""


class OnnxRuntime:
    def __init__(self, name: str, patches: int) -> None:
        model = _cached_path(name, patches)
        with suppress(Exception):  # not exported yet, or damaged since
            self._load(model)
            return
        try:
            model.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(model.with_suffix(".lock")):
                with suppress(Exception):  # another process may have exported it meanwhile
                    self._load(model)
                    return
                _export(name, patches, model)
                model.with_suffix(".crc").write_bytes(_checksum(model))
        except OSError as error:
            message = f"cannot write the model cache ({error}). Set STEER_CACHE to another folder."
            raise IngestError(message) from error
        self._load(model)

    def _load(self, model: Path) -> None:
        import onnxruntime

        self.card = msgspec.json.decode(model.with_suffix(".json").read_bytes(), type=Card)
        # Garbled weights would load, and give wrong vectors.
        checksum = model.with_suffix(".crc")
        if checksum.exists() and checksum.read_bytes() != _checksum(model):
            raise OSError(f"{model} is damaged")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # an image on each core beats all cores on each image
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def run(self, pixels: NDArray[np.uint8], canvas: int) -> Outputs:
        # One at a time: activations are quantized by their range, which a batch would share.
        index = np.array([canvas], np.int64)
        rows = [self._session.run(None, {"pixels": one[None], "canvas": index}) for one in pixels]
        return [np.concatenate(tap) for tap in zip(*rows, strict=True)]


class TorchRuntime:
    def __init__(self, name: str, patches: int, device: str) -> None:
        from steerable_ingest.encoders.network import build_network

        network = build_network(name, patches)
        self.card, self._device = network.card(), device
        try:
            self._network = network.to(device)
        except (RuntimeError, AssertionError) as error:
            raise IngestError(f'cannot use the device "{device}" ({error}). Try cpu.') from error

    def run(self, pixels: NDArray[np.uint8], canvas: int) -> Outputs:
        import torch

        cuda = self._device.startswith("cuda")
        batch = torch.from_numpy(pixels).pin_memory() if cuda else torch.from_numpy(pixels)
        with torch.inference_mode(), torch.autocast("cuda", torch.float16, enabled=cuda):
            taps = self._network(
                batch.to(self._device, non_blocking=cuda),
                torch.tensor([canvas], device=self._device),
            )
            return [tap.float().cpu().numpy() for tap in taps.values()]


def best_device() -> str:
    """Return STEER_DEVICE, or else a GPU if there is one."""
    if device := os.environ.get("STEER_DEVICE"):
        return device
    # Importing torch takes seconds, which a machine with no sign of a GPU is spared.
    if sys.platform != "darwin" and not shutil.which("nvidia-smi"):
        return "cpu"
    import torch

    gpu = torch.accelerator.current_accelerator(check_available=True)
    return gpu.type if gpu else "cpu"


def _cached_path(name: str, patches: int) -> Path:
    _, local, folder = name.partition("local-dir:")
    files = sorted(Path(folder).glob("*")) if local else []
    libraries = [version(library) for library in ("timm", "open-clip-torch", "onnxruntime")]
    key = repr((name, patches, PREPROCESSING, libraries, [f.stat().st_mtime_ns for f in files]))
    cache = os.path.expanduser(os.environ.get("STEER_CACHE") or user_cache_path("steerable-search"))
    return Path(cache, f"{hashlib.sha256(key.encode()).hexdigest()[:24]}.onnx")


def _checksum(model: Path) -> bytes:
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return b"%08x" % zlib.crc32(content)


def _export(name: str, patches: int, model: Path) -> None:
    from steerable_ingest.encoders.export import export_int8
    from steerable_ingest.encoders.network import build_network

    network = build_network(name, patches)
    # The card appears last and whole, so an export that was cut off is made again.
    card = model.with_suffix(".json")
    card.unlink(missing_ok=True)
    export_int8(network, model)
    draft = card.with_suffix(".draft")
    draft.write_bytes(msgspec.json.encode(network.card()))
    draft.replace(card)
