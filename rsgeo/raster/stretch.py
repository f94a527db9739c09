"""From a scene's own numbers to the 8-bit picture that the models are trained on."""

from dataclasses import dataclass

import cv2
import numpy as np

from rsgeo.arrays import Array
from rsgeo.raster.land import land_pixels

_PERCENTILES = (0.2, 99.8)
# Black stays under this share of white, so that a flat sea or desert is not stretched into noise.
_MAX_BLACK_SHARE = 0.4
_MIN_MEDIAN = 0.25
_MIN_GAMMA = 0.5
_MIN_LEVELS = 32
_MIN_COUNTS, _MAX_COUNTS = 15, 128
_BLUE_HAZE = 1.2
_SIGNED_BLACKS = (-128.0, -32768.0)
DARK_LEVEL = 70  # a clear 8-bit picture has darker pixels than this
_DARKEST_PERCENT = 0.1
# The veil sets in by degrees, so that two pictures that are much alike stay so.
_VEIL_BY_DARKEST = ((DARK_LEVEL, 100, 180), (0, 80, 160))
_MIN_HAZY_RANGE = 40  # bare sand and calm water are pale too, but have less


@dataclass(frozen=True)
class Stretch:
    """Each band's black and white values, and one gamma. The default changes nothing."""

    black: tuple[float, ...] = (0.0,)
    white: tuple[float, ...] = (255.0,)
    gamma: float = 1.0

    def apply(self, values: Array) -> Array:
        """Map (bands, rows, columns) of any type to uint8."""
        if values.dtype == np.uint8 and self == Stretch():
            return values
        black = np.array(self.black, np.float32)[:, None, None]
        span = np.array(self.white, np.float32)[:, None, None] - black
        with np.errstate(over="ignore", invalid="ignore"):
            shares = (values.astype(np.float32) - black) / span
        np.fmin(np.fmax(shares, 0, out=shares), 1, out=shares)  # unlike clip, this clears NaN
        if self.gamma != 1:
            shares **= self.gamma
        flat = cv2.convertScaleAbs(shares.reshape(-1, values.shape[-1]), alpha=255)
        return flat.reshape(values.shape)


def fit_stretch(cells: Array, is_coarse: bool = False) -> Stretch:
    """The scene's stretch, from a (bands, cells, pixels) sample of it."""
    sample = land_pixels(cells).astype(np.float64)
    if not sample.size:
        return Stretch()
    if sample.min() >= 0 and sample.max() <= 255 and not (sample % 1).any():
        if not (is_coarse and _are_raw_counts(sample)):
            return _without_haze(Stretch(), cells)
    elif widened := _widened_bytes(sample):
        return _without_haze(widened, cells)
    black, white = np.percentile(sample, _PERCENTILES, axis=1)
    black = np.minimum(black, white - np.abs(white) * (1 - _MAX_BLACK_SHARE))
    white = np.where(white > black, white, black + 1)
    # Sensor counts are linear in light, so a few bright roofs leave the rest of the scene dark.
    median = np.mean((np.median(sample, axis=1) - black) / (white - black))
    gamma = np.log(_MIN_MEDIAN) / np.log(np.clip(median, 1e-6, _MIN_MEDIAN))
    return Stretch(tuple(black.tolist()), tuple(white.tolist()), max(float(gamma), _MIN_GAMMA))


def _without_haze(stretch: Stretch, cells: Array) -> Stretch:
    """Dark-object subtraction: if not even shadows and water are dark, a veil lies over all."""
    picture = stretch.apply(cells)[:, np.isfinite(cells[0])]
    darkest = np.percentile(picture.min(axis=0), _DARKEST_PERCENT)
    is_flat = np.ptp(np.percentile(picture.mean(axis=0), _PERCENTILES)) < _MIN_HAZY_RANGE
    veil = 0 if is_flat else round(np.interp(darkest, *_VEIL_BY_DARKEST))
    (black,), (white,) = stretch.black, stretch.white
    return Stretch((black + (white - black) * veil / 255,), (white,))


def _are_raw_counts(sample: Array) -> bool:
    """A sensor's own bytes use little of their range, and the air lifts their blue the most."""
    darkest, brightest = np.percentile(sample, (2, 98), axis=1)
    is_dull = _MIN_COUNTS <= (brightest - darkest).max() <= _MAX_COUNTS
    return bool(is_dull and darkest[-1] > _BLUE_HAZE * darkest[0])


def _widened_bytes(sample: Array) -> Stretch | None:
    """The way back, if an 8-bit picture was only rescaled into this type, as many exports do."""
    levels = np.unique(sample)
    if not _MIN_LEVELS <= len(levels) <= 256:
        return None
    gaps = np.diff(levels)
    step = gaps[gaps < 1.5 * gaps.min()].mean()
    for black in (0.0, *_SIGNED_BLACKS):
        if levels[0] >= black and 0 < (top := round((levels[-1] - black) / step)) <= 255:
            step = (levels[-1] - black) / top
            numbers = (levels - black) / step
            if np.abs(numbers - numbers.round()).max() < 0.25:
                return Stretch((black,), (float(black + 255 * step),))
    return None
