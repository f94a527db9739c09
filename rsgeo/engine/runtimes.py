"""Running a network: ONNX Runtime on the CPU, PyTorch on a GPU."""

import os
from itertools import product
from typing import Protocol

import numpy as np

from rsgeo.arrays import Array
from rsgeo.errors import ModelError
from rsgeo.models.file import INPUT_NAME, OUTPUT_NAME, Model

# ONNX Runtime reads this when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime

_BATCH_PIXELS = 6 * 224**2  # small windows go several at a time


class Runtime(Protocol):
    """Maps (batch, 3, rows, columns) uint8 to a float32 field. Any thread may call it."""

    name: str
    batch_size: int

    def __call__(self, windows: Array) -> Array: ...


class OnnxRuntime:
    """It runs on the calling thread: windows scale better than operators do."""

    name = "cpu (ONNX Runtime)"

    def __init__(self, model: Model) -> None:
        self._path = model.path
        self.batch_size = max(1, _BATCH_PIXELS // model.card.window**2)
        onnxruntime.disable_telemetry_events()
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        settings.log_severity_level = 4
        # A memory plan is made for each window shape, and the raster's edges bring several.
        settings.enable_mem_pattern = False
        try:
            self._session = onnxruntime.InferenceSession(
                model.content, settings, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # its errors share no base class
            raise ModelError(f"ONNX Runtime can't load {model.path}: {error}") from error

    def __call__(self, windows: Array) -> Array:
        try:
            field: Array = self._session.run([OUTPUT_NAME], {INPUT_NAME: windows})[0]
        except Exception as error:
            raise ModelError(f"ONNX Runtime can't run {self._path}: {error}") from error
        return field


class FlipsAndTurns:
    """The mean of a runtime's answers to a window's eight orientations."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime, self.name, self.batch_size = runtime, runtime.name, runtime.batch_size

    def __call__(self, windows: Array) -> Array:
        fields = []
        for turns, step in product(range(4), (1, -1)):
            seen = np.ascontiguousarray(np.rot90(windows[..., ::step], turns, (2, 3)))
            fields.append(np.rot90(self._runtime(seen), -turns, (2, 3))[..., ::step])
        return np.mean(fields, axis=0)


def start_runtime(model: Model, device: str, tta: bool = False) -> Runtime:
    runtime: Runtime
    if device == "cpu":
        runtime = OnnxRuntime(model)
    else:
        from rsgeo.engine.torch_runtime import TorchRuntime

        runtime = TorchRuntime(model, device)
    return FlipsAndTurns(runtime) if tta else runtime
