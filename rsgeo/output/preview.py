"""A picture of the result over its imagery."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.raster.aoi import AoiInput, open_reader
from rsgeo.raster.grid import Grid
from rsgeo.raster.source import Source

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

Colour = tuple[int, int, int]
WHITE, BLACK, YELLOW, RED = (255, 255, 255), (0, 0, 0), (255, 225, 0), (235, 30, 60)

_SMALLEST, _LARGEST = 900, 2400
_MIN_CANVAS = (120, 320)
_SUBPIXEL_BITS = 4
_FONT = cv2.FONT_HERSHEY_SIMPLEX


class Preview:
    """The imagery as the model sees it, north up, ready to be drawn on."""

    def __init__(self, source: Source, grid: Grid, aoi: AoiInput | None) -> None:
        extent_m = max(grid.width, grid.height) * grid.gsd
        side = np.clip(extent_m / min(source.georeference.pixel_size), _SMALLEST, _LARGEST)
        self._crs = source.georeference.crs
        with open_reader(source, float(extent_m / side), aoi) as reader:
            self._grid = reader.grid
            self._canvas = np.full(
                (*np.maximum(self._grid.box.shape, _MIN_CANVAS), 3), 235, np.uint8
            )
            for box in self._grid.box.tiles(600, 600):
                pixels = reader.read(box)
                shown = self._canvas[box.within(self._grid.box)]
                np.copyto(shown, pixels.rgb.transpose(1, 2, 0), where=pixels.valid[..., None])
        self.gsd = self._grid.gsd

    def draw_lines(self, features: "GeoDataFrame", colour: Colour) -> None:
        xy, index = self._positions(features)
        lines = np.split(xy, np.flatnonzero(np.diff(index)) + 1) if len(xy) else []
        strokes = [(BLACK, 3), (colour, 2)] if self.gsd < 1.5 else [(colour, 1)]
        for ink, width in strokes:
            cv2.polylines(self._canvas, lines, False, ink, width, cv2.LINE_AA, _SUBPIXEL_BITS)

    def draw_points(self, features: "GeoDataFrame", colour: Colour, radius: int = 3) -> None:
        for point in self._positions(features)[0].tolist():
            for ink, size in ((BLACK, radius + 1), (colour, radius)):
                size <<= _SUBPIXEL_BITS
                cv2.circle(self._canvas, point, size, ink, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)

    def save(self, path: Path) -> None:
        self._draw_scale_bar()
        picture = cv2.imencode(".png", cv2.cvtColor(self._canvas, cv2.COLOR_RGB2BGR))[1]
        path.write_bytes(picture.tobytes())

    def _positions(self, features: "GeoDataFrame") -> tuple[Array, Array]:
        pixels = self._grid.to_pixels(np.asarray(features.geometry), self._crs)
        xy, index = shapely.get_coordinates(pixels, return_index=True)
        return ((xy - 0.5) * 2**_SUBPIXEL_BITS).round().astype(np.int32), index

    def _draw_scale_bar(self) -> None:
        height, width = self._canvas.shape[:2]
        metres = round_length(width * self.gsd / 4)
        label = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
        zoom = max(1, max(height, width) / 1200)
        pad, length = round(10 * zoom), round(metres / self.gsd)
        text_width = cv2.getTextSize(label, _FONT, 0.6 * zoom, 1)[0][0]
        right, bottom = 3 * pad + max(length, text_width), height - pad
        cv2.rectangle(self._canvas, (pad, bottom - 5 * pad), (right, bottom), WHITE, cv2.FILLED)
        self._canvas[bottom - pad - pad // 2 : bottom - pad, 2 * pad : 2 * pad + length] = BLACK
        origin = (2 * pad, bottom - round(2.3 * pad))
        cv2.putText(self._canvas, label, origin, _FONT, 0.6 * zoom, BLACK, 1, cv2.LINE_AA)


def round_length(at_most: float) -> float:
    """The longest 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(at_most))
    return max(digit * power for digit in (1, 2, 5) if digit == 1 or digit * power <= at_most)
