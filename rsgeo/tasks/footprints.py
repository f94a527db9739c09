"""The ground that a run's imagery covers, as polygons in metres on its grid."""

from collections.abc import Callable, Iterable

import numpy as np
import shapely
from rasterio.features import shapes
from rasterio.transform import Affine

from rsgeo.arrays import Array
from rsgeo.engine.blocks import Block, Piece
from rsgeo.raster.opening import quietly


def with_footprint(decode: Callable[[Block], Piece], gsd: float, block: Block) -> Piece:
    box, shown = block.box, block.shown
    if shown.all():
        parts = np.array([box.outline])
    else:
        parts = outlines(shown, Affine.translation(box.left, box.top))
    in_metres = shapely.transform(shapely.GeometryCollection(list(parts)), lambda xy: xy * gsd)
    return decode(block) | {"footprint": np.frombuffer(in_metres.wkb, np.uint8)}


def footprints(pieces: Iterable[Piece]) -> Array:
    """Polygons that do not overlap; none, if the job was told to trace none."""
    encoded = [piece["footprint"].tobytes() for piece in pieces if "footprint" in piece]
    return shapely.get_parts(shapely.from_wkb(np.array(encoded, object)))


def outlines(mask: Array, transform: Affine) -> Array:
    mask = np.ascontiguousarray(mask)
    with quietly():
        found = list(shapes(mask.view(np.uint8), mask, transform=transform))
    return np.array([shapely.geometry.shape(polygon) for polygon, _ in found], object)


def lies_on(xy: Array, polygons: Array) -> Array:
    hit = np.zeros(len(xy), bool)
    hit[shapely.STRtree(shapely.points(xy)).query(polygons, "intersects")[1]] = True
    return hit


def overlaps(parts: Array, polygons: Array) -> tuple[Array, Array, Array]:
    """For each part and polygon that meet: their numbers, and what they share."""
    polygon, part = shapely.STRtree(parts).query(polygons, "intersects")
    shapely.prepare(polygons)
    shared = parts[part]
    is_cut = ~shapely.contains_properly(polygons[polygon], shared)
    shared[is_cut] = shapely.intersection(shared[is_cut], polygons[polygon[is_cut]])
    return part, polygon, shared
