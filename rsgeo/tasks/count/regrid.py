"""Moving density to another grid, so that its sum over any area stays the same."""

import math

import numpy as np
from affine import Affine

from rsgeo.arrays import Array
from rsgeo.engine.blocks import Block
from rsgeo.raster.box import Box
from rsgeo.raster.grid import Grid


def density_grid(grid: Grid, pixel_m: float) -> Grid:
    """A grid of about `pixel_m` that covers `grid` without its margin."""
    grid = grid.cropped(grid.inner)
    factor = pixel_m / grid.gsd
    width, height = (math.ceil(side / factor - 1e-6) for side in (grid.width, grid.height))
    return Grid(grid.crs, grid.transform @ Affine.scale(factor), width, height, pixel_m)


def regrid(values: Array, block: Block, grid: Grid, target: Grid) -> tuple[Box, Array]:
    """The block's share of `target`, from `values` over its patch; NaN where there is no imagery.

    A target pixel belongs to the block that holds its top left corner; the halo gives the rest.
    """
    to_field = ~(grid.transform @ Affine.scale(block.stride)) @ target.transform
    core, patch = block.core, block.patch.box
    whole = grid.box.coarsened(block.stride)

    def span(start: int, stop: int, end: int, size: int, offset: float) -> tuple[int, int]:
        first, last = (math.ceil((at - offset) / to_field.a - 1e-6) for at in (start, stop))
        return min(first, size) if start else 0, min(last, size) if stop < end else size

    top, bottom = span(core.top, core.bottom, whole.bottom, target.height, to_field.f)
    left, right = span(core.left, core.right, whole.right, target.width, to_field.c)
    rows = np.arange(top, bottom + 1) * to_field.e + to_field.f - patch.top
    columns = np.arange(left, right + 1) * to_field.a + to_field.c - patch.left

    def gathered(plane: Array) -> Array:
        return _summed_between(_summed_between(plane, rows).T, columns).T

    is_shown = gathered(block.patch.valid) > 1e-6
    sums = np.where(is_shown, gathered(values).clip(min=0), np.nan)
    return Box(top, left, bottom, right), sums.astype(np.float32)


def _summed_between(plane: Array, edges: Array) -> Array:
    """Sums over the rows between fractional `edges`."""
    edges = edges.clip(0, len(plane))
    row = np.minimum(edges.astype(int), len(plane) - 1)
    above = (
        np.cumsum(plane, axis=0, dtype=np.float64)[row] - plane[row] * (row + 1 - edges)[:, None]
    )
    return np.diff(above, axis=0)
