"""Scoring an outline model on validation chips, at any threshold."""

from collections.abc import Mapping

import cv2
import numpy as np
import shapely
from scipy.ndimage import find_objects
from skimage.segmentation import watershed

from rsgeo.arrays import Array
from rsgeo.data.pack import CORE, FOREGROUND, IGNORED, MERGED, UNLABELLED, Chip
from rsgeo.engine.field import Patch
from rsgeo.tasks.buildings.scores import OutlineScores, score_outlines
from rsgeo.tasks.buildings.square import squared
from rsgeo.tasks.buildings.trace import MIN_PIXELS, largest_outlines, least_score, trace_buildings
from rsgeo.vector.rings import polygons_of

_STEP, _LOWEST, _HIGHEST = 0.05, 0.2, 0.7
_MIN_CALIBRATION_OUTLINES = 100
_MISCOUNT_PENALTY = 0.1


class OutlineValStats:
    def __init__(self, patch: Patch, chip: Chip, stride: int) -> None:
        self._planes = patch.values * (chip.labels[::stride, ::stride] != UNLABELLED)
        self._true = true_outlines(chip.labels, MIN_PIXELS * stride**2)
        self._stride, self._scores = stride, dict[float, OutlineScores]()

    def scored(self, threshold: float) -> OutlineScores:
        if threshold not in self._scores:
            traced = trace_buildings(self._planes[0], self._planes[1], threshold)
            found = squared([each.rings for each in traced if each.score >= least_score(threshold)])
            found = shapely.transform(found, lambda xy: xy * self._stride)
            self._scores[threshold] = score_outlines(found, *self._true)
        return self._scores[threshold]


def total_scores(stats: list[OutlineValStats], threshold: float) -> OutlineScores:
    return sum((each.scored(threshold) for each in stats), OutlineScores())


def place_scores(stats: list[OutlineValStats], threshold: float) -> dict[str, float]:
    total = total_scores(stats, threshold)
    if not total.polygons.true:
        are_empty = [not each.scored(threshold).polygons.predicted for each in stats]
        return {"left empty": float(np.mean(are_empty))}
    of_area = {"pixel IoU": total.area.iou} if total.area.true else {}
    return {"polygon F1": total.polygons.f1} | of_area


def best_threshold(stats: Mapping[str, list[OutlineValStats]], start: float) -> float:
    """Step by step from `start` while that helps, since each trial traces every chip again."""
    counts = {place: total_scores(own, start).polygons.true for place, own in stats.items()}
    if sum(counts.values()) < _MIN_CALIBRATION_OUTLINES:
        return start

    def merit(threshold: float) -> float:
        merits = []
        for own in (stats[place] for place, count in counts.items() if count):
            miscount = abs(total_scores(own, threshold).figures()["count_error"])
            score = np.mean([*place_scores(own, threshold).values()])
            merits.append(score - _MISCOUNT_PENALTY * miscount)
        return float(np.mean(merits))

    best = start
    for step in (-_STEP, _STEP):
        while _LOWEST <= (other := round(best + step, 3)) <= _HIGHEST and merit(other) > merit(
            best
        ):
            best = other
    return best


def true_outlines(codes: Array, min_pixels: float) -> tuple[Array, Array, Array]:
    """The labelled buildings again: each core, with the part of the roof that is nearest to it.

    With each comes whether it is only a box, and whether it is several that merge.
    """
    is_core = (codes == CORE) | (codes == MERGED)
    markers = cv2.connectedComponents(is_core.view(np.uint8))[1]
    numbers = watershed(np.zeros(codes.shape, np.uint8), markers, 2, mask=codes >= FOREGROUND)
    boxes, polygons, kinds = find_objects(numbers), [], []
    masks = [numbers[box] == number for number, box in enumerate(boxes, 1)]
    outlines = largest_outlines([np.pad(mask, 1) for mask in masks], 0.5)
    for (rows, columns), is_own, rings in zip(boxes, masks, outlines, strict=True):
        if rings and is_own.sum() >= min_pixels:
            corner = np.array([columns.start, rows.start]) - 1
            polygons.append([ring + corner for ring in rings])
            kinds.append(np.isin((IGNORED, MERGED), codes[rows, columns][is_own]))
    is_box, is_merged = np.reshape(kinds, (-1, 2)).astype(bool).T
    return shapely.make_valid(polygons_of(polygons)), is_box, is_merged
