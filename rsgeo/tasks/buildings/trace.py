"""Outlines that run between pixels, where the roof's probability crosses its threshold."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from contourpy import FillType, contour_generator

from rsgeo.arrays import Array
from rsgeo.tasks.buildings.separate import RIM, number_buildings

MIN_PIXELS = 6
_MIN_HOLE_PIXELS = 16
_WIDTH_STEP = 16  # planes that are about as wide are traced together
_SURE = 0.42  # of the way from the threshold to certainty


@dataclass(frozen=True)
class Traced:
    rings: list[Array]  # in field pixels: the outer one and then any courtyards, none closed
    score: float


def least_score(threshold: float) -> float:
    """An outline that only just passes the threshold is mostly a lorry, a yard or a shadow."""
    return threshold + _SURE * (1 - threshold)


def trace_buildings(roof: Array, core: Array, threshold: float) -> Iterator[Traced]:
    numbers, cores = number_buildings(roof, core, threshold)
    margin = RIM + 1
    # Roof that belongs to nobody lies just under the threshold, so that both neighbours reach it.
    ground = np.pad(np.minimum(roof, 0.98 * threshold) * (numbers == 0), margin)
    numbers, roof = np.pad(numbers, margin), np.pad(roof, margin)
    planes, scores = [], []
    for number, (left, top, width, height) in enumerate(cores.tolist(), 1):
        around = slice(top, top + height + 2 * margin), slice(left, left + width + 2 * margin)
        is_own = numbers[around] == number
        planes.append(np.where(is_own, roof[around], ground[around]))
        scores.append(float(roof[around][is_own].mean()))
    outlines = largest_outlines(planes, threshold)
    for rings, corner, score in zip(outlines, cores[:, :2] - margin, scores, strict=True):
        if rings:
            yield Traced([ring + corner for ring in rings], score)


def largest_outlines(planes: Sequence[Array], level: float) -> list[list[Array]]:
    """The rings of each plane's largest part that lies above `level`; none if it is only a speck.

    The planes' rims must lie below it.
    """
    by_width, outlines = defaultdict(list), dict[int, list[Array]]()
    for number, plane in enumerate(planes):
        by_width[plane.shape[1] // _WIDTH_STEP].append(number)
    for numbers in by_width.values():
        parts = _parts_of_each([planes[number] for number in numbers], level)
        outlines.update(zip(numbers, map(_largest, parts), strict=True))
    return [outlines[number] for number in range(len(planes))]


def _parts_of_each(planes: list[Array], level: float) -> list[list[list[Array]]]:
    """Traced one below another, since starting to trace takes longer than a house does."""
    tops = np.cumsum([0, *map(len, planes)])
    stack = np.zeros((tops[-1], max(plane.shape[1] for plane in planes)))
    for plane, top in zip(planes, tops, strict=False):
        stack[top : top + len(plane), : plane.shape[1]] = plane
    generator = contour_generator(z=stack, fill_type=FillType.OuterOffset)
    parts: list[list[list[Array]]] = [[] for _ in planes]
    for points, offsets in zip(*generator.filled(level, np.inf), strict=True):
        stacked = np.asarray(points)
        number = tops.searchsorted(stacked[0, 1], "right") - 1
        xy = stacked + np.array([0.5, 0.5 - tops[number]])
        parts[number].append([xy[start : end - 1] for start, end in pairwise(offsets)])
    return parts


def _largest(parts: list[list[Array]]) -> list[Array]:
    outer, *holes = max(parts, key=lambda rings: _area(rings[0]), default=[np.empty((0, 2))])
    if len(outer) < 3 or _area(outer) < MIN_PIXELS:
        return []
    return [outer, *(hole for hole in holes if _area(hole) >= _MIN_HOLE_PIXELS)]


def _area(ring: Array) -> float:
    return cv2.contourArea(ring.astype(np.float32))
