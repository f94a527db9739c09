"""Making whole buildings of the pieces that blocks saw, and keeping neighbours apart."""

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.tasks.buildings.square import one_polygon_each, squared

# In field pixels.
_NEIGHBOURS_OVERLAP = 1.0  # at most; two blocks' pieces of one building overlap by more
_FARTHEST_MOVE = 1.5  # of a whole wall


def joined(pieces: Array, scores: Array) -> tuple[Array, Array]:
    """The squared outline and the score of each building that these pieces make up."""
    one, other = shapely.STRtree(pieces).query(pieces, "intersects")
    one, other = one[one < other], other[one < other]
    shared = shapely.buffer(
        shapely.intersection(pieces[one], pieces[other]), -_NEIGHBOURS_OVERLAP / 2
    )
    is_same = ~shapely.is_empty(shared)
    groups = _groups(len(pieces), one[is_same], other[is_same])
    wholes = one_polygon_each(np.array([shapely.union_all(pieces[g]) for g in groups], object))
    rings = [[shapely.get_coordinates(r)[:-1] for r in shapely.get_rings(each)] for each in wholes]
    means = [np.average(scores[group], weights=shapely.area(pieces[group])) for group in groups]
    return squared(rings), np.array(means)


def _groups(count: int, one: Array, other: Array) -> list[Array]:
    if not len(one):
        return list(np.arange(count)[:, None])
    from rsgeo.vector.lines import groups_of  # SciPy is slow to import, and one block needs none

    groups = groups_of(count, one, other)
    order = np.argsort(groups, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)


def without_overlaps(polygons: Array, clearance: float, fixed: Array) -> Array:
    """Squaring moves walls a little. Where two then meet, the smaller building gives way.

    Those that are `fixed` never do, and are not returned.
    """
    count, polygons = len(polygons), np.append(polygons, fixed)
    sizes = np.append(shapely.area(polygons[:count]), np.full(len(fixed), np.inf))
    rank = np.argsort(np.argsort(sizes, kind="stable"))
    smaller, larger = shapely.STRtree(polygons).query(polygons[:count], "dwithin", clearance)
    smaller, larger = (each[rank[smaller] < rank[larger]] for each in (smaller, larger))
    order = np.lexsort([rank[larger], rank[smaller]])[::-1]  # so that a neighbour is settled first
    for own, other in zip(smaller[order].tolist(), larger[order].tolist(), strict=True):
        taken = polygons[other].buffer(clearance, join_style="mitre")
        if (overlap := polygons[own] & taken).area:
            moved = _with_a_wall_moved(polygons[own], overlap)
            polygons[own] = moved or one_polygon_each(np.array([polygons[own] - taken]))[0]
    return polygons[:count]


def _with_a_wall_moved(
    building: shapely.Polygon, overlap: shapely.Geometry
) -> shapely.Polygon | None:
    """Clear of `overlap`, and as square as it was. None if no one wall can do that."""
    outer, *holes = shapely.get_rings(shapely.orient_polygons(building))
    corners, points = (shapely.get_coordinates(each) @ [1, 1j] for each in (outer, overlap))
    corners, walls = corners[:-1], np.diff(corners)
    # Seen from each wall: how far inside it each point of the overlap lies.
    depths = ((points[:, None] - corners) * walls.conj()).imag / np.maximum(np.abs(walls), 1e-9)
    moves = np.where(depths.min(axis=0) > -1e-6, depths.max(axis=0), np.inf)
    wall = int(moves.argmin())
    if moves[wall] > _FARTHEST_MOVE:
        return None
    for corner, beside in ((wall, wall - 1), (wall + 1, wall + 1)):
        slide = walls[beside % len(walls)]
        if abs(rise := (slide * walls[wall].conjugate()).imag) <= 0.5 * abs(slide * walls[wall]):
            return None
        corners[corner % len(walls)] += slide * moves[wall] * abs(walls[wall]) / rise
    moved = shapely.Polygon(np.column_stack([corners.real, corners.imag]), holes)
    is_clear = moved.is_valid and (moved - building).area + (moved & overlap).area < 1e-7
    return moved if is_clear else None
