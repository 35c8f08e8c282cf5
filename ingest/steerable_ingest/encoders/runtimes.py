"""Run a network: as int8 ONNX on a CPU, in torch on a GPU."""

import os
import shutil
import sys
import threading

import numpy as np
from numpy.typing import NDArray

from steerable_ingest.encoders.cache import exported, open_session
from steerable_ingest.errors import IngestError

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
        batch = torch.from_numpy(pixels).pin_memory() if cuda else torch.from_numpy(pixels)
        with IN_TORCH, torch.inference_mode(), torch.autocast("cuda", torch.float16, enabled=cuda):
            taps = self._network(
                batch.to(self._device, non_blocking=cuda),
                torch.tensor([canvas], device=self._device),
            )
            return [tap.float().cpu().numpy() for tap in taps.values()]


Runtime = OnnxRuntime | TorchRuntime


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
