"""A user's polygons, with a figure for each and how much of each the imagery covers."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import shapely
from rasterio.features import shapes
from rasterio.transform import Affine

from rsgeo.arrays import Array
from rsgeo.engine.blocks import Block
from rsgeo.errors import DataError
from rsgeo.raster.grid import Grid
from rsgeo.raster.vectors import Shapes, read_layer

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


class Zones:
    def __init__(self, path: str | os.PathLike[str], grid: Grid) -> None:
        """Read and place the zones now, so that a fault in them shows before any work."""
        self.frame = read_layer(path, ("Polygon",))
        if self.frame.empty:
            raise DataError(f"{path} holds no zones.")
        self._shapes = Shapes.of(self.frame, str(path)).near(grid)
        self._placed: dict[Grid, Array] = {}
        self._in_metres(grid)

    def count(self, xy: Array, grid: Grid) -> Array:
        """The points, in metres on `grid`, within each zone."""
        zones = self._in_metres(grid)
        inside, _ = shapely.STRtree(shapely.points(xy)).query(zones, "intersects")
        return np.bincount(inside, minlength=len(zones))

    def covered(self, footprints: Sequence[Array], grid: Grid) -> Array:
        """The share of each zone that lies on `footprints`, which must not overlap."""
        zones, parts = self._in_metres(grid), np.concatenate(footprints)
        part, zone = shapely.STRtree(zones).query(parts, "intersects")
        areas = np.nan_to_num(shapely.area(zones))
        shared = areas[zone]
        shapely.prepare(parts)
        is_cut = ~shapely.contains_properly(parts[part], zones[zone])
        shared[is_cut] = shapely.area(
            shapely.intersection(parts[part[is_cut]], zones[zone[is_cut]])
        )
        inside = np.bincount(zone, shared, len(zones))
        return np.divide(inside, areas, out=np.zeros(len(zones)), where=areas > 0).clip(max=1)

    def layer(self, covered: Array, counts: Mapping[str, Array]) -> "GeoDataFrame":
        """The zones with their own fields. One outside the imagery has null counts, not zero."""
        from pandas.arrays import IntegerArray

        frame = self.frame.copy()
        shown = np.where(covered > 0, covered.round(4).clip(min=0.0001), 0)
        columns = {name: IntegerArray(values, covered == 0) for name, values in counts.items()}
        for name, values in ({"covered": shown} | columns).items():
            while name.lower() in (str(column).lower() for column in frame.columns):
                name = f"n_{name}"
            frame[name] = values
        return frame

    def _in_metres(self, grid: Grid) -> Array:
        if grid not in self._placed:
            metres = shapely.transform(self._shapes.on_grid(grid), lambda xy: xy * grid.gsd)
            self._placed[grid] = shapely.make_valid(
                metres, method="structure", keep_collapsed=False
            )
        return self._placed[grid]


def footprint(block: Block, gsd: float) -> Array:
    """Polygons, in metres on the grid, of the imagery in a block."""
    box, valid = block.box, block.patch.valid[block.core.within(block.patch.box)]
    bounds = np.array([box.left, box.top, box.right, box.bottom]) * gsd
    if valid.all():
        return np.array([shapely.box(*bounds)])
    transform = Affine.translation(*bounds[:2]) @ Affine.scale(gsd * block.stride)
    return shapely.intersection(outlines(valid, transform), shapely.box(*bounds))


def outlines(mask: Array, transform: Affine) -> Array:
    mask = np.ascontiguousarray(mask)
    found = shapes(mask.view(np.uint8), mask, transform=transform)
    return np.array([shapely.geometry.shape(polygon) for polygon, _ in found], object)
