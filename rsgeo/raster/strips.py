"""Windows from a file that can only be decoded in whole rows."""

import tempfile
from collections import OrderedDict
from collections.abc import Callable
from threading import Lock
from typing import IO

import numpy as np

from rsgeo.arrays import Array
from rsgeo.errors import OutputError
from rsgeo.raster.box import Box

_BAND_ROWS = 512
_KEPT_BANDS = 10  # more than a row of blocks and its windows spans
_CHUNK_PIXELS = 2**20
_MAPPED_ROWS = 64  # what is mapped counts as memory


class StripCache:
    """Decodes each band of rows once, into a temporary file: a wide raster's would fill memory."""

    def __init__(self, extent: Box, planes: int) -> None:
        self._extent, self._planes = extent, planes
        self._bands: OrderedDict[int, IO[bytes]] = OrderedDict()
        self._lock = Lock()

    def read(self, box: Box, decode: Callable[[Box], Array]) -> Array:
        planes = np.empty((self._planes, *box.shape), np.uint8)
        for number in range(box.top // _BAND_ROWS, -(-box.bottom // _BAND_ROWS)):
            band = Box(number * _BAND_ROWS, 0, (number + 1) * _BAND_ROWS, self._extent.right)
            band &= self._extent
            with self._lock:
                file = self._file(number, band, decode)
                for part in (band & box).tiles(_MAPPED_ROWS, box.shape[1]):
                    shape = (part.shape[0], self._planes, band.shape[1])
                    offset = (part.top - band.top) * self._planes * band.shape[1]
                    rows = np.memmap(file, np.uint8, "r", offset, shape)
                    planes[:, *part.within(box)] = rows[..., part.left : part.right].swapaxes(0, 1)
        return planes

    def close(self) -> None:
        with self._lock:
            while self._bands:
                self._bands.popitem()[1].close()

    def _file(self, number: int, band: Box, decode: Callable[[Box], Array]) -> IO[bytes]:
        if number not in self._bands:
            file = tempfile.TemporaryFile()  # noqa: SIM115 (closed when it is dropped)
            for chunk in band.tiles(max(1, _CHUNK_PIXELS // band.shape[1]), band.shape[1]):
                content = decode(chunk).swapaxes(0, 1).tobytes()
                try:
                    file.write(content)
                    file.flush()
                except OSError as error:
                    folder = tempfile.gettempdir()
                    raise OutputError(f"Can't write in {folder}: {error.strerror}.") from error
            self._bands[number] = file
            if len(self._bands) > _KEPT_BANDS:
                self._bands.popitem(last=False)[1].close()
        self._bands.move_to_end(number)
        return self._bands[number]
