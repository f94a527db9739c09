"""A first look at a scene's pixels, which settles its valid pixels and its stretch."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
from rasterio.io import DatasetReader
from rasterio.windows import Window

from rsgeo.arrays import Array
from rsgeo.raster.bands import Bands
from rsgeo.raster.land import as_cells
from rsgeo.raster.stretch import BRIGHT_LEVEL, DARK_LEVEL
from rsgeo.raster.validity import (
    Collar,
    Validity,
    collar_value,
    declared_validity,
    find_collar,
    is_transparency,
    read_valid,
    tagged_alpha,
)

_PATCH = 128
_PATCHES_ACROSS = 8
_THUMBNAIL = _PATCH * _PATCHES_ACROSS
_ENOUGH_PIXELS = 50_000
_RIM = 8
_EXPOSURE_PATCHES_ACROSS, _EXTREME_SHARE = 5, 0.02
_HEIGHT_UNITS = ("m", "metre", "meter", "metres", "meters", "ft", "foot", "feet", "us survey foot")
_SMOOTH_SHARE = 0.005


def find_validity(dataset: DatasetReader, bands: Bands, nodata: float | None = None) -> Validity:
    """`nodata` is the user's, which counts as well as the file's own."""
    validity = replace(
        declared_validity(dataset, bands),
        asked_nodata=nodata,
    )
    alpha = tagged_alpha(dataset, bands)
    if alpha and is_transparency(_sample(dataset, Bands((alpha,)), Validity(nodata=0))):
        validity = replace(validity, alpha_band=alpha)
    collars = _collars(dataset, bands, validity)
    return replace(validity, collars=collars, may_have_fill=needs_stretch(dataset, bands))


def needs_stretch(dataset: DatasetReader, bands: Bands, is_coarse: bool = False) -> bool:
    """Bytes are a finished picture, unless they come from a satellite with coarse pixels."""
    return bands.palette is None and (is_coarse or dataset.dtypes[bands.indexes[0] - 1] != "uint8")


def stretch_sample(
    dataset: DatasetReader, bands: Bands, validity: Validity, is_coarse: bool
) -> Array | None:
    """None for a picture that is to be used as it is."""
    if needs_stretch(dataset, bands, is_coarse) or _lacks_extremes(dataset, bands, validity):
        return _sample(dataset, bands, validity)
    return None


def _lacks_extremes(dataset: DatasetReader, bands: Bands, validity: Validity) -> bool:
    """The first shadow and the first highlight settle it, so little is read of a good picture."""
    if bands.palette is not None:
        return False
    has_dark = has_bright = False
    for window in _spread(dataset, size=_PATCH, across=_EXPOSURE_PATCHES_ACROSS):
        values = dataset.read(bands.indexes, window=window)
        valid = read_valid(dataset, bands, validity, window, values)
        has_dark |= (valid & (values.min(axis=0) < DARK_LEVEL)).mean() > _EXTREME_SHARE
        has_bright |= (valid & (values.max(axis=0) > BRIGHT_LEVEL)).mean() > _EXTREME_SHARE
        if has_dark and has_bright:
            return False
    return True


def looks_like_elevation(dataset: DatasetReader, bands: Bands) -> bool:
    """One deep band that is in metres or feet, or far smoother than any photograph."""
    index = bands.indexes[0]
    if len(bands.indexes) > 1 or not needs_stretch(dataset, bands):
        return False
    if (dataset.units[index - 1] or "").lower() in _HEIGHT_UNITS:
        return True
    validity = find_validity(dataset, bands)
    bends, shown = [np.empty(0)], [np.empty(0)]
    for window in _spread(dataset, size=_PATCH, across=3):
        values = dataset.read(bands.indexes, window=window)
        valid = read_valid(dataset, bands, validity, window, values)
        heights = np.where(valid, values[0].astype(np.float64), np.nan)
        bends.append(np.abs(np.diff(heights, n=2)).ravel())
        shown.append(heights[valid])
    bend = np.concatenate(bends)
    if not np.isfinite(bend).any():
        return False
    spread = np.ptp(np.percentile(np.concatenate(shown), (10, 90)))
    return bool(np.nanpercentile(bend, 75) < _SMOOTH_SHARE * spread)


def _collars(dataset: DatasetReader, bands: Bands, validity: Validity) -> tuple[Collar, ...]:
    """Fills that show on the rim. Reading the last corner also finds most truncated files."""
    fills = set()
    for window in _spread(dataset, size=_RIM, across=3, rim_only=True):
        values = dataset.read(bands.indexes, window=window)
        if bands.palette is None and read_valid(dataset, bands, validity, window, values).any():
            fills.add(collar_value(values))
    found = sorted(fill for fill in fills if fill is not None)
    if not found:
        return ()
    thumbnail = _thumbnail(dataset, bands, Window(0, 0, dataset.width, dataset.height))
    return tuple(find_collar(thumbnail, fill) for fill in found)


def _thumbnail(
    dataset: DatasetReader, bands: Bands, window: Window, side: int = _THUMBNAIL
) -> Array:
    shape = (len(bands.indexes), min(window.height, side), min(window.width, side))
    return dataset.read(bands.indexes, window=window, out_shape=shape)


def _sample(dataset: DatasetReader, bands: Bands, validity: Validity) -> Array:
    """Valid pixels from all over the scene, as `as_cells` gives them."""

    def valid_pixels(window: Window, side: int = _THUMBNAIL) -> Array:
        values = _thumbnail(dataset, bands, window, side)
        return as_cells(values, read_valid(dataset, bands, validity, window, values))

    if validity.parts is not None:  # a VRT may be mostly empty ground
        parts = validity.parts[:: -(-len(validity.parts) // _PATCHES_ACROSS**2)].tolist()
        side = _THUMBNAIL // math.isqrt(len(parts))
        windows = (Window.from_slices((top, low), (left, end)) for top, left, low, end in parts)
        return np.hstack([valid_pixels(window, side) for window in windows])
    # A thumbnail decodes the whole of a file without overviews, so patches are tried first.
    if max(dataset.shape) > 4 * _THUMBNAIL and not dataset.overviews(bands.indexes[0]):
        patches = _spread(dataset, size=_PATCH, across=_PATCHES_ACROSS)
        sample = np.hstack([valid_pixels(patch) for patch in patches])
        if np.isfinite(sample[0]).sum() >= _ENOUGH_PIXELS:
            return sample
    return valid_pixels(Window(0, 0, dataset.width, dataset.height))


def _spread(
    dataset: DatasetReader, *, size: int, across: int, rim_only: bool = False
) -> list[Window]:
    height, width = min(size, dataset.height), min(size, dataset.width)
    rows = np.linspace(0, dataset.height - height, across).astype(int).tolist()
    columns = np.linspace(0, dataset.width - width, across).astype(int).tolist()
    return [
        Window(column, row, width, height)
        for row, column in product(rows, columns)
        if not rim_only or row in (rows[0], rows[-1]) or column in (columns[0], columns[-1])
    ]
