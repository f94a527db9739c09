"""A picture of the result over its imagery."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import cv2
import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.output.drawing import (
    BLACK,
    WHITE,
    Colour,
    round_length,
    save_png,
    text_width,
    write_text,
)
from rsgeo.raster.box import Box
from rsgeo.raster.grid import Grid
from rsgeo.raster.mosaic import Imagery
from rsgeo.raster.opening import reading
from rsgeo.vector.aoi import open_reader
from rsgeo.vector.shapes import AoiInput, Shapes

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

_SMALLEST, _LARGEST = 900, 2400
_MIN_CANVAS = (120, 320)
_SUBPIXEL_BITS = 4
_TINT = 0.45
_ROOM_FOR_TEXT = 75  # pixels across a cell


class Preview:
    """The imagery as the model sees it, north up, ready to be drawn on."""

    def __init__(self, source: Imagery, grid: Grid, aoi: AoiInput | None, workers: int) -> None:
        extent_m = max(grid.width, grid.height) * grid.gsd
        side = np.clip(extent_m / min(source.georeference.pixel_size), _SMALLEST, _LARGEST)
        self.legend: dict[str, Colour] = {}
        self._counts = Counter[str]()
        with open_reader(source, float(extent_m / side), aoi) as reader:
            self._grid = reader.grid
            self._canvas = np.full(
                (*np.maximum(self._grid.box.shape, _MIN_CANVAS), 3), 235, np.uint8
            )
            self._valid = np.zeros(self._canvas.shape[:2], bool)
            with reading(source.name), ThreadPoolExecutor(workers) as pool:
                # In strips, which is the order that a striped file is decoded in.
                for box in self._grid.box.tiles(200, _LARGEST):
                    pixels, here = reader.read(box, pool), box.within(self._grid.box)
                    colours = pixels.rgb.transpose(1, 2, 0)
                    np.copyto(self._canvas[here], colours, where=pixels.valid[..., None])
                    self._valid[here] = pixels.valid
        self.gsd = self._grid.gsd

    def count_in_legend(self, title: str, count: int, colour: Colour) -> None:
        """The counts of a title add up, for a layer that is drawn in parts."""
        self.legend.pop(f"{title}: {self._counts[title]:,}", None)
        self._counts[title] += count
        self.legend[f"{title}: {self._counts[title]:,}"] = colour

    def draw(self, features: "GeoDataFrame", colour: Colour) -> None:
        """Points, lines or the outlines of polygons, as each feature is."""
        dimensions = shapely.get_dimensions(np.asarray(features.geometry))
        self.draw_outlines(features[dimensions == 2], colour)
        self.draw_lines(features[dimensions == 1], colour)
        self.draw_points(features[dimensions == 0], colour)

    def draw_lines(self, features: "GeoDataFrame", colour: Colour) -> None:
        width = max(2, round(min(max(self._grid.box.shape) / 600, 4 / self.gsd)))
        strokes = [(BLACK, width + 1), (colour, width)] if self.gsd < 2.5 else [(colour, 1)]
        self._stroke(shapely.get_parts(self._on_picture(features)), strokes)

    def draw_outlines(self, polygons: "GeoDataFrame", colour: Colour, width: int = 1) -> None:
        parts = shapely.get_parts(shapely.get_parts(self._on_picture(polygons)))
        around = self._grid.box.grown(5).outline.bounds
        rings = shapely.clip_by_rect(shapely.get_rings(parts), *around)
        self._stroke(shapely.get_parts(rings), [(colour, width)])

    def tint(self, polygons: "GeoDataFrame", colours: Iterable[Colour]) -> None:
        """Each of these polygons, which have no holes, in its own colour."""
        tinted = self._canvas.copy()
        for ring, colour in zip(_runs(self._on_picture(polygons)), colours, strict=True):
            cv2.fillPoly(tinted, [ring], colour, shift=_SUBPIXEL_BITS)
        self._mix(tinted)

    def tint_raster(
        self, grid: Grid, blocks: Iterable[tuple[Box, Array]], colours: Sequence[Colour]
    ) -> None:
        """The blocks hold numbers among `colours`, from 1."""
        to_grid, tinted = ~grid.transform @ self._grid.transform, self._canvas.copy()
        rows = np.floor((np.arange(len(tinted)) + 0.5) * to_grid.e + to_grid.f).astype(int)
        columns = np.floor((np.arange(tinted.shape[1]) + 0.5) * to_grid.a + to_grid.c).astype(int)
        inks = np.array([BLACK, *colours], np.uint8)
        for box, values in blocks:
            down = slice(*np.searchsorted(rows, (box.top, box.bottom)))
            across = slice(*np.searchsorted(columns, (box.left, box.right)))
            numbers = values[np.ix_(rows[down] - box.top, columns[across] - box.left)]
            np.copyto(tinted[down, across], inks[numbers], where=numbers[..., None] > 0)
        self._mix(tinted)

    def _mix(self, tinted: Array) -> None:
        mixed = cv2.addWeighted(self._canvas, 1 - _TINT, tinted, _TINT, 0)
        np.copyto(self._canvas, mixed, where=self._valid[..., None])

    def draw_labelled(self, polygons: "GeoDataFrame", labels: Iterable[str]) -> None:
        """Polygons of one size with their labels, if there is room for those."""
        shapes = self._on_picture(polygons)
        side = math.sqrt(shapely.area(shapes[0])) if len(shapes) else 0
        if side < _ROOM_FOR_TEXT:
            return
        self.draw_outlines(polygons, BLACK)
        size = min(0.7, side / 190)
        seen = shapely.centroid(shapely.intersection(shapes, self._grid.box.outline))
        for centre, label in zip(seen, labels, strict=True):
            words = label.split(maxsplit=2)
            for line, word in enumerate(words):
                y = centre.y + (line + 0.8 - len(words) / 2) * 30 * size
                write_text(self._canvas, word, centre.x + 1, y + 1, size, 0.5)
                write_text(self._canvas, word, centre.x, y, size, 0.5, WHITE)

    def draw_points(self, features: "GeoDataFrame", colour: Colour) -> None:
        radius = max(1, round(min(max(3, max(self._grid.box.shape) / 400), 3 / self.gsd)))
        for point in _fixed_point(shapely.get_coordinates(self._on_picture(features))).tolist():
            for ink, size in ((BLACK, radius + 1), (colour, radius)):
                size <<= _SUBPIXEL_BITS
                cv2.circle(self._canvas, point, size, ink, cv2.FILLED, cv2.LINE_AA, _SUBPIXEL_BITS)

    def save(self, path: Path | BinaryIO, metadata: Mapping[str, str]) -> None:
        """With a scale bar and the legend, in a strip below the map, where they hide nothing."""
        width = self._canvas.shape[1]
        zoom = max(1, width / 1200)
        pad, size = round(12 * zoom), 0.55 * zoom
        strip = np.full(((3 + 2 * len(self.legend)) * pad, width, 3), 255, np.uint8)
        metres = round_length(width * self.gsd / 4)
        label = f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m"
        x, y = pad + round(metres / self.gsd), 2 * pad
        strip[y - pad // 2 - pad // 4 : y - pad // 4, pad:x] = BLACK
        write_text(strip, label, x + pad, y, size)
        x += 4 * pad + text_width(label, size)
        for text, colour in self.legend.items():
            if x + 2 * pad + text_width(text, size) > width:
                x, y = pad, y + 2 * pad
            for ink, radius in ((BLACK, pad // 2 + 1), (colour, pad // 2)):
                cv2.circle(strip, (x, y - pad // 2), radius, ink, cv2.FILLED, cv2.LINE_AA)
            write_text(strip, text, x + pad, y, size)
            x += 3 * pad + text_width(text, size)
        save_png(np.vstack([self._canvas, strip[: y + pad]]), path, metadata)

    def _on_picture(self, features: "GeoDataFrame") -> Array:
        return Shapes.of(features, "The layer").on_grid(self._grid)

    def _stroke(self, lines: Array, strokes: list[tuple[Colour, int]]) -> None:
        runs = _runs(lines)
        for ink, width in strokes:
            cv2.polylines(self._canvas, runs, False, ink, width, cv2.LINE_AA, _SUBPIXEL_BITS)


def _runs(geometries: Array) -> list[Array]:
    """The vertices of each."""
    xy, index = shapely.get_coordinates(geometries, return_index=True)
    return np.split(_fixed_point(xy), np.flatnonzero(np.diff(index)) + 1) if len(xy) else []


def _fixed_point(xy: Array) -> Array:
    return ((xy - 0.5) * 2**_SUBPIXEL_BITS).round().astype(np.int32)
