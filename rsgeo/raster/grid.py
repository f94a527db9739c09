"""The ground grid: north-up, with square pixels of a known size in metres."""

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely
from affine import Affine
from rasterio.crs import CRS

from rsgeo.arrays import Array
from rsgeo.raster.box import Box
from rsgeo.raster.georeference import reproject_points, same_side, transform_points
from rsgeo.raster.source import Header


@dataclass(frozen=True)
class Grid:
    crs: CRS | None
    transform: Affine
    width: int
    height: int
    gsd: float  # ground metres a pixel
    source_crs: CRS | None = None  # of the imagery, which plain coordinates are read in
    margin: tuple[float, float] = (0, 0)  # columns and rows before those that can hold imagery

    @property
    def box(self) -> Box:
        return Box(0, 0, self.height, self.width)

    @property
    def inner(self) -> Box:
        """Without its margin."""
        left, top = (math.floor(side + 0.5) for side in self.margin)
        return Box(top, left, self.height, self.width)

    def clipped(self, xy: Array) -> Array:
        """Positions in metres, moved to just within the inner box."""
        low, high = (np.multiply(at, self.gsd) for at in (self.margin, (self.width, self.height)))
        return np.clip(xy, low + 1e-4, high - 1e-4)

    def cropped(self, box: Box) -> "Grid":
        transform = self.transform @ Affine.translation(box.left, box.top)
        margin = (max(0, self.margin[0] - box.left), max(0, self.margin[1] - box.top))
        return replace(
            self, transform=transform, height=box.shape[0], width=box.shape[1], margin=margin
        )

    def coarsened(self, factor: int) -> "Grid":
        height, width = self.box.coarsened(factor).shape
        transform = self.transform @ Affine.scale(factor)
        return replace(self, transform=transform, height=height, width=width, gsd=self.gsd * factor)

    def to_source_crs(self, source: Header, columns: Array, rows: Array) -> tuple[Array, Array]:
        """Map coordinates of grid positions, on the source's side of the antimeridian."""
        xs, ys = transform_points(self.transform, columns, rows)
        place = source.georeference
        if self.crs == place.crs:
            return xs, ys
        xs, ys = reproject_points(self.crs, place.crs, xs, ys)
        centre = (place.transform @ (source.width / 2, source.height / 2))[0]
        return same_side(xs, place.crs, centre), ys

    def positions(self, xs: Array, ys: Array, crs: CRS | None) -> tuple[Array, Array]:
        """The columns and rows of map coordinates. No CRS means the grid's own."""
        if crs and self.crs and crs != self.crs:
            xs, ys = reproject_points(crs, self.crs, xs, ys)
        return transform_points(~self.transform, same_side(xs, self.crs, self.transform.c), ys)

    def to_pixels(self, geometries: Array, crs: CRS | None) -> Array:
        """Geometries in `crs` as (column, row) on this grid."""
        return shapely.transform(
            geometries, lambda xy: np.column_stack(self.positions(xy[:, 0], xy[:, 1], crs))
        )
