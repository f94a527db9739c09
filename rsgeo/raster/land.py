"""Telling land from fill, cloud, snow and sea, so that the land alone sets the stretch."""

import numpy as np

from rsgeo.arrays import Array

CELL = 16  # pixels a side
_MIN_CELLS = 4
_SMOOTH = 0.3  # of the contrast that is usual on this scene's land
_FENCE = 1.5  # times the usual range of the land's values, beyond either end of it
_MIN_BRIGHT_SHARE = 0.02


def as_cells(values: Array, valid: Array) -> Array:
    """A (bands, rows, columns) picture as (bands, cells, pixels), with NaN where not valid."""
    with np.errstate(over="ignore"):
        planes = np.where(valid & np.isfinite(values).all(axis=0), values, np.nan).astype(
            np.float32
        )
    margins = [(0, 0), *((0, -side % CELL) for side in valid.shape)]
    planes = np.pad(planes, margins, constant_values=np.nan)
    squares = planes.reshape(len(planes), -1, CELL, planes.shape[2] // CELL, CELL).swapaxes(2, 3)
    cells = squares.reshape(len(planes), -1, CELL**2)
    return cells[:, np.isfinite(cells[0]).any(axis=1)]


def land_pixels(cells: Array) -> Array:
    """The (bands, pixels) of the cells that show land; of them all, if too few do."""
    is_land = (
        _is_land(cells.mean(axis=0, dtype=np.float64)) if cells.shape[1] else np.zeros(0, bool)
    )
    pixels = cells[:, is_land] if is_land.sum() >= _MIN_CELLS else cells
    return pixels[:, np.isfinite(pixels).all(axis=0)]


def _is_land(cells: Array) -> Array:
    """Land has contrast within a few pixels, in proportion to its brightness."""
    darkest, middle, brightest = np.nanmin(cells, 1), np.nanmean(cells, 1), np.nanmax(cells, 1)
    has_detail = brightest > darkest
    if not has_detail.any():
        return has_detail
    zero = min(0, np.percentile(darkest[has_detail], 25))  # of data that is centred or signed
    contrast = np.nanstd(cells, axis=1) / np.maximum(middle - zero, 1e-30)
    # A cell on the rim of a fill or a cloud has more contrast than any land.
    contrast[contrast > 1.5] = 0
    usual = np.median(contrast[contrast >= np.percentile(contrast[has_detail], 92) / 2])
    is_rough = contrast > _SMOOTH * usual
    if not is_rough.any():
        return is_rough
    low, high = np.percentile(darkest[is_rough], 30), np.percentile(brightest[is_rough], 70)
    ceiling = high + _FENCE * (high - low)
    is_bright = ~is_rough & (darkest > high)
    if is_bright.mean() > _MIN_BRIGHT_SHARE:  # cloud or snow, whose rim is as bright as the rest
        ceiling = min(ceiling, np.percentile(middle[is_bright], 25))
    return is_rough & (brightest < ceiling) & (darkest > low - _FENCE * (high - low))
