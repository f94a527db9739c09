"""A user's polygons, with figures for each and how much of each the imagery covers."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.errors import DataError
from rsgeo.raster.box import Box
from rsgeo.raster.grid import Grid
from rsgeo.raster.reader import burn
from rsgeo.vector.layers import VectorInput, read_layer
from rsgeo.vector.overlay import overlaps
from rsgeo.vector.shapes import Shapes

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

FIGURES = "figures"  # the key of a frame's attrs that lists the fields that rsgeo added
_POINTS_AT_ONCE = 100_000


class Zones:
    """Every geometry that its methods take is in metres on the grid that comes with it."""

    def __init__(self, path: VectorInput, grid: Grid) -> None:
        """Read and place the zones now, so that a fault in them shows before any work."""
        self.frame = read_layer(path, ("Polygon",))
        if self.frame.empty:
            raise DataError(f"{path} holds no zones.")
        self._shapes = Shapes.of(self.frame, str(path))
        if self._shapes.in_raster_crs and grid.source_crs:
            self.frame = self.frame.set_crs(grid.source_crs.to_wkt(version="WKT2_2019"))
        self._placed: dict[Grid, Array] = {}
        self._in_metres(grid)

    def count(self, xy: Array, grid: Grid) -> Array:
        zones, counts = self._in_metres(grid), np.zeros(len(self.frame), int)
        for part in np.array_split(xy, 1 + len(xy) // _POINTS_AT_ONCE):
            inside, _ = shapely.STRtree(shapely.points(part)).query(zones, "intersects")
            counts += np.bincount(inside, minlength=len(zones))
        return counts

    def length(self, lines: Array, grid: Grid) -> Array:
        _, zone, shared = overlaps(lines, self._in_metres(grid))
        return np.bincount(zone, shapely.length(shared), len(self.frame)).astype(float)

    def areas(self, polygons: Array, groups: Array, group_count: int, grid: Grid) -> Array:
        """(zones, groups): the area that each zone shares with the polygons of each group."""
        polygon, zone, shared = overlaps(polygons, self._in_metres(grid))
        sums = np.zeros((len(self.frame), group_count))
        np.add.at(sums, (zone, groups[polygon]), shapely.area(shared))
        return sums

    def pixel_counts(self, blocks: Iterable[tuple[Box, Array]], values: int, grid: Grid) -> Array:
        """(zones, values): how many pixels of each value have their middle in each zone."""
        zones = shapely.transform(self._in_metres(grid), lambda xy: xy / grid.gsd)
        tree, counts = shapely.STRtree(zones), np.zeros((len(zones), values), int)
        for box, pixels in blocks:
            for zone in tree.query(box.outline, "intersects"):
                left, top, right, bottom = map(int, zones[zone].bounds)
                if (part := Box(top, left, bottom + 1, right + 1) & box).area:
                    near = shapely.clip_by_rect(zones[zone], *part.grown(1).outline.bounds)
                    inside = pixels[part.within(box)][burn([near], part)]
                    counts[zone] += np.bincount(inside, minlength=values)
        return counts

    def covered(self, coverage: Array, grid: Grid) -> Array:
        """Each one's share, which is 0 only if it lies wholly outside."""
        zones = self._in_metres(grid)
        zone, _, shared = overlaps(zones, coverage)
        areas = np.nan_to_num(shapely.area(zones))
        covered = np.bincount(zone, shapely.area(shared), len(zones)) / np.maximum(areas, 1e-12)
        return np.where(covered < 1e-9, 0, covered.round(4).clip(0.0001, 1))

    def layer(
        self, coverage: Array, grid: Grid, figures: Iterable[tuple[str, Array]]
    ) -> "GeoDataFrame":
        """The zones with their own fields. A figure is null outside the imagery, and if masked."""
        from pandas.arrays import IntegerArray

        frame, covered = self.frame.copy(), self.covered(coverage, grid)
        frame[unused_field("covered", frame)] = covered
        for name, figure in figures:
            values, is_null = np.asarray(figure), (covered == 0) | np.ma.getmaskarray(figure)
            frame[unused_field(name, frame)] = (
                IntegerArray(values, is_null)
                if values.dtype.kind == "i"
                else np.where(is_null, np.nan, values.round(4))
            )
        frame.attrs[FIGURES] = list(frame.columns[len(self.frame.columns) :])
        return frame

    def _in_metres(self, grid: Grid) -> Array:
        if grid not in self._placed:
            metres = shapely.transform(self._shapes.on_grid(grid), lambda xy: xy * grid.gsd)
            self._placed[grid] = shapely.make_valid(
                metres, method="structure", keep_collapsed=False
            )
        return self._placed[grid]


def added_field(name: str, frame: "GeoDataFrame") -> str:
    """What `unused_field` called the field that rsgeo added last under this name."""
    return unused_field(name, frame).removeprefix("n_")


def unused_field(name: str, frame: "GeoDataFrame") -> str:
    while name.lower() in (str(column).lower() for column in frame.columns):
        name = f"n_{name}"
    return name
