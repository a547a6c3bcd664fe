"""Writes PyTorch models as ONNX."""

import io

import onnx
import torch
from torch import Tensor, nn


def to_onnx(model: nn.Module, example: Tensor, free_axes: dict[str, list[str]]) -> bytes:
    """`free_axes` names the input and then each output, with the leading axes that vary from call to call."""
    name, *outputs = free_axes
    return export(model, {name: example[:1]}, outputs, free_axes)


def export(
    model: nn.Module, inputs: dict[str, Tensor], outputs: list[str], free_axes: dict[str, list[str]]
) -> bytes:
    """An axis that is not in `free_axes` is fixed at its size in `inputs`."""
    buffer = io.BytesIO()
    torch.onnx.export(
        model,
        tuple(inputs.values()),
        buffer,
        dynamo=False,
        opset_version=17,
        input_names=list(inputs),
        output_names=outputs,
        dynamic_axes={tensor: dict(enumerate(axes)) for tensor, axes in free_axes.items()},
    )
    graph = onnx.load_from_string(buffer.getvalue())
    graph.ir_version = 8
    return bytes(graph.SerializeToString())
