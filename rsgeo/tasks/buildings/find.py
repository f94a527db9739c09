"""One model's buildings in one raster."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.engine.blocks import Block, Piece
from rsgeo.engine.coverage import coverage_of
from rsgeo.engine.job import Hooks, Job
from rsgeo.raster.box import Box
from rsgeo.tasks.buildings.join import joined, without_overlaps
from rsgeo.tasks.buildings.separate import REACH
from rsgeo.tasks.buildings.square import one_polygon_each, squared
from rsgeo.tasks.buildings.trace import MIN_PIXELS, Traced, least_score, trace_buildings
from rsgeo.vector.overlay import spots_on

# In field pixels. A block sees the whole of each small building that it touches, and finishes
# those whose first corner is its own. Of a large one it hands on a piece that laps over its border.
_SMALL, _LAP = 40, 4
_HALO = _SMALL + _LAP + REACH
_CLEARANCE_M = 0.025  # between neighbours, since GeoJSON rounds to about a centimetre


@dataclass(frozen=True)
class Buildings:
    job: Job
    polygons: Array  # in metres on the job's grid, from north to south
    scores: Array
    coverage: Array

    @property
    def points(self) -> Array:
        return spots_on(self.polygons)


def find_buildings(job: Job, threshold: float, hooks: Hooks | None = None) -> Buildings:
    grid, pixel_m = job.grid, job.grid.gsd * job.card.stride
    pieces = job.run(partial(_decode, threshold), _HALO * pixel_m, hooks or Hooks())
    shapes = np.concatenate([_unpacked(piece["shapes"]) for piece in pieces])
    scores, is_whole = (
        np.concatenate([p[name] for p in pieces]) for name in ("scores", "is_whole")
    )
    large, large_scores = joined(shapes[~is_whole], scores[~is_whole])
    polygons, scores = np.append(shapes[is_whole], large), np.append(scores[is_whole], large_scores)
    is_sure = scores >= least_score(threshold)
    polygons, scores = without_overlaps(polygons[is_sure], _CLEARANCE_M / pixel_m), scores[is_sure]

    polygons = shapely.transform(polygons, lambda xy: xy * pixel_m)
    extent = shapely.box(*grid.clipped(np.array([(0, 0), (np.inf, np.inf)])).flat)
    if (area := job.reader.area) is not None:
        extent &= shapely.transform(area, lambda xy: xy * grid.gsd)
    shapely.prepare(extent)
    is_cut = ~shapely.contains(extent, polygons)
    polygons[is_cut] = one_polygon_each(shapely.intersection(polygons[is_cut], extent))
    kept = np.flatnonzero(shapely.area(polygons) >= MIN_PIXELS * pixel_m**2)
    kept = kept[np.lexsort(shapely.bounds(polygons[kept])[:, :2].round(3).T)]
    return Buildings(job, polygons[kept], scores[kept], coverage_of(pieces))


def _decode(threshold: float, block: Block) -> Piece:
    patch, core = block.patch, block.core
    corner = np.array([patch.box.left, patch.box.top])
    small, parts, part_scores = [], list[shapely.Geometry](), list[float]()
    for found in trace_buildings(patch.values[0], patch.values[1], threshold):
        rings = [ring + corner for ring in found.rings]
        low, high = rings[0].min(axis=0), rings[0].max(axis=0)
        if (high - low).max() > _SMALL:
            parts += _pieces_on(core, shapely.Polygon(rings[0], rings[1:]))
            part_scores += [found.score] * (len(parts) - len(part_scores))
        elif core.left <= max(low[0], 0) < core.right and core.top <= max(low[1], 0) < core.bottom:
            small.append(Traced(rings, found.score))
    shapes = shapely.GeometryCollection([*squared([each.rings for each in small]), *parts])
    return {
        "shapes": np.frombuffer(shapes.wkb, np.uint8),
        "scores": np.array([*(each.score for each in small), *part_scores]),
        "is_whole": np.arange(len(small) + len(parts)) < len(small),
    }


def _pieces_on(core: Box, building: shapely.Polygon) -> list[shapely.Geometry]:
    parts = shapely.get_parts(shapely.make_valid(building) & core.grown(_LAP).outline)
    return [part for part in parts if part.area >= MIN_PIXELS and part.intersects(core.outline)]


def _unpacked(encoded: Array) -> Array:
    return shapely.get_parts(shapely.from_wkb(encoded.tobytes()))
