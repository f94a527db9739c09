"""Running a network: ONNX Runtime on the CPU, PyTorch on a GPU."""

from abc import ABC, abstractmethod
from itertools import product
from typing import Any, TypeAlias

import numpy as np

from rsgeo.arrays import Array
from rsgeo.engine.devices import choose_device
from rsgeo.models.file import Model

OnDevice: TypeAlias = Any  # an array or a tensor, which slice, add and multiply alike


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
    """`device` may be "auto", which turns to the CPU if the GPU's answers are no numbers."""
    runtime: Runtime
    if (chosen := choose_device(device)) == "cpu":
        from rsgeo.engine.onnx_runtime import OnnxRuntime

        runtime = OnnxRuntime(model)
    else:
        from rsgeo.engine.torch_runtime import TorchRuntime

        runtime = TorchRuntime(model, chosen, may_use_cpu=device == "auto")
    return FlipsAndTurns(runtime) if tta else runtime
