"""One model's buildings in one raster."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.engine.blocks import Block, Piece
from rsgeo.engine.coverage import coverage_of
from rsgeo.engine.job import Hooks, Job
from rsgeo.engine.spill_file import SpillFile
from rsgeo.raster.box import Box
from rsgeo.tasks.buildings.join import joined, without_overlaps
from rsgeo.tasks.buildings.outlines import Outlines, stored_outlines
from rsgeo.tasks.buildings.separate import REACH
from rsgeo.tasks.buildings.square import one_polygon_each, squared
from rsgeo.tasks.buildings.trace import MIN_PIXELS, Traced, least_score, trace_buildings

# In field pixels. A block sees the whole of each small building that it touches, and finishes
# those whose first corner is its own. Of a large one that crosses its border it hands on a piece,
# which laps over that border.
_SMALL, _LAP = 40, 4
_HALO = _SMALL + _LAP + REACH
_CLEARANCE_M = 0.025  # between neighbours, since GeoJSON rounds to about a centimetre
_STRIP_BUILDINGS = 10_000


@dataclass(frozen=True)
class Buildings:
    job: Job
    store: SpillFile  # strips of outlines, in metres on the job's grid, from north to south
    count: int
    area_m2: float
    coverage: Array

    def strips(self) -> Iterator[Outlines]:
        return stored_outlines(self.store)

    def whole(self) -> Outlines:
        return Outlines.concatenated(self.strips())


def find_buildings(job: Job, threshold: float, hooks: Hooks | None = None) -> Buildings:
    pixel_m, by_block = job.grid.gsd * job.card.stride, SpillFile()

    def spill(box: Box, piece: Piece) -> None:
        Outlines.taken_from(piece, "whole").spill(by_block, box)

    pieces = job.run(partial(_decode, threshold), _HALO * pixel_m, hooks or Hooks(), spill)
    cut = Outlines.concatenated(Outlines.taken_from(piece, "cut") for piece in pieces)
    across_blocks = Outlines(*joined(cut.polygons, cut.scores))
    across_blocks = across_blocks.where(across_blocks.scores >= least_score(threshold))
    del cut

    store, count, area_m2 = SpillFile(), 0, 0.0
    settled = np.empty(0, object)
    for strip, found in _strips(by_block, across_blocks, job):
        # Those of earlier strips that may reach into this one keep their shape.
        settled = settled[shapely.bounds(settled)[:, 3] > strip.top / job.card.stride - _SMALL]
        polygons = without_overlaps(found.polygons, _CLEARANCE_M / pixel_m, settled)
        settled = np.append(settled, polygons)
        found = _on_imagery(Outlines(polygons, found.scores), job)
        found.spill(store, strip)
        count, area_m2 = count + len(found), area_m2 + shapely.area(found.polygons).sum()
    return Buildings(job, store, count, float(area_m2), coverage_of(pieces))


def _strips(by_block: SpillFile, others: Outlines, job: Job) -> Iterator[tuple[Box, Outlines]]:
    """Rows of blocks, as many at once as memory holds, with the `others` that start there."""
    extent, top, held = job.grid.box, 0, list[Outlines]()
    for row_top, boxes in groupby(by_block.boxes, lambda box: box.top):
        if sum(map(len, held)) >= _STRIP_BUILDINGS:
            starts_here = shapely.bounds(others.polygons)[:, 1] < row_top / job.card.stride
            strip = Box(top, extent.left, row_top, extent.right)
            yield strip, Outlines.concatenated([*held, others.where(starts_here)])
            top, held, others = row_top, [], others.where(~starts_here)
        held += (Outlines.spilled(by_block, box) for box in boxes)
    yield Box(top, extent.left, extent.bottom, extent.right), Outlines.concatenated([*held, others])


def _on_imagery(found: Outlines, job: Job) -> Outlines:
    """In metres, cut to the raster and the area of interest, and sorted."""
    grid, pixel_m = job.grid, job.grid.gsd * job.card.stride
    polygons = shapely.transform(found.polygons, lambda xy: xy * pixel_m)
    extent = shapely.box(*grid.clipped(np.array([(0, 0), (np.inf, np.inf)])).flat)
    if (area := job.reader.area) is not None:
        extent &= shapely.transform(area, lambda xy: xy * grid.gsd)
    shapely.prepare(extent)
    is_cut = ~shapely.contains(extent, polygons)
    polygons[is_cut] = one_polygon_each(shapely.intersection(polygons[is_cut], extent))
    kept = np.flatnonzero(shapely.area(polygons) >= MIN_PIXELS * pixel_m**2)
    kept = kept[np.lexsort(shapely.bounds(polygons[kept])[:, :2].round(3).T)]
    return Outlines(polygons, found.scores).where(kept)


def _decode(threshold: float, block: Block) -> Piece:
    patch, core = block.patch, block.core
    corner = np.array([patch.box.left, patch.box.top])
    first, end = np.array([(core.left, core.top), (core.right, core.bottom)])
    whole, parts, part_scores = [], list[shapely.Geometry](), list[float]()
    for found in trace_buildings(patch.values[0], patch.values[1], threshold):
        rings = [ring + corner for ring in found.rings]
        low, high = rings[0].min(axis=0), rings[0].max(axis=0)
        starts_here = ((first <= low.clip(min=0)) & (low < end)).all()
        is_inside = ((first < low) & (high < end)).all()
        if (high - low).max() > _SMALL and not is_inside:
            parts += _pieces_on(core, shapely.Polygon(rings[0], rings[1:]))
            part_scores += [found.score] * (len(parts) - len(part_scores))
        elif starts_here and found.score >= least_score(threshold):
            whole.append(Traced(rings, found.score))
    polygons = squared([each.rings for each in whole])
    finished = Outlines(polygons, np.array([each.score for each in whole]))
    cut = Outlines(np.array(parts, object), np.array(part_scores))
    return finished.columns("whole") | cut.columns("cut")


def _pieces_on(core: Box, building: shapely.Polygon) -> list[shapely.Geometry]:
    parts = shapely.get_parts(shapely.make_valid(building) & core.grown(_LAP).outline)
    return [part for part in parts if part.area >= MIN_PIXELS and part.intersects(core.outline)]
