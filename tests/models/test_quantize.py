from dataclasses import replace

import numpy as np
import onnx
import pytest

from rsgeo.engine.onnx_runtime import OnnxRuntime
from rsgeo.errors import ModelError
from rsgeo.models.catalogue import load_model, shipped_models
from rsgeo.models.file import RANGES_KEY, with_note
from rsgeo.models.quantize import quantized_graph
from tests.support import town_windows

INTEGER_KERNELS = {
    "QLinearConv": 3,
    "DynamicQuantizeMatMul": 1,
}  # and which input their weights are


def with_ranges(text):
    model = load_model("trees-fast")
    return replace(model, content=with_note(model.graph(), RANGES_KEY, text))


@pytest.mark.parametrize("name", shipped_models())
def test_integers_keep_the_field_and_cannot_overflow_without_vnni(name):
    model = load_model(name)
    windows, runtime = town_windows(model.card), OnnxRuntime(model)
    exact, rounded = OnnxRuntime(model, quantized=False)(windows), runtime(windows)
    assert np.corrcoef(exact.ravel(), rounded.ravel())[0, 1] > 0.98
    assert np.array_equal(runtime(windows[1:]), rounded[1:])  # whatever else is in the batch

    graph = onnx.load_model_from_string(quantized_graph(model)).graph
    stored = {tensor.name: tensor for tensor in graph.initializer}
    bodies = [each.g for node in graph.node for each in node.attribute if each.name == "body"]
    kernels = [
        onnx.numpy_helper.to_array(stored[node.input[INTEGER_KERNELS[node.op_type]]])
        for part in (graph, *bodies)
        for node in part.node
        if node.op_type in INTEGER_KERNELS
    ]
    assert len(kernels) > 30
    assert 2 * 255 * max(int(np.abs(kernel).max()) for kernel in kernels) < 2**15


@pytest.mark.parametrize(("name", "scans"), [("roads-best", 15), ("count-swincounter", 0)])
def test_only_mlps_over_rows_of_pixels_run_row_by_row(name, scans):
    graph = onnx.load_model_from_string(quantized_graph(load_model(name))).graph
    kinds = [node.op_type for node in graph.node]
    assert kinds.count("Scan") == scans
    assert ("Gelu" in kinds) == (not scans)


def test_a_convolutional_model_without_ranges_runs_in_floating_point():
    model = with_ranges("")
    windows = town_windows(model.card)
    assert np.array_equal(OnnxRuntime(model)(windows), OnnxRuntime(model, quantized=False)(windows))


@pytest.mark.parametrize("text", ["{", "[1]", '{"other": {}}'])
def test_damaged_ranges_are_refused(text):
    with pytest.raises(ModelError, match="damaged"):
        OnnxRuntime(with_ranges(text))
