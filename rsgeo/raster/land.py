"""Telling land from fill, cloud, snow and sea, so that the land alone sets the stretch."""

import numpy as np

from rsgeo.arrays import Array

CELL = 16  # pixels a side
_MIN_CELLS = 4
_MOST_STRAYS = 3
_TYPICAL = 80  # the percentile of contrast from which a cell is surely land
_SHARP = 0.45  # of a contrast that land has; ripples and reefs have less
_SMOOTH = 0.15  # of the contrast of those cells
_FENCE = 2.0  # times their usual range of values, beyond either end of it
_MIN_COVER = 0.05  # of the cells, for cloud or sea to be more than a roof or a shadow
_MOST_SEA = 0.05  # of a cell on the shore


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
    brightness = _without_strays(cells.mean(axis=0, dtype=np.float64))
    kept = np.flatnonzero(np.isfinite(brightness).any(axis=1))
    if len(kept) and (is_land := _is_land(brightness[kept])).sum() >= _MIN_CELLS:
        kept = kept[is_land]
    return cells[:, kept][:, np.isfinite(brightness[kept])]


def _without_strays(cells: Array) -> Array:
    """A fill or saturated value stands far apart from the rest, even in specks and stripes."""
    for _ in range(_MOST_STRAYS):
        values = cells[np.isfinite(cells)]
        inner = values[
            (values > values.min(initial=np.inf)) & (values < values.max(initial=-np.inf))
        ]
        if not len(inner):
            break
        span = np.ptp(np.percentile(inner, (2, 98)))
        is_stray = (cells < inner.min() - span) | (cells > inner.max() + span)
        if not span or not is_stray.any():
            break
        cells = np.where(is_stray, np.nan, cells)
    return cells


def _is_land(cells: Array) -> Array:
    """Land has more contrast within a few pixels than cloud or sea, for its brightness."""
    darkest, middle, brightest = np.nanmin(cells, 1), np.nanmean(cells, 1), np.nanmax(cells, 1)
    has_detail = brightest > darkest
    if not has_detail.any():
        return has_detail
    zero = min(0, np.percentile(darkest[has_detail], 25))  # of data that is centred or signed
    # By quartiles, which the rim of a cloud or the shore seldom moves apart.
    first, third = _quartiles(cells)
    contrast = (third - first) / np.maximum(middle - zero, 1e-30)
    # At first by contrast alone, and then without cloud and sea, so their share does not matter.
    sharpest = np.sort(contrast[has_detail])[-_MIN_CELLS:][0]
    is_typical = has_detail & (contrast >= _SHARP * sharpest)
    for _ in range(3):
        low, high = np.median(darkest[is_typical]), np.median(brightest[is_typical])
        is_cloud, is_sea = darkest > high, third < low
        usual = np.median(contrast[is_typical])
        judged = ((contrast > _SHARP * usual) & ~is_cloud & ~is_sea) | is_typical
        is_typical = judged & (contrast >= np.percentile(contrast[judged], _TYPICAL))
    is_rough = contrast > _SMOOTH * usual
    floor, ceiling = low - _FENCE * (high - low), high + _FENCE * (high - low)
    if is_cloud.mean() > _MIN_COVER:  # its rim is as bright as the rest of it
        ceiling = min(ceiling, np.percentile(middle[is_cloud], 25))
    is_land = is_rough & (brightest < ceiling) & (darkest > floor) & ~is_sea
    if is_sea.mean() > _MIN_COVER:
        is_land &= (cells <= np.median(third[is_sea])).mean(axis=1) < _MOST_SEA
    return is_land


def _quartiles(cells: Array) -> Array:
    """Far quicker than nanpercentile. Sorting puts NaN last."""
    places = (np.isfinite(cells).sum(axis=1)[:, None] - 1) * np.array([1, 3]) // 4
    return np.take_along_axis(np.sort(cells, axis=1), places, axis=1).T
