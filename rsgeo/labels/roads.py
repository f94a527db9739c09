"""Road labels on a ground grid, from a mask or from a line layer."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.labels.examples import is_vector
from rsgeo.labels.masks import MaskReader, mask_source
from rsgeo.raster.box import Box
from rsgeo.raster.grid import Grid
from rsgeo.raster.reader import GridReader, burn
from rsgeo.raster.source import Source
from rsgeo.raster.vectors import read_shapes

LINE_WIDTH_M = 7.0


class LineLabels:
    """Lines, in grid pixels."""

    def __init__(self, lines: Array, grid: Grid) -> None:
        self.lines = lines = shapely.get_parts(lines[shapely.length(lines) > 0])
        self._radius = LINE_WIDTH_M / 2 / grid.gsd
        self._tree = shapely.STRtree(lines)

    def read(self, box: Box) -> tuple[Array, Array]:
        """Where there is road, and where that is known."""
        around = box.grown(int(self._radius) + 2)
        bounds = (around.left, around.top, around.right, around.bottom)
        near = shapely.clip_by_rect(self.lines[self._tree.query(shapely.box(*bounds))], *bounds)
        return burn(list(shapely.buffer(near, self._radius)), box), np.ones(box.shape, bool)


class MaskLabels:
    def __init__(self, reader: GridReader) -> None:
        self._reader = reader

    def read(self, box: Box) -> tuple[Array, Array]:
        """Where there is road, and where that is known."""
        pixels = self._reader.read(box)
        return pixels.rgb.max(axis=0) > 127, pixels.valid


@contextmanager
def open_labels(
    path: Path, image: Source, grid: Grid, layer: str | None = None, mask_values: str | None = None
) -> Iterator[LineLabels | MaskLabels]:
    if is_vector(path):
        yield LineLabels(read_shapes(path, "LineString", layer).on_grid(grid), grid)
    else:
        with MaskReader(mask_source(path, image, mask_values), grid) as reader:
            yield MaskLabels(reader)
