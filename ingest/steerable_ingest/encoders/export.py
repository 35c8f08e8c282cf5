"""Export a network to ONNX, with int8 in as many layers as leave its vectors right.

This runs as a program of its own: the exporters warn, log and set up the root logger, and no
thread can stop them without changing its whole process.
"""

import logging
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from steerable_ingest.encoders import MIN_AGREEMENT
from steerable_ingest.encoders.cache import Inputs, open_session, record
from steerable_ingest.encoders.canvas import drawn_image, nearest_canvas, padded, photo_like
from steerable_ingest.encoders.network import Network, build_network
from steerable_ingest.errors import IngestError
from steerable_ingest.files import replacing

# These always stay in float, since a first transformer block has outliers that int8 cannot hold.
# It costs 5% of the speed, and lifts DINOv2-S's worst cosine with the float model from .90 to .99.
FIRST_LAYERS = 4
PICTURES = 6


def export_int8(network: Network, path: Path) -> list[str]:
    """Leave the layers with the worst outliers in float, twice as many at each try, until int8
    agrees with float. Return those layers."""
    trials = _trials(network)
    with tempfile.TemporaryDirectory() as folder:
        model, in_float = _traced(network), Path(folder, "float.onnx")
        weights = {initializer.name for initializer in model.graph.initializer}
        layers = [n for n in model.graph.node if n.op_type == "MatMul" and n.input[1] in weights]
        onnx.save(model, in_float, save_as_external_data=True)  # one file holds only 2 GB
        expected, outliers = _run_in_float(model, layers, trials, Path(folder, "watched.onnx"))
        names = [layer.name for layer in layers]
        suspects = sorted(names[FIRST_LAYERS:], key=outliers.__getitem__, reverse=True)
        count = 0
        while True:
            kept = names[:FIRST_LAYERS] + suspects[:count]
            quantize_dynamic(
                in_float,
                path,
                nodes_to_exclude=kept,
                op_types_to_quantize=["MatMul"],
                weight_type=QuantType.QInt8,
                per_channel=True,
                reduce_range=True,  # avoids overflow on CPUs without VNNI
            )
            if count >= len(suspects) or _agrees(path, trials, expected):
                return kept
            count = 2 * count or 1


def _trials(network: Network) -> list[Inputs]:
    trials: list[Inputs] = []
    for picture in [drawn_image(), *map(photo_like, range(PICTURES))]:
        canvas = nearest_canvas(picture, network.canvases)
        pixels = padded(picture, network.canvases[canvas])
        trials.append({"pixels": pixels[None], "canvas": np.array([canvas], np.int64)})
    return trials


def _traced(network: Network) -> onnx.ModelProto:
    free = torch.export.Dim.DYNAMIC
    program = torch.onnx.export(
        network,
        network.example(),
        input_names=["pixels", "canvas"],
        dynamic_shapes=({1: free, 2: free}, None) if len(network.canvases) > 1 else None,
        opset_version=20,
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    # The quantizer transposes some weights, and then trips over their recorded shapes.
    del model.graph.value_info[:]
    return model


def _run_in_float(
    model: onnx.ModelProto, layers: list[onnx.NodeProto], trials: list[Inputs], path: Path
) -> tuple[list[Any], dict[str, float]]:
    """Return each trial's taps, and how large the outliers in each layer's input are.

    One int8 scale serves a whole input, so what counts is its range against a usual token's spread.
    """
    taps = [output.name for output in model.graph.output]
    inputs = [layer.input[0] for layer in layers]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in set(inputs) - set(taps))
    onnx.save(model, path)
    session, expected, outliers = open_session(path), [], []
    for trial in trials:
        outputs = session.run(taps + inputs, trial)
        expected.append(outputs[: len(taps)])
        outliers.append([np.ptp(x) / np.median(x.std(axis=-1)) for x in outputs[len(taps) :]])
    return expected, dict(zip((n.name for n in layers), np.max(outliers, axis=0), strict=True))


def _agrees(path: Path, trials: list[Inputs], expected: list[Any]) -> bool:
    """Every tap must agree on average, and so must the one vector that a fingerprint holds."""
    session = open_session(path)
    cosines = [
        list(map(_cosine, session.run(None, trial), taps))
        for trial, taps in zip(trials, expected, strict=True)
    ]
    return bool(np.mean(cosines, axis=0).min() >= MIN_AGREEMENT and cosines[0][0] >= MIN_AGREEMENT)


def _cosine(a: Any, b: Any) -> float:
    return float(np.vdot(a, b) / np.linalg.norm(a) / np.linalg.norm(b))


def main(name: str, patches: str, path: str) -> None:
    """Export a model into the cache, or print why that failed."""
    logging.disable()
    try:
        network = build_network(name, int(patches))
        with replacing(Path(path)) as draft:
            export_int8(network, draft)
        record(Path(path), network.card())
        return
    except IngestError as error:
        print(error)
    except OSError as error:
        print(f"cannot write the export ({error}). Free some space, or set STEER_CACHE or TMPDIR.")
    sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
