"""The networks as ONNX graphs with 8-bit convolutions."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import fx, nn

from ...arrays import Array
from . import networks
from .networks import GateNetwork, Layer, StackNetwork
from .shapes import BODY_SHAPE, GATE_SHAPE, STACK_SHAPE

OPSET, IR_VERSION = 13, 7  # old enough for the oldest ONNX Runtime that the package admits
# Without VNNI, x86 adds pairs of products in 16 bits, which 8-bit weights can overflow and 7-bit ones cannot.
WEIGHT_LIMIT = 63
CHANNELS_LAST, CHANNELS_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]
INPUT_CODE = (np.float32(1 / 127), np.uint8(128))  # scale and zero point
ACTIVATION_CODE = (np.float32(networks.CEILING / 255), np.uint8(0))


class Graph:
    """Builds a graph with the inputs that `network.Network` feeds."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape = shape
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def __call__(self, operator: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Add a node. An input is the name of a tensor, or a constant."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = name or f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def _constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def serialised(self, outputs: dict[str, tuple[int, ...]]) -> bytes:
        """`outputs` gives each one's shape for one window."""

        def tensors(shapes: dict[str, tuple[int, ...]]) -> list[onnx.ValueInfoProto]:
            return [
                helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["N", *shape])
                for name, shape in shapes.items()
            ]

        inputs = tensors({"depth": (1, *self.shape), "geometry": (3,)})
        graph = helper.make_graph(self.nodes, "depth_body_detector", inputs, tensors(outputs), self.constants)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)
        onnx.checker.check_model(model)
        return bytes(model.SerializeToString())


def export_gate(network: GateNetwork) -> bytes:
    graph = Graph(GATE_SHAPE)
    [features] = traced(graph, network)
    weight, bias = map(np.stack, zip(*map(parameters_of, (network.head, network.second_head)), strict=True))
    graph("Sigmoid", linear(graph, features, weight[:, 0], bias[:, 0]), name="scores")
    corners = (
        (weight[:, 1:5] * networks.BOX_STEP).reshape(8, -1),
        (bias[:, 1:5] * networks.BOX_STEP + networks.USUAL_BOX).ravel(),
    )
    graph("Reshape", linear(graph, features, *corners), [-1, 2, 4], name="boxes")
    planes = graph("Gemm", "geometry", [[0.0, 0], [0, 0], [1, 1]], linear(graph, features, weight[:, 5], bias[:, 5]))
    graph("Clip", planes, 0.2, name="distances")
    return graph.serialised({"scores": (2,), "boxes": (2, 4), "distances": (2,)})


def export_stack(network: StackNetwork, svm: tuple[Array, float] | None) -> bytes:
    """With the folded PCA/SVM as (weights, bias); without it, the graph gives its features in place of scores."""
    graph = Graph(STACK_SHAPE)
    features, rebuilt = traced(graph, network)

    # Pick the body's channel out of the blocks; ONNX Runtime holds them channels last, so the transpose is free.
    rows, columns = np.indices(BODY_SHAPE)
    blocks = (rows // 2 * (BODY_SHAPE[1] // 2) + columns // 2) * network.inversion.conv.out_channels
    flat = graph("Flatten", graph("Transpose", rebuilt, perm=CHANNELS_LAST))
    body = graph("Gather", flat, blocks + rows % 2 * 2 + columns % 2, axis=1)
    level = np.uint8(networks.BODY_LEVEL / ACTIVATION_CODE[0])
    graph("DequantizeLinear", body, networks.BODY_GAIN * ACTIVATION_CODE[0], level, name="bodies")
    weight, bias = parameters_of(network.head)
    linear(graph, features, weight[1:] * networks.BOX_STEP, bias[1:] * networks.BOX_STEP + networks.USUAL_BOX, "boxes")
    verdict: dict[str, tuple[int, ...]]
    if svm:
        verdict = {_score(graph, features, *svm): ()}
    else:
        verdict = {graph("Mul", features, ACTIVATION_CODE[0]): (network.head.in_features,)}
    return graph.serialised({**verdict, "boxes": (4,), "bodies": BODY_SHAPE})


class _Tracer(fx.Tracer):
    traced_func_name = "trunk"

    def is_leaf_module(self, module: nn.Module, name: str) -> bool:
        return isinstance(module, Layer)


def traced(graph: Graph, network: nn.Module) -> tuple[str, ...]:
    """Add the encoding and the network's `trunk`, and return the trunk's outputs.

    Feature maps stay in the 8-bit code. Flattened features become floats, in steps of that code.
    """
    tensors: dict[fx.Node, str] = {}
    sizes: dict[fx.Node, Any] = {}  # rows and columns
    channels: dict[fx.Node, int] = {}
    *nodes, output = _Tracer().trace(network).nodes
    for node in nodes[1:]:
        source = node.all_input_nodes[0]
        size = sizes[node] = sizes.get(source, np.array(graph.shape))
        if node.op == "call_module":
            layer: Any = network.get_submodule(node.target)
            conv = layer.conv
            channels[node] = conv.out_channels
            sizes[node] = (size + 2 * np.array(conv.padding) - conv.kernel_size) // conv.stride + 1
            if source.op == "placeholder":
                tensors[node] = _opening(graph, layer)
            elif sizes[node].max() == 1:
                tensors[node] = _dense(graph, layer, tensors[source], size.max() > 1)
            else:
                geometry = {"strides": conv.stride, "pads": conv.padding * 2}
                tensors[node] = _convolved(graph, tensors[source], ACTIVATION_CODE, *_folded(layer), **geometry)
        elif node.target is nn.functional.interpolate:
            sizes[node] = (size * node.kwargs["scale_factor"]).astype(int)
            tensors[node] = _enlarged(graph, tensors[source], size, sizes[node], channels[source])
        elif node.target is torch.cat:
            tensors[node] = graph("Concat", *(tensors[part] for part in node.all_input_nodes), axis=1)
        elif node.target is nn.functional.hardtanh:  # the 8-bit code has clipped already
            tensors[node] = tensors[source]
        elif node.target == "flatten":
            rows = graph("Flatten", graph("Transpose", tensors[source], perm=CHANNELS_LAST), axis=3)
            tensors[node] = graph("Cast", rows, to=onnx.TensorProto.FLOAT)
        else:
            raise NotImplementedError(f"{node.target} has no 8-bit form")
    return tuple(tensors[node] for node in output.args[0])


def _encoded(graph: Graph) -> str:
    """`networks.encode` in the operators that ONNX Runtime does fastest; quantising does its clipping."""
    (scale, zero), (rows, columns) = INPUT_CODE, graph.shape
    # A leaky unit that leaks backwards pushes holes and the outside far away.
    pushed = graph("LeakyRelu", graph("Sub", "depth", 0.0005), alpha=-1e5)
    relative = graph("Sub", pushed, graph("Gather", "geometry", [[[2]]], axis=1))
    size = graph("Gather", "geometry", [[[0], [1]]], axis=1)
    size = graph("QuantizeLinear", size, np.float32(2 * scale), np.uint8(1))  # this zero point subtracts the 1
    channels = (
        *(graph("QuantizeLinear", relative, scale * span, zero) for span in networks.DEPTH_SPANS),
        graph("QuantizeLinear", "depth", 1e-6, zero),  # saturates to its sign
        graph("Reshape", graph("Expand", size, [1, rows // 2, 2, columns]), [-1, 1, rows, columns]),
    )
    return graph("Concat", *channels, axis=1)


def _opening(graph: Graph, layer: Any) -> str:
    """The first layer, on the encoded window.

    With four channels, ONNX Runtime spends longer finding a kernel's pixels than multiplying them. So each run of
    four pixels is viewed as one of 16 channels, which gives two outputs at once; the result is the same.
    """
    (rows, columns), (weight, bias) = graph.shape, _folded(layer)
    spread = np.zeros((2, len(weight), 3, 8, 4), np.float32)  # output of the pair, filter, row, column, channel
    for output in range(2):
        spread[output, :, :, 3 + 2 * output : 6 + 2 * output] = weight.transpose(0, 2, 3, 1)
    weight = spread.reshape(-1, 3, 2, 4, 4).transpose(0, 4, 3, 1, 2).reshape(-1, 16, 3, 2)
    # A run keeps each channel's four bytes together, which transposes five times as fast as single bytes.
    runs = graph("Transpose", graph("Reshape", _encoded(graph), [0, 4, -1, 4]), perm=[0, 2, 1, 3])
    runs = graph("Transpose", graph("Reshape", runs, [0, rows, columns // 4, 16]), perm=CHANNELS_FIRST)
    pairs = _convolved(graph, runs, INPUT_CODE, weight, np.tile(bias, 2), strides=[2, 1], pads=[1, 1, 0, 0])
    return _viewed(graph, pairs, [0, rows // 2, columns // 2, len(bias)])


def _dense(graph: Graph, layer: Layer, tensor: str, is_first: bool) -> str:
    """A layer that spans its whole input. All windows become pixels of one image, so that the weights are read once."""
    weight, bias = _folded(layer)
    weight = weight.transpose(0, 2, 3, 1).reshape(len(bias), -1, 1, 1)
    tensor = _viewed(graph, tensor, [1, -1, 1, weight.shape[1]]) if is_first else tensor
    return _convolved(graph, tensor, ACTIVATION_CODE, weight, bias)


def _enlarged(graph: Graph, tensor: str, before: Array, after: Array, channels: int) -> str:
    """Nearest-neighbour enlargement. `Gather` copies whole pixels, where `Resize` would copy each channel."""
    rows, columns = np.indices(after.tolist()) // (after // before)[:, None, None]
    pixels = graph("Reshape", graph("Transpose", tensor, perm=CHANNELS_LAST), [-1, before.prod(), channels])
    return graph("Transpose", graph("Gather", pixels, rows * before[1] + columns, axis=1), perm=CHANNELS_FIRST)


def _viewed(graph: Graph, tensor: str, shape: list[int]) -> str:
    """Reshape with channels last. ONNX Runtime holds them so, and drops both transposes."""
    reshaped = graph("Reshape", graph("Transpose", tensor, perm=CHANNELS_LAST), shape)
    return graph("Transpose", reshaped, perm=CHANNELS_FIRST)


def _convolved(graph: Graph, tensor: str, code: tuple[Any, Any], weight: Array, bias: Array, **geometry: Any) -> str:
    scales = np.abs(weight).max(axis=(1, 2, 3)).clip(1e-4) / WEIGHT_LIMIT
    whole_weight = np.rint(weight / scales[:, None, None, None]).astype(np.int8)
    whole_bias = np.rint(bias / (scales * code[0])).astype(np.int32)
    coded_weight = (whole_weight, scales, np.zeros(len(scales), np.int8))
    return graph("QLinearConv", tensor, *code, *coded_weight, *ACTIVATION_CODE, whole_bias, **geometry)


def _folded(layer: Layer) -> tuple[Array, Array]:
    weight, bias = (tensor.detach().cpu().numpy() for tensor in layer.folded())
    return weight, bias


def parameters_of(head: nn.Linear) -> tuple[Array, Array]:
    return head.weight.detach().cpu().numpy(), head.bias.detach().cpu().numpy()


def linear(graph: Graph, features: str, weight: Array, bias: Array, name: str = "") -> str:
    return graph("Gemm", features, weight.T * ACTIVATION_CODE[0], bias, name=name)


def _score(graph: Graph, features: str, weight: Array, bias: float) -> str:
    logits = linear(graph, features, weight[None], np.array([bias]))
    return graph("Sigmoid", graph("Reshape", logits, [-1]), name="scores")
