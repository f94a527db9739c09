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
BRIGHT_LEVEL = 136  # and a well-exposed one has brighter pixels than this
_EXTREME_PERCENT = 0.1
# Each correction sets in by degrees, so that two pictures that are much alike stay so.
_VEIL_BY_DARKEST = ((DARK_LEVEL, 100, 180), (0, 80, 160))
_GAIN_BY_BRIGHTEST = ((70, 100, 128, BRIGHT_LEVEL), (3, 2, 1.7, 1))
_MIN_RANGE = 40  # bare sand is pale and calm water is dark, but they have less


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
            return _well_exposed(Stretch(), cells)
    elif widened := _widened_bytes(sample):
        return _well_exposed(widened, cells)
    black, white = np.percentile(sample, _PERCENTILES, axis=1)
    black = np.minimum(black, white - np.abs(white) * (1 - _MAX_BLACK_SHARE))
    white = np.where(white > black, white, black + 1)
    # Sensor counts are linear in light, so a few bright roofs leave the rest of the scene dark.
    median = np.mean((np.median(sample, axis=1) - black) / (white - black))
    gamma = np.log(_MIN_MEDIAN) / np.log(np.clip(median, 1e-6, _MIN_MEDIAN))
    return Stretch(tuple(black.tolist()), tuple(white.tolist()), max(float(gamma), _MIN_GAMMA))


def _well_exposed(stretch: Stretch, cells: Array) -> Stretch:
    """If not even shadows are dark, haze lies over all. If nothing is bright, light was short."""
    picture = stretch.apply(cells)[:, np.isfinite(cells[0])]
    if np.ptp(np.percentile(picture.mean(axis=0), _PERCENTILES)) < _MIN_RANGE:
        return stretch
    darkest = np.percentile(picture.min(axis=0), _EXTREME_PERCENT)
    brightest = np.percentile(picture.max(axis=0), 100 - _EXTREME_PERCENT)
    veil = round(np.interp(darkest, *_VEIL_BY_DARKEST))
    full = round(veil + (255 - veil) / np.interp(brightest, *_GAIN_BY_BRIGHTEST))
    (black,), (white,) = stretch.black, stretch.white
    level = (white - black) / 255
    return Stretch((black + level * veil,), (white - level * (255 - full),))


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
