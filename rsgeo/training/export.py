"""From a trained network to a model file."""

import copy
import logging
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from rsgeo.models.card import Card
from rsgeo.models.file import INPUT_NAME, OUTPUT_NAME, write_model
from rsgeo.nets.factory import Network

_OPSET = 18


def export_model(network: Network, card: Card, path: Path) -> None:
    network = copy.deepcopy(network).cpu().eval()
    example = torch.zeros(2, 3, 4 * card.size_multiple, 6 * card.size_multiple, dtype=torch.uint8)
    sizes = {
        0: torch.export.Dim("batch"),
        2: card.size_multiple * torch.export.Dim("rows"),
        3: card.size_multiple * torch.export.Dim("columns"),
    }
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network,
            (example,),
            input_names=[INPUT_NAME],
            output_names=[OUTPUT_NAME],
            dynamic_shapes=(sizes,),
            opset_version=_OPSET,
            dynamo=True,
            optimize=False,  # optimising would fold and rename the tensors that PyTorch reloads
            verbose=False,
        )
    assert program is not None
    graph = program.model_proto
    _drop_debug_notes(graph.graph)
    _drop_zero_biases(graph.graph)
    _halve_kernels(graph.graph)
    write_model(graph, card, path)


def _drop_debug_notes(graph: onnx.GraphProto) -> None:
    """The exporter's notes hold stack traces, and with them the trainer's folder names."""
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")


def _drop_zero_biases(graph: onnx.GraphProto) -> None:
    """The exporter builds a bias of zeros at run time for a convolution that has none.

    That stops ONNX Runtime from folding the batch norm after it, and halves its speed.
    """
    expanded = {node.output[0] for node in graph.node if node.op_type == "Expand"}
    for node in graph.node:
        if node.op_type in ("Conv", "ConvTranspose") and expanded.intersection(node.input[2:]):
            del node.input[2]
    needed = {output.name for output in graph.output}
    for position, node in reversed(list(enumerate(graph.node))):
        if needed.intersection(node.output):
            needed.update(node.input)
        else:
            del graph.node[position]


def _halve_kernels(graph: onnx.GraphProto) -> None:
    """Store kernels as float16 behind a Cast. Small tensors keep their range and precision."""
    widened = {}
    for tensor in graph.initializer:
        values = onnx.numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.ndim > 1 and values.size > 256:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), tensor.name))
            widened[tensor.name] = f"{tensor.name}.float32"
    for node in graph.node:
        node.input[:] = [widened.get(name, name) for name in node.input]
    for stored, used in widened.items():
        cast = onnx.helper.make_node("Cast", [stored], [used], to=onnx.TensorProto.FLOAT)
        graph.node.insert(0, cast)
