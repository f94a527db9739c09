"""Laying an earlier raster on a later one, and telling where the two look alike."""

from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
from affine import Affine

from rsgeo.arrays import Array
from rsgeo.errors import RasterError
from rsgeo.raster.box import Box, random_squares
from rsgeo.raster.grid import Grid
from rsgeo.raster.mosaic import Imagery
from rsgeo.raster.opening import reading
from rsgeo.raster.reader import GridReader
from rsgeo.raster.tiles import extent_on

# In grid pixels.
_WINDOW, _SMALLEST_WINDOW, _AGREEMENT = 256, 48, 3
_BLUR, _NEIGHBOURHOOD, _MARGIN = 1.0, 2.5, 12

_WINDOWS = 16
_LEAST_RESPONSE = 0.06  # of a phase correlation that found more than noise
_TONE_STEPS, _SAME_PATTERN, _LEAST_STABLE = 16, 0.7, 0.05
# Two places look alike if their difference is this share of their own variance, plus noise.
_SHARE_OF_VARIANCE, _NOISE = 0.25, 5.0


class Alignment:
    """`grid` is the later raster's, moved so that it shows the same ground of the earlier one."""

    def __init__(self, later: GridReader, earlier: Imagery) -> None:
        self._later = GridReader(later.source, later.grid, later.area)
        self._earlier = GridReader(earlier, later.grid, later.area)
        with reading(earlier.name):
            windows = self._windows()
            shift = self._shift(windows)
            # By whole pixels of the earlier raster, which then needs no interpolation.
            step = min(1.0, min(earlier.georeference.pixel_size) / later.grid.gsd)
            shift = (shift / step).round() * step
            moved = later.grid.transform @ Affine.translation(*shift)
            self.grid: Grid = replace(later.grid, transform=moved)
            self._earlier = GridReader(earlier, self.grid, later.area)
            self._tones = self._tone_curves(windows)
        self.shift = shift * later.grid.gsd  # metres right and down to the earlier raster

    def differs(self, box: Box) -> Array:
        """Per pixel: whether the two show different things, and not just in another tint."""
        around = box.grown(_MARGIN)
        with reading(self._earlier.source.name):
            later, earlier = self._later.read(around), self._earlier.read(around)
        both = later.valid & earlier.valid
        difference, variance = np.zeros((2, *around.shape), np.float32)
        for own, other, tones in zip(later.rgb, earlier.rgb, self._tones, strict=True):
            planes = [_blurred(own * both, _BLUR), _blurred(tones[other] * both, _BLUR)]
            difference += _blurred((planes[0] - planes[1]) ** 2, _NEIGHBOURHOOD) / 3
            for plane in planes:
                mean = _blurred(plane, _NEIGHBOURHOOD)
                variance += (_blurred(plane**2, _NEIGHBOURHOOD) - mean**2) / 6
        return (difference > _SHARE_OF_VARIANCE * variance + _NOISE**2)[box.within(around)]

    def _windows(self) -> list[Box]:
        """Some places, well spread, where both have imagery."""
        grid, later, earlier = self._later.grid, self._later.source, self._earlier.source
        extents = (Box(*extent_on(tile, grid)) & grid.inner for tile in earlier.tiles)
        shared = [box for box in extents if self._later.tiles.under(box)]
        if not shared:
            advice = " in the area of interest." if self._later.area else ". Check their CRSs."
            raise RasterError(f"{earlier.name} and {later.name} share no ground{advice}")
        squares = random_squares(shared, _WINDOW)
        return list(
            islice((box for box in squares if self._shown_in_both(box).mean() > 0.2), _WINDOWS)
        )

    def _shown_in_both(self, box: Box) -> Array:
        return self._later.read(box).valid & self._earlier.read(box).valid

    def _shift(self, windows: list[Box]) -> Array:
        """In grid pixels; zero unless most of the windows that show one agree on it."""
        shifts = []
        for window in (box for box in windows if min(box.shape) >= _SMALLEST_WINDOW):
            inside = cv2.erode(
                self._shown_in_both(window).view(np.uint8), np.ones((9, 9), np.uint8)
            )
            edges = [
                _edges(each.read(window).rgb) * inside for each in (self._later, self._earlier)
            ]
            taper = cv2.createHanningWindow(window.shape[::-1], cv2.CV_32F)
            shift, response = cv2.phaseCorrelate(edges[0], edges[1], taper)
            if response > _LEAST_RESPONSE:
                shifts.append(shift)
        if not shifts:
            return np.zeros(2)
        median = np.median(shifts, axis=0)
        agrees = np.linalg.norm(shifts - median, axis=1) <= _AGREEMENT
        return median if agrees.mean() >= 0.5 else np.zeros(2)

    def _tone_curves(self, windows: list[Box]) -> Array:
        """(3, 256): for each value of the earlier raster, what the later one mostly has there.

        Only ground with the same pattern at both dates has a say, or a felled wood would pass for
        a tint. With too little of that, the values stay as they are.
        """
        curves, samples, shown = np.tile(np.arange(256, dtype=np.float32), (3, 1)), [], 0
        for later, earlier in ((self._later.read(b), self._earlier.read(b)) for b in windows):
            both = later.valid & earlier.valid
            is_stable = both & (_correlation(later.rgb, earlier.rgb) > _SAME_PATTERN)
            samples.append(np.stack([later.rgb[:, is_stable], earlier.rgb[:, is_stable]], axis=1))
            shown += int(both.sum())
        if sum(each.shape[2] for each in samples) <= _LEAST_STABLE * shown:
            return curves
        for curve, (new, old) in zip(curves, np.concatenate(samples, axis=2), strict=True):
            steps = old // (256 // _TONE_STEPS)
            groups = (steps == step for step in np.unique(steps))
            xs, ys = np.array([(np.median(old[each]), np.median(new[each])) for each in groups]).T
            curve += np.interp(curve, xs, ys - xs)
        return curves


def _correlation(rgb: Array, other: Array) -> Array:
    """Of the two pictures' brightness around each pixel."""
    planes = [_blurred(each.mean(axis=0), _BLUR) for each in (rgb, other)]
    one, two = (plane - _blurred(plane, _NEIGHBOURHOOD) for plane in planes)
    products = [
        _blurred(a * b, 2 * _NEIGHBOURHOOD) for a, b in ((one, two), (one, one), (two, two))
    ]
    return products[0] / (np.sqrt(products[1] * products[2]) + 0.1)


def _blurred(plane: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(plane.astype(np.float32, copy=False), (0, 0), sigma)


def _edges(rgb: Array) -> Array:
    """They stay where they are when the tint or the season changes."""
    grey = _blurred(rgb.mean(axis=0), 0.7)
    return np.sqrt(np.hypot(*np.gradient(grey)))
