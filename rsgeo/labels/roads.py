"""Road labels on a ground grid, from a mask or from a line layer."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.errors import DataError
from rsgeo.labels.examples import is_vector
from rsgeo.raster.bands import Bands
from rsgeo.raster.georeference import locate
from rsgeo.raster.grid import Box, Grid
from rsgeo.raster.reader import GridReader, burn
from rsgeo.raster.source import Source, opened
from rsgeo.raster.stretch import Stretch
from rsgeo.raster.validity import Validity
from rsgeo.raster.vectors import Shapes, read_shapes

LINE_WIDTH_M = 7.0
_PINHOLE_M2 = 30.0
_SAMPLE_SIDE = 2048


class LineLabels:
    """Lines, in grid pixels."""

    def __init__(self, lines: Array, grid: Grid) -> None:
        self.lines = lines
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
        shapes = _read_lines(path, layer, path.stat().st_mtime_ns if path.exists() else 0)
        yield LineLabels(shapes.on_grid(grid), grid)
    else:
        with GridReader(_mask_source(path, image), grid) as reader:
            yield MaskLabels(reader)


def centreline_pixels(road: Array, gsd: float) -> Array:
    """A mask thinned to one pixel, without a loop round each pinhole between two carriageways."""
    from skimage.morphology import skeletonize

    return np.asarray(skeletonize(fill_holes(road, _PINHOLE_M2 / gsd**2)))


def fill_holes(mask: Array, smaller_than: float) -> Array:
    _, holes, stats, _ = cv2.connectedComponentsWithStats((~mask).view(np.uint8), connectivity=4)
    is_small = stats[:, cv2.CC_STAT_AREA] < smaller_than
    return np.asarray(mask | is_small.take(holes))


@lru_cache(maxsize=2)
def _read_lines(path: Path, layer: str | None, _modified: int) -> Shapes:
    return read_shapes(path, "LineString", layer)


def _mask_source(path: Path, image: Source) -> Source:
    """The mask as a source that reads 255 on roads."""
    with opened(path) as dataset:
        if dataset.crs and image.georeference.crs and not dataset.transform.is_identity:
            place = locate(dataset, None, None)
        elif dataset.shape == (image.height, image.width):
            place = image.georeference
        else:
            raise DataError(
                f"The mask {path} is {dataset.width} by {dataset.height} pixels, but its image is "
                f"{image.width} by {image.height}. Make them the same size, or georeference both."
            )
        indexes = (1, 2, 3) if dataset.count >= 3 else (1,)
        shape = (len(indexes), *(min(side, _SAMPLE_SIDE) for side in dataset.shape))
        values = np.unique(dataset.read(indexes, out_shape=shape))
        # Masks are often saved with their background, or their roads, declared as nodata.
        others = values[(values != dataset.nodata) & (values > 0)]
        nodata = (
            dataset.nodata if dataset.nodata and (others.size or dataset.nodata != 255) else None
        )
        values = values[(values != nodata) & (values > 0)]
        if 1 < len(values) <= 16 and values.max() <= 16 and dataset.driver != "JPEG":
            raise DataError(
                f"The mask {path} holds several classes ({', '.join(map(str, values))}). Save it "
                "with 0 for background and one other value for road."
            )
        white = 255.0 if dataset.driver == "JPEG" else float(values.max()) if values.size else 1.0
        return replace(
            image,
            name=str(path),
            origin=path,
            width=dataset.width,
            height=dataset.height,
            georeference=place,
            bands=Bands(indexes),
            validity=Validity(nodata=nodata),
            stretch=Stretch((0.0,), (white,)),
        )
