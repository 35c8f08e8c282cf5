"""Export a network to ONNX with int8 weights."""

import warnings
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from steerable_ingest.encoders.network import Network
from steerable_ingest.encoders.pretrained import silenced

# The first transformer block has outliers that int8 cannot hold. Leaving its four layers in float
# costs 5% of the speed, and lifts DINOv2's worst cosine with the float model from .90 to .99.
FLOAT_LAYERS = 4


def export_int8(network: Network, path: Path) -> None:
    free = torch.export.Dim.DYNAMIC
    shapes = ({1: free, 2: free}, None) if len(network.canvases) > 1 else None
    with silenced(), warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            network.example(),
            input_names=["pixels", "canvas"],
            dynamic_shapes=shapes,
            opset_version=20,
            dynamo=True,
            verbose=False,
        )
        assert program is not None
        _quantize(program.model_proto, path)


def _quantize(model: onnx.ModelProto, path: Path) -> None:
    # The quantizer transposes some weights, and then trips over their recorded shapes.
    del model.graph.value_info[:]
    weights = {initializer.name for initializer in model.graph.initializer}
    layers = [n.name for n in model.graph.node if n.op_type == "MatMul" and n.input[1] in weights]
    quantize_dynamic(
        model,
        path,
        nodes_to_exclude=layers[:FLOAT_LAYERS],
        op_types_to_quantize=["MatMul"],
        weight_type=QuantType.QInt8,
        per_channel=True,
        reduce_range=True,  # avoids overflow on CPUs without VNNI
    )
