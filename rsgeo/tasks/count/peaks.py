"""From a heat field to peaks.

A network draws each object as a Gaussian of height 1, which is wider for a larger object.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from rsgeo.arrays import Array
from rsgeo.models.card import Card

WIDEST_SIGMAS = 6  # the widest Gaussian, and the farthest two tops of one hill, in usual ones
_SADDLE = 0.95  # heat that stays above this share of a lower top joins it to a higher one
_ALONG = np.array([4, 2, 6, 1, 3, 5, 7]) / 8  # the middle first, since it rules out the most


@dataclass(frozen=True)
class Peaks:
    xy: Array  # metres right of and below the field's corner
    classes: Array
    scores: Array

    def where(self, kept: Array) -> "Peaks":
        return Peaks(self.xy[kept], self.classes[kept], self.scores[kept])


def find_peaks(heat: Array, card: Card, pixel_m: float, thresholds: Array) -> Peaks:
    """Local maxima of (classes, rows, columns). Of two classes on one spot, the hotter counts."""
    sigmas = [card.class_settings[name]["sigma_m"] / pixel_m for name in card.classes]
    # Enough to make one top of a lumpy hill; more would merge cars that are parked side by side.
    smooth = np.stack(
        [
            cv2.GaussianBlur(plane, (0, 0), sigma / 4, borderType=cv2.BORDER_REPLICATE)
            for plane, sigma in zip(heat, sigmas, strict=True)
        ]
    )
    found = []
    for number, (plane, sigma) in enumerate(zip(smooth, sigmas, strict=True)):
        reach = max(1, int(0.75 * sigma))
        rows, columns = _maxima(plane, smooth, thresholds[number], reach)
        # A network that was taught one width for all has no wide hills.
        widest_m = card.class_settings[card.classes[number]].get("widest_m", 0)
        is_own = _are_own_hills(plane, rows, columns, widest_m / pixel_m)
        rows, columns = rows[is_own], columns[is_own]
        xs = columns + 0.5 + _summit(plane.T, columns, rows)
        ys = rows + 0.5 + _summit(plane, rows, columns)
        found.append(np.column_stack([xs, ys, np.full(len(xs), number), plane[rows, columns]]))
    table = np.concatenate(found)
    return Peaks(table[:, :2] * pixel_m, table[:, 2].astype(int), table[:, 3].clip(max=1))


def _are_own_hills(plane: Array, rows: Array, columns: Array, reach: float) -> Array:
    """A large ship or crown is one wide hill, whose lumps must not each be counted."""
    tops, heights = np.column_stack([rows, columns]), plane[rows, columns]
    low, high = _neighbours(rows, columns, reach)
    is_lower = (heights[low] < heights[high]) | ((heights[low] == heights[high]) & (low > high))
    low, high = low[is_lower], high[is_lower]
    for share in _ALONG:
        between = tops[low] + np.rint(share * (tops[high] - tops[low])).astype(int)
        stays_high = plane[*between.T] > _SADDLE * heights[low]
        low, high = low[stays_high], high[stays_high]
    return ~np.isin(np.arange(len(tops)), low)


def _neighbours(rows: Array, columns: Array, reach: float) -> tuple[Array, Array]:
    """Each pair of points within `reach`, both ways round. `rows` never decrease."""
    first, last = np.searchsorted(rows, (rows - reach, rows + reach + 1))
    one = np.repeat(np.arange(len(rows)), last - first)
    other = np.arange(len(one)) - (np.cumsum(last - first) - last)[one]
    is_near = np.hypot(rows[one] - rows[other], columns[one] - columns[other]) <= reach
    return one[is_near], other[is_near]


def _maxima(plane: Array, planes: Array, threshold: float, reach: int) -> tuple[Array, Array]:
    """The pixels that nothing within `reach` outdoes, in any plane. Of equals, the first."""
    (height, width), flat = plane.shape, plane.ravel()
    # Few pixels pass the threshold and their own row, so only those are looked at closely.
    hot = np.flatnonzero(flat >= threshold)
    for step, last in ((-1, 0), (1, width - 1)):
        hot = hot[(flat[hot] >= flat.take(hot + step, mode="clip")) | (hot % width == last)]
    down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1].reshape(2, -1)
    rows, columns = np.divmod(hot[:, None], width)
    around = (rows + down).clip(0, height - 1) * width + (columns + across).clip(0, width - 1)
    own = flat[hot, None]
    is_peak = (planes.reshape(len(planes), -1)[:, around] <= own).all(axis=(0, 2))
    is_peak &= ~((flat[around] == own) & (around < hot[:, None])).any(axis=1)
    return rows[is_peak, 0], columns[is_peak, 0]


def _summit(plane: Array, rows: Array, columns: Array) -> Array:
    """How far below each pixel's centre the top of a parabola through its neighbours lies."""
    above, here, below = (
        plane[(rows + step).clip(0, len(plane) - 1), columns] for step in (-1, 0, 1)
    )
    return np.asarray((below - above) / np.maximum(2 * (2 * here - above - below), 1e-6)).clip(
        -0.49, 0.49
    )
