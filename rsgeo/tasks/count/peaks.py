"""From a heat field to peaks and density.

A network draws each object as a Gaussian of height 1, whose width the card gives per class.
"""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from rsgeo.arrays import Array
from rsgeo.models.card import Card

# Fainter heat is the network's murmur, which over empty square kilometres would add up.
_FLOOR_SHARE_OF_THRESHOLD = 0.25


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
    hottest = smooth.max(axis=0)
    found = []
    for number, (plane, sigma) in enumerate(zip(smooth, sigmas, strict=True)):
        reach = max(1, int(0.75 * sigma))
        around = np.ones((2 * reach + 1,) * 2, np.uint8)
        is_peak = (plane >= thresholds[number]) & (plane >= cv2.dilate(hottest, around))
        # Of equal neighbours only the first is a peak.
        around.ravel()[around.size // 2 :] = 0
        rows, columns = np.nonzero(is_peak & (plane > cv2.dilate(plane, around)))
        xs = columns + 0.5 + _summit(plane.T, columns, rows)
        ys = rows + 0.5 + _summit(plane, rows, columns)
        found.append(np.column_stack([xs, ys, np.full(len(xs), number), plane[rows, columns]]))
    table = np.concatenate(found)
    return Peaks(table[:, :2] * pixel_m, table[:, 2].astype(int), table[:, 3].clip(max=1))


def density(heat: Array, card: Card, name: str, pixel_m: float, threshold: float) -> Array:
    """Objects per pixel."""
    settings = card.class_settings[name]
    one_object = 2 * math.pi * (settings["sigma_m"] / pixel_m) ** 2
    above = heat * (heat > threshold * _FLOOR_SHARE_OF_THRESHOLD)
    return above * np.float32(settings["density_gain"] / one_object)


def _summit(plane: Array, rows: Array, columns: Array) -> Array:
    """How far below each pixel's centre the top of a parabola through its neighbours lies."""
    above, here, below = (
        plane[(rows + step).clip(0, len(plane) - 1), columns] for step in (-1, 0, 1)
    )
    return np.asarray((below - above) / np.maximum(2 * (2 * here - above - below), 1e-6)).clip(
        -0.49, 0.49
    )
