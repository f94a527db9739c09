"""The ground grid: north-up, with square pixels of a known size in metres."""

import math
from dataclasses import dataclass, replace

import numpy as np
import shapely
from affine import Affine
from rasterio.crs import CRS

from rsgeo.arrays import Array
from rsgeo.raster.georeference import reproject_points, same_side, transform_points
from rsgeo.raster.source import Header


@dataclass(frozen=True)
class Box:
    """A rectangle of pixels; `bottom` and `right` lie just outside it."""

    top: int
    left: int
    bottom: int
    right: int

    @staticmethod
    def around(mask: Array) -> "Box":
        """The least box that holds every pixel that is not zero."""
        rows, columns = (np.flatnonzero(mask.any(axis=axis)).tolist() for axis in (1, 0))
        return Box(rows[0], columns[0], rows[-1] + 1, columns[-1] + 1)

    @property
    def shape(self) -> tuple[int, int]:
        return max(0, self.bottom - self.top), max(0, self.right - self.left)

    @property
    def area(self) -> int:
        return math.prod(self.shape)

    @property
    def outline(self) -> shapely.Polygon:
        return shapely.box(self.left, self.top, self.right, self.bottom)

    def grown(self, margin: int) -> "Box":
        return Box(self.top - margin, self.left - margin, self.bottom + margin, self.right + margin)

    def coarsened(self, factor: int) -> "Box":
        """The box that covers this one in pixels `factor` times as large."""
        bottom, right = -(-self.bottom // factor), -(-self.right // factor)
        return Box(self.top // factor, self.left // factor, bottom, right)

    def moved(self, down: int, right: int) -> "Box":
        return Box(self.top + down, self.left + right, self.bottom + down, self.right + right)

    def scaled(self, factor: int) -> "Box":
        return Box(self.top * factor, self.left * factor, self.bottom * factor, self.right * factor)

    def __and__(self, other: "Box") -> "Box":
        top, left = max(self.top, other.top), max(self.left, other.left)
        bottom, right = min(self.bottom, other.bottom), min(self.right, other.right)
        return Box(top, left, max(top, bottom), max(left, right))

    def within(self, outer: "Box") -> tuple[slice, slice]:
        """This box as an index into an array that covers `outer`."""
        return (
            slice(self.top - outer.top, self.bottom - outer.top),
            slice(self.left - outer.left, self.right - outer.left),
        )

    def tiles(self, height: int, width: int) -> list["Box"]:
        return [
            Box(top, left, top + height, left + width) & self
            for top in range(self.top, self.bottom, height)
            for left in range(self.left, self.right, width)
        ]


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
