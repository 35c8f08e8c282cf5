"""Images and text in, taps out: by int8 ONNX on a CPU, and by torch on a GPU."""

import os
import shlex
import shutil
import sys
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from steerable_ingest.encoders import PATCHES, EncoderChoice, Fingerprint, reads_text
from steerable_ingest.encoders.cache import exported, open_session
from steerable_ingest.encoders.canvas import drawn_image, nearest_canvas, padded
from steerable_ingest.errors import IngestError
from steerable_ingest.item import RAW, Taps

GPU_BATCH = 64
Outputs = list[NDArray[np.float32]]  # (batch, size), for each of the card's taps
# Held while a torch model runs. All models share it: Apple's GPUs have one command stream, which
# is not safe for two threads.
IN_TORCH = threading.Lock()


class OnnxRuntime:
    def __init__(self, name: str, patches: int) -> None:
        model, self.card = exported(name, patches)
        self._session = open_session(model)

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
            with IN_TORCH:
                self._network = network.to(device)
        except (RuntimeError, AssertionError) as error:
            raise IngestError(f'cannot use the device "{device}" ({error}). Try cpu.') from error

    def run(self, pixels: NDArray[np.uint8], canvas: int) -> Outputs:
        import torch

        cuda = self._device.startswith("cuda")
        inputs = torch.from_numpy(pixels), torch.tensor([canvas])
        with IN_TORCH, torch.inference_mode(), torch.autocast("cuda", torch.float16, enabled=cuda):
            taps = self._network(*(tensor.to(self._device) for tensor in inputs))
            return [tap.float().cpu().numpy() for tap in taps.values()]


Runtime = OnnxRuntime | TorchRuntime


class ImageEncoder:
    """Loads its models at first use, and refuses to work if they do not match `expected`."""

    def __init__(self, choice: EncoderChoice, expected: Fingerprint | None = None) -> None:
        self.choice = choice
        self.side = 320 if choice.quality == "standard" else 448
        self._expected = expected
        self._loading = threading.Lock()
        self._loaded: tuple[list[Runtime], Fingerprint] | None = None

    @cached_property
    def device(self) -> str:
        """Return STEER_DEVICE, or else a GPU if there is one."""
        if device := os.environ.get("STEER_DEVICE"):
            return device
        # Importing torch takes seconds, which a machine with no sign of a GPU is spared.
        if sys.platform != "darwin" and not shutil.which("nvidia-smi"):
            return "cpu"
        import torch

        gpu = torch.accelerator.current_accelerator(check_available=True)
        return gpu.type if gpu else "cpu"

    @property
    def batch_size(self) -> int:
        return 1 if self.device == "cpu" else GPU_BATCH

    @cached_property
    def workers(self) -> int:
        import joblib

        return int(joblib.cpu_count())  # unlike os.cpu_count, it knows a container's quota

    @property
    def fingerprint(self) -> Fingerprint:
        return self._load()[1]

    def embed(self, images: Sequence[Image]) -> list[Taps]:
        return _embed(self._load()[0], images)

    def embed_text(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return unit vectors that are comparable with the fingerprint's text tap."""
        self._load()
        with self._loading:
            model, tokenizer = self._clip
        with IN_TORCH:
            return np.asarray(model.encode_text(tokenizer(texts), normalize=True))

    @cached_property
    def _clip(self) -> tuple[Any, Any]:
        from steerable_ingest.encoders.network import load_clip

        return load_clip(next(filter(reads_text, self.choice.models)))

    def _load(self) -> tuple[list[Runtime], Fingerprint]:
        with self._loading:
            if self._loaded is None:
                runtimes = [self._runtime(model) for model in self.choice.models]
                fingerprint = _fingerprint(self.choice, runtimes)
                if self._expected and (difference := self._expected.difference(fingerprint)):
                    raise IngestError(
                        f"the encoder here is not the one that embedded this catalog: {difference}."
                        " Restore the model or library if you changed one, or else embed the"
                        " catalog anew with: steer copy NEW_STORE --encoder "
                        + shlex.quote(self.choice.names)
                    )
                self._loaded = runtimes, fingerprint
            return self._loaded

    def _runtime(self, model: str) -> Runtime:
        patches = PATCHES[self.choice.quality]
        if self.device == "cpu":
            return OnnxRuntime(model, patches)
        return TorchRuntime(model, patches, self.device)


def _tap_name(model: int, tap: str) -> str:
    return f"{model + 1}.{tap}" if model else tap


def _embed(runtimes: Sequence[Runtime], images: Sequence[Image]) -> list[Taps]:
    result: list[Taps] = [{} for _ in images]
    for model, runtime in enumerate(runtimes):
        canvases = runtime.card.canvases
        chosen = np.array([nearest_canvas(image, canvases) for image in images])
        for canvas in set(chosen.tolist()):
            rows = np.flatnonzero(chosen == canvas).tolist()
            pixels = np.stack([padded(images[row], canvases[canvas]) for row in rows])
            for tap, batch in zip(runtime.card.taps, runtime.run(pixels, canvas), strict=True):
                if tap == RAW:
                    batch = batch / np.linalg.norm(batch, axis=1, keepdims=True)
                for row, vector in zip(rows, batch, strict=True):
                    result[row][_tap_name(model, tap)] = vector
    return result


def _fingerprint(choice: EncoderChoice, runtimes: Sequence[Runtime]) -> Fingerprint:
    (taps,) = _embed(runtimes, [drawn_image()])
    cards = list(enumerate(runtime.card for runtime in runtimes))
    text_taps = [_tap_name(n, RAW) for n, model in enumerate(choice.models) if reads_text(model)]
    return Fingerprint(
        choice=choice,
        weights=tuple(card.weights for _, card in cards),
        taps={name: len(vector) for name, vector in taps.items()},
        identity_taps=tuple(_tap_name(n, tap) for n, card in cards for tap in card.identity_taps),
        text_tap=text_taps[0] if text_taps else "",
        drawn=tuple(
            tuple(taps[_tap_name(n, RAW)].astype(float).round(5).tolist()) for n, _ in cards
        ),
    )
