"""From a module that takes one window to an ONNX graph that takes any number."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from onnx import helper
from torch import nn
from tqdm import tqdm

from ...arrays import Array
from ...stages.network import BATCH
from .layers import WINDOW

OPSET, IR_VERSION = 17, 8


def export_per_window(module: nn.Module, inputs: Mapping[str, Sequence[int]], outputs: Sequence[str]) -> bytes:
    """`inputs` gives the shapes for one window. The graph scans the module over a first axis."""
    examples = tuple(torch.ones(*shape) for shape in inputs.values())
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # of this exporter, the one that writes opset 17
        torch.onnx.export(module, examples, file, dynamo=False, opset_version=OPSET)  # type: ignore[arg-type]
    body = onnx.load_from_string(file.getvalue()).graph
    # An input that the module ignores would be missing from the trace.
    assert len(body.input) == len(inputs)

    def batched(name: str, value: onnx.ValueInfoProto) -> onnx.ValueInfoProto:
        shape = [side.dim_value or None for side in value.type.tensor_type.shape.dim]
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["windows", *shape])

    graph = helper.make_graph(
        [helper.make_node("Scan", list(inputs), outputs, body=body, num_scan_inputs=len(inputs))],
        "windows",
        list(map(batched, inputs, body.input)),
        list(map(batched, outputs, body.output)),
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
    return bytes(model.SerializeToString())


def compiled(module: nn.Module) -> Callable[[Array], Array]:
    """The module as a function of (N, 120, 64) images, run by ONNX Runtime, which is twice as fast as torch."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(export_per_window(module, {"images": WINDOW}, ["results"]), options)
    return lambda images: in_batches(lambda batch: session.run(None, {"images": batch})[0], images)


def in_batches(function: Callable[[Any], Array], items: Array | Sequence[Any]) -> Array:
    """The function's joined results, with bounded memory, and a progress bar if they take long."""
    starts = tqdm(range(0, len(items), BATCH), unit="batch", leave=False, disable=None, delay=2)
    return np.concatenate([function(items[start : start + BATCH]) for start in starts])
