"""Running a network in PyTorch: batched, and in mixed precision on a GPU."""

from threading import Lock

import numpy as np
import torch

from rsgeo.arrays import Array
from rsgeo.errors import DeviceError
from rsgeo.models.file import Model
from rsgeo.nets.factory import load_network


class TorchRuntime:
    def __init__(self, model: Model, device: str) -> None:
        self._device = torch.device(device)
        self._network = load_network(model).to(self._device)
        self._busy = Lock()
        self.batch_size = 4
        is_cuda = self._device.type == "cuda"
        hardware = f"{torch.cuda.get_device_name(self._device)}, " if is_cuda else ""
        self.name = f"{device} ({hardware}PyTorch)"

    def __call__(self, windows: Array) -> Array:
        try:
            return self._forward(windows)
        except torch.OutOfMemoryError as error:
            if len(windows) == 1:
                raise DeviceError("The GPU is out of memory. Use --device cpu.") from error
        self.batch_size = len(windows) // 2
        return np.concatenate([self(half) for half in np.array_split(windows, 2)])

    def rest(self) -> None:
        """Its working memory is the GPU's, which nothing else in a run needs."""

    def _forward(self, windows: Array) -> Array:
        kind = self._device.type
        halved = torch.autocast(kind, torch.float16, enabled=kind != "cpu")
        with self._busy, torch.inference_mode(), halved:
            return self._network(torch.from_numpy(windows).to(self._device)).cpu().numpy()
