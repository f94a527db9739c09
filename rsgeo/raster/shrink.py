"""Reading a source as 8-bit pixels, averaged down by whole factors, in bounded memory."""

import cv2
import numpy as np
from rasterio.io import DatasetReader
from rasterio.windows import Window

from rsgeo.arrays import Array
from rsgeo.raster.grid import Box
from rsgeo.raster.source import Source
from rsgeo.raster.validity import read_valid

_CHUNK_SIDE = 2048


def choose_factors(
    overviews: list[int], ratios: tuple[float, float]
) -> tuple[int, tuple[int, int]]:
    """The overview to read, and the whole factors (across, down) to average it by."""
    # Averaging at least 2 by 2 hides how the overview was made, which is often by nearest pixel.
    overview = max((factor for factor in overviews if 2 * factor <= min(ratios) * 1.01), default=1)
    across, down = (max(1, int(ratio * 1.01 / overview)) for ratio in ratios)
    return overview, (across, down)


def read_shrunk(
    dataset: DatasetReader, source: Source, box: Box, overview: int, factors: tuple[int, int]
) -> Array:
    """Colour planes, then a plane that is 255 where valid. `box` is in shrunk pixels."""
    across, down = factors
    is_striped = dataset.block_shapes[0][1] >= dataset.width
    width = box.shape[1] if is_striped else max(1, _CHUNK_SIDE // across)
    height = max(1, _CHUNK_SIDE**2 // (min(width, box.shape[1]) * across * down))
    is_grey = len(source.bands.indexes) == 1 and source.bands.palette is None
    planes = np.empty((2 if is_grey else 4, *box.shape), np.uint8)
    step_across, step_down = across * overview, down * overview
    for chunk in box.tiles(height, width):
        window = Window.from_slices(
            (chunk.top * step_down, min(chunk.bottom * step_down, source.height)),
            (chunk.left * step_across, min(chunk.right * step_across, source.width)),
        )
        for plane, fine in zip(planes, _read(dataset, source, window, overview), strict=True):
            plane[chunk.within(box)] = _averaged(fine, chunk.shape, factors)
    return planes


def _read(dataset: DatasetReader, source: Source, window: Window, overview: int) -> list[Array]:
    bands = source.bands
    shape = (len(bands.indexes), -(-window.height // overview), -(-window.width // overview))
    values = dataset.read(bands.indexes, window=window, out_shape=shape)
    valid = read_valid(dataset, bands, source.validity, window, values)
    colours = (
        source.stretch.apply(values) if bands.palette is None else bands.palette[:3, values[0]]
    )
    return [*colours, valid.view(np.uint8) * np.uint8(255)]


def _averaged(plane: Array, shape: tuple[int, int], factors: tuple[int, int]) -> Array:
    if factors == (1, 1):
        return plane
    short_down = shape[0] * factors[1] - plane.shape[0]
    short_across = shape[1] * factors[0] - plane.shape[1]
    if short_down or short_across:
        plane = cv2.copyMakeBorder(plane, 0, short_down, 0, short_across, cv2.BORDER_REPLICATE)
    return cv2.resize(plane, shape[::-1], interpolation=cv2.INTER_AREA)
