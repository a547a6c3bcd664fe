"""Writes PyTorch models as ONNX."""

import io

import onnx
import torch
from torch import Tensor, nn


def to_onnx(model: nn.Module, example: Tensor, free_axes: dict[str, list[str]]) -> bytes:
    """`free_axes` names the input and then each output, with the leading axes that vary from call to call."""
    name, *outputs = free_axes
    buffer = io.BytesIO()
    torch.onnx.export(
        model,
        (example[:1],),
        buffer,
        dynamo=False,
        opset_version=17,
        input_names=[name],
        output_names=outputs,
        dynamic_axes={tensor: dict(enumerate(axes)) for tensor, axes in free_axes.items()},
    )
    graph = onnx.load_from_string(buffer.getvalue())
    graph.ir_version = 8
    return bytes(graph.SerializeToString())
