"""Deriving from a model file the graph that the CPU runs, which computes in 8-bit integers.

A transformer's linear layers take the range of each input as it comes. Convolutions need ranges
that were measured beforehand, so those of a file that has none stay in floating point.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rsgeo.arrays import Array
from rsgeo.errors import ModelError
from rsgeo.models.file import INPUT_NAME, RANGES_KEY, Model, read_note
from rsgeo.models.graph_editing import Editor, drop_unused
from rsgeo.models.row_scan import scan_mlps_by_row

_CONTRIB = "com.microsoft"  # ONNX Runtime's own operators
# Without VNNI, x86 adds pairs of products in 16 bits, which weights of a full byte overflow.
_LARGEST_WEIGHT = 63
# ONNX Runtime's quick convolution takes inputs in fours and outputs in sixteens.
_INPUT_MULTIPLE, _OUTPUT_MULTIPLE = 4, 16


@dataclass(frozen=True)
class _Bytes:
    """A tensor of uint8 whose values mean `scale * (value - zero)`."""

    name: str
    scale: np.float32
    zero: np.uint8

    @property
    def inputs(self) -> list[Any]:
        return [self.name, self.scale, self.zero]


def quantized_graph(model: Model) -> bytes:
    proto = model.graph()
    try:
        _rewrite(Editor(proto.graph), json.loads(read_note(proto, RANGES_KEY) or "{}"))
    except (LookupError, StopIteration, TypeError, ValueError) as error:
        raise ModelError(
            f"{model.path} is damaged: its graph and its ranges don't fit together ({error!r})."
        ) from error
    scan_mlps_by_row(proto.graph)
    proto.opset_import.add(domain=_CONTRIB, version=1)
    return bytes(proto.SerializeToString())


def _rewrite(editor: Editor, ranges: Mapping[str, Any]) -> None:
    if unknown := set(ranges) - set(editor.makers):
        raise KeyError(min(unknown))
    convolutions = _Convolutions(editor, ranges)
    replaced: set[str] = set()
    for node in editor.nodes:
        if node.output[0] in replaced:  # those before it in its chain are dropped as unused
            continue
        if node.op_type == "MatMul" and editor.is_constant(node.input[1]):
            replaced.add(_write_linear(editor, node))
        elif not (written := convolutions.write(node)):
            editor.written.append(node)
        else:
            replaced.add(written)
    editor.replace_nodes()
    drop_unused(editor.graph)


def measured_tensors(graph: Any) -> list[str]:
    """The tensors whose ranges `quantized_graph` needs. What is not among them stays in float32.

    A run of integer operators starts at a convolution with a batch norm, whose ranges are tame.
    """
    editor, in_bytes, names = Editor(graph), set[str](), []
    for node in editor.nodes:
        chain = _with_followers(editor, node)
        output, is_fed = chain[-1].output[0], [name in in_bytes for name in node.input]
        has_norm = any(each.op_type == "BatchNormalization" for each in chain[1:])
        if node.op_type == "Conv" and (is_fed[0] or has_norm):
            if not is_fed[0] and not _reads_pixels(editor, node):
                names.append(node.input[0])
            names.append(output)
            in_bytes.add(output)
        elif node.op_type == "Add" and all(is_fed):
            names.append(output)
            in_bytes.add(output)
        elif node.op_type == "Resize" and is_fed[0]:
            in_bytes.add(output)
    return list(dict.fromkeys(names))


def logits_tensor(graph: Any) -> str | None:
    """The tensor whose values the output is the sigmoid of, if it is one."""
    makers = Editor(graph).makers
    node = makers[graph.output[0].name]
    if node.op_type != "Sigmoid":
        return None
    while (node := makers[node.input[0]]).op_type in ("Cast", "DepthToSpace", "Identity"):
        pass
    return str(node.output[0])


def _reads_pixels(editor: Editor, node: Any) -> bool:
    """Whether nothing but the normalisation lies between the input and this node."""
    name = node.input[0]
    for kind in ("Mul", "Sub", "Cast"):
        if name not in editor.makers or editor.makers[name].op_type != kind:
            return False
        name = editor.makers[name].input[0]
    return bool(name == INPUT_NAME)


def _write_linear(editor: Editor, node: Any) -> str:
    weights, scales = quantize_rows(editor.constant(node.input[1]).T)
    output, bias = node.output[0], []
    if (add := editor.only_reader(output, "Add")) and editor.is_constant(add.input[1]):
        output, bias = add.output[0], ["", add.input[1]]
    inputs = [node.input[0], weights.T, scales, *bias]
    return editor.write("DynamicQuantizeMatMul", inputs, output, domain=_CONTRIB)


class _Convolutions:
    """Keeps tensors in bytes from the pixels on, for as long as the operators allow."""

    def __init__(self, editor: Editor, ranges: Mapping[str, Any]) -> None:
        self._editor, self._ranges = editor, ranges
        self._in_bytes: dict[str, _Bytes] = {}

    def write(self, node: Any) -> str | None:
        """The name of the last tensor that its integer form stands for, if it has such a form."""
        is_measured = _with_followers(self._editor, node)[-1].output[0] in self._ranges
        if node.op_type == "Conv" and is_measured:
            return self._convolution(node)
        given = [self._in_bytes.get(name) for name in node.input]
        if node.op_type == "Add" and is_measured and given[0] and given[1]:
            result = self._measured(node.output[0])
            inputs = [*given[0].inputs, *given[1].inputs, result.scale, result.zero]
            self._editor.write("QLinearAdd", inputs, result.name, domain=_CONTRIB)
            return self._offer(node.output[0], result)
        if node.op_type == "Resize" and given[0]:
            result = replace(given[0], name=f"{node.output[0]}.bytes")
            self._editor.written.append(node)
            self._editor.write("QuantizeLinear", [node.output[0], *result.inputs[1:]], result.name)
            self._in_bytes[node.output[0]] = result
            return str(node.output[0])
        return None

    def _convolution(self, node: Any) -> str:
        editor, chain = self._editor, _with_followers(self._editor, node)
        weights, bias = _folded(editor, chain)
        source = self._in_bytes.get(node.input[0])
        if source is None and _reads_pixels(editor, node):
            source, weights, bias = self._from_pixels(node, weights, bias)
        elif source is None:
            source = self._in_bytes[node.input[0]] = self._measured(node.input[0])
            editor.write("QuantizeLinear", [node.input[0], *source.inputs[1:]], source.name)
        channels, output = len(weights), chain[-1].output[0]
        result, is_dense = self._measured(output), editor.attribute(node, "group").i == 1
        spare = -channels % _OUTPUT_MULTIPLE if is_dense else 0
        weights = np.pad(weights, [(0, spare), (0, 0), (0, 0), (0, 0)])
        bias = np.pad(bias, (0, spare))
        kernels, scales = quantize_rows(weights)
        if known := self._ranges.get(node.input[0]):  # undo what rounding does to the mean
            means = np.reshape(known["means"], (1, -1, 1, 1) if is_dense else (-1, 1, 1, 1))
            bias = bias + ((weights - kernels * scales[:, None, None, None]) * means).sum((1, 2, 3))
        offsets = np.rint(bias / (scales * source.scale))
        inputs = [*source.inputs, kernels, scales, np.zeros(len(scales), np.int8)]
        inputs += [result.scale, result.zero, offsets.clip(-(2**30), 2**30).astype(np.int32)]
        name = result.name + ".padded" * bool(spare)
        editor.write("QLinearConv", inputs, name, attributes_of=node)
        if spare:
            editor.write("Slice", [name, *np.array([[0], [channels], [1]], np.int64)], result.name)
        return self._offer(output, result)

    def _from_pixels(self, node: Any, weights: Array, bias: Array) -> tuple[_Bytes, Array, Array]:
        """The first convolution reads the pixels as they are; its weights do the normalising."""
        editor = self._editor
        scaling = editor.makers[node.input[0]]
        mean = editor.constant(editor.makers[scaling.input[0]].input[1])
        weights = weights * editor.constant(scaling.input[1])
        zero, spare = np.uint8(mean.mean()), -weights.shape[1] % _INPUT_MULTIPLE
        pads = np.array([0, 0, 0, 0, 0, spare, 0, 0], np.int64)
        name = editor.write("Pad", [INPUT_NAME, pads], f"{node.output[0]}.pixels")
        return (
            _Bytes(name, np.float32(1), zero),
            np.pad(weights, [(0, 0), (0, spare), (0, 0), (0, 0)]),
            bias + (weights * (zero - mean)).sum(axis=(1, 2, 3)),
        )

    def _measured(self, name: str) -> _Bytes:
        """After a ReLU the range starts at zero, so that rounding into it does the ReLU's work."""
        known = self._ranges[name]
        low, high = min(known["low"], 0), max(known["high"], 1e-6)
        scale = (high - low) / 255
        return _Bytes(f"{name}.bytes", np.float32(scale), np.uint8(round(-low / scale)))

    def _offer(self, name: str, result: _Bytes) -> str:
        """To integer operators, and as floats to any other."""
        self._in_bytes[name] = result
        return self._editor.write("DequantizeLinear", result.inputs, name)


def _with_followers(editor: Editor, node: Any) -> list[Any]:
    chain = [node]
    for kind in ("BatchNormalization", "Relu") if node.op_type == "Conv" else ():
        if follower := editor.only_reader(chain[-1].output[0], kind):
            chain.append(follower)
    return chain


def _folded(editor: Editor, chain: list[Any]) -> tuple[Array, Array]:
    """The weights and bias of a convolution, with its batch norm's work in them."""
    weights, *given = map(editor.constant, filter(None, chain[0].input[1:]))
    bias = given[0] if given else np.zeros(len(weights), np.float32)
    for norm in (node for node in chain if node.op_type == "BatchNormalization"):
        gain, shift, mean, variance = map(editor.constant, norm.input[1:])
        gain = gain / np.sqrt(variance + editor.attribute(norm, "epsilon").f)
        weights, bias = weights * gain[:, None, None, None], (bias - mean) * gain + shift
    return weights, bias


def quantize_rows(weights: Array) -> tuple[Array, Array]:
    """The weights as int8, and a scale for each output."""
    rows = weights.reshape(len(weights), -1)
    scales = np.maximum(np.maximum(rows.max(axis=1), -rows.min(axis=1)), 1e-5) / _LARGEST_WEIGHT
    steps = rows / scales[:, None]
    return np.rint(steps, out=steps).astype(np.int8).reshape(weights.shape), scales
