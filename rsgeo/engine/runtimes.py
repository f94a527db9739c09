"""Running a network: ONNX Runtime on the CPU, PyTorch on a GPU."""

import os
from abc import ABC, abstractmethod
from itertools import product
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from rsgeo.arrays import Array
from rsgeo.errors import ModelError
from rsgeo.models.file import INPUT_NAME, OUTPUT_NAME, Model
from rsgeo.models.integers import integer_graph

# ONNX Runtime reads this when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

OnDevice: TypeAlias = Any  # an array or a tensor, which slice, add and multiply alike

_BATCH_PIXELS = 6 * 224**2  # small windows go several at a time


class Runtime(ABC):
    """Maps (batch, 3, rows, columns) uint8 to a float32 field. Any thread may call it."""

    name = "cpu"
    batch_size = 1

    @abstractmethod
    def predict(self, windows: Array) -> OnDevice: ...

    def __call__(self, windows: Array) -> Array:
        return self.to_host(self.predict(windows))

    def zeros(self, shape: tuple[int, ...]) -> OnDevice:
        return np.zeros(shape, np.float32)

    def to_device(self, array: Array) -> OnDevice:
        return array

    def to_host(self, values: OnDevice) -> Array:
        return np.asarray(values)

    def rest(self) -> None:  # noqa: B027 (most have none)
        """Hand back the working memory that it keeps between calls."""


def open_session(graph: bytes, path: Path) -> onnxruntime.InferenceSession:
    """It runs on the calling thread: windows scale better than operators do."""
    onnxruntime.disable_telemetry_events()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.log_severity_level = 4
    # A memory plan is made for each window shape, and the raster's edges bring several.
    settings.enable_mem_pattern = False
    try:
        return onnxruntime.InferenceSession(graph, settings, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no base class
        raise ModelError(f"ONNX Runtime can't load {path}: {error}") from error


class OnnxRuntime(Runtime):
    name = "cpu (ONNX Runtime)"

    def __init__(self, model: Model, *, in_integers: bool = True) -> None:
        self._path, self._least_side = model.path, model.card.size_multiple
        self.batch_size = max(1, _BATCH_PIXELS // model.card.window**2)
        self._session = open_session(
            integer_graph(model) if in_integers else model.content, model.path
        )

    def predict(self, windows: Array) -> Array:
        """One at a time, or the windows of a batch would share the ranges of their integers."""
        fields = [self._run(window[None], None) for window in windows]
        return np.concatenate(fields) if len(fields) > 1 else fields[0]

    def rest(self) -> None:
        shrinking = onnxruntime.RunOptions()
        shrinking.add_run_config_entry("memory.enable_memory_arena_shrinkage", "cpu:0")
        self._run(np.zeros((1, 3, self._least_side, self._least_side), np.uint8), shrinking)

    def _run(self, windows: Array, options: onnxruntime.RunOptions | None) -> Array:
        try:
            field: Array = self._session.run([OUTPUT_NAME], {INPUT_NAME: windows}, options)[0]
        except Exception as error:
            raise ModelError(f"ONNX Runtime can't run {self._path}: {error}") from error
        return field


class FlipsAndTurns(Runtime):
    """The mean of a runtime's answers to a window's eight orientations."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self.name, self.batch_size = runtime, runtime.name, runtime.batch_size

    def predict(self, windows: Array) -> Array:
        fields = []
        for turns, step in product(range(4), (1, -1)):
            seen = np.ascontiguousarray(np.rot90(windows[..., ::step], turns, (2, 3)))
            fields.append(np.rot90(self._runtime(seen), -turns, (2, 3))[..., ::step])
        return np.mean(fields, axis=0)

    def rest(self) -> None:
        self._runtime.rest()


def start_runtime(model: Model, device: str, tta: bool = False) -> Runtime:
    runtime: Runtime
    if device == "cpu":
        runtime = OnnxRuntime(model)
    else:
        from rsgeo.engine.torch_runtime import TorchRuntime

        runtime = TorchRuntime(model, device)
    return FlipsAndTurns(runtime) if tta else runtime
