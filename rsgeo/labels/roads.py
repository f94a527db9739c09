"""Road labels on a ground grid, from a mask or from a line layer."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.labels.examples import is_vector
from rsgeo.labels.masks import MaskReader, mask_source
from rsgeo.raster.grid import Box, Grid
from rsgeo.raster.reader import GridReader, burn
from rsgeo.raster.source import Source
from rsgeo.raster.vectors import read_shapes

LINE_WIDTH_M = 7.0
_PINHOLE_M2 = 30.0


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
    path: Path, image: Source, grid: Grid, layer: str | None = None
) -> Iterator[LineLabels | MaskLabels]:
    if is_vector(path):
        yield LineLabels(read_shapes(path, "LineString", layer).on_grid(grid), grid)
    else:
        with MaskReader(mask_source(path, image), grid) as reader:
            yield MaskLabels(reader)


def centreline_pixels(road: Array, gsd: float) -> Array:
    """A mask thinned to one pixel, without a loop round each pinhole between two carriageways."""
    from skimage.morphology import skeletonize

    return skeletonize(fill_holes(road, _PINHOLE_M2 / gsd**2))


def fill_holes(mask: Array, smaller_than: float) -> Array:
    framed = np.pad(mask, 1, constant_values=True).view(np.uint8)
    rims, family = cv2.findContours(framed, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    for number in np.flatnonzero(family[0, :, 3] >= 0).tolist():  # a hole's rim has a parent
        rim = rims[number]
        if cv2.contourArea(rim) - len(rim) / 2 + 1 < smaller_than:  # Pick's theorem
            cv2.fillPoly(framed, [rim], 1)
    return framed[1:-1, 1:-1].astype(bool)
