"""A block's part of the work: from road probability to traced centrelines."""

import cv2
import numpy as np
from skimage.morphology import skeletonize

from rsgeo.arrays import Array
from rsgeo.engine.field import Patch
from rsgeo.raster.box import Box
from rsgeo.tasks.roads.gaps import bridge_gaps
from rsgeo.tasks.roads.graph import Graph
from rsgeo.tasks.roads.masks import fill_holes
from rsgeo.tasks.roads.trace import trace

HALO_M = 80.0
_FAINT = 0.2  # of the threshold: the graph keeps those faint ridges that bridge a gap
_SURE = 0.85  # of the way from the threshold to certainty
_RIDGE_SHARPNESS = 0.2  # of the probability, by which the flanks of a crest lie lower
_SHARPNESS_NEAR_CERTAINTY = 0.8  # of the doubt that is left
_PINHOLE_M2 = 50.0
_RUN_OUT_PIXELS = 4


def trace_block(patch: Patch, core: Box, pixel_m: float, threshold: float) -> Graph:
    """The lines that start in `core`, which `patch` surrounds by `HALO_M`."""
    probability = _run_out(patch.values[0], patch.valid)
    road = fill_holes(_ridges(probability, threshold), _PINHOLE_M2 / pixel_m**2)
    skeleton = bridge_gaps(skeletonize(road), probability, patch.valid, pixel_m, threshold)
    return trace(skeleton, probability, patch.valid, patch.box, core, pixel_m)


def _ridges(probability: Array, threshold: float) -> Array:
    """Crests, and road that is all but certain. A threshold would fuse roads side by side."""
    flanks = np.full_like(probability, np.inf)
    for rows, columns in ((0, 2), (2, 0), (2, 2), (2, -2)):
        pair = np.zeros((5, 5), np.uint8)
        pair[2 + rows, 2 + columns] = pair[2 - rows, 2 - columns] = 1
        cv2.min(flanks, cv2.dilate(probability, pair), flanks)
    drop = np.minimum(_RIDGE_SHARPNESS * probability, _SHARPNESS_NEAR_CERTAINTY * (1 - probability))
    is_crest = (flanks < probability - drop) & (probability > _FAINT * threshold)
    return is_crest | (probability > threshold + _SURE * (1 - threshold))


def _run_out(probability: Array, valid: Array) -> Array:
    """Continue the field a little past the imagery, since thinning shortens a road's ends."""
    if valid.all():
        return probability
    filled, known = np.pad(probability, 1), np.pad(valid, 1).view(np.uint8)
    inner = np.pad(np.ones_like(known[1:-1, 1:-1]), 1)
    nearby = (np.arange(-1, 2)[:, None] * known.shape[1] + np.arange(-1, 2)).ravel()
    for _ in range(_RUN_OUT_PIXELS):
        rim = np.flatnonzero(cv2.dilate(known, np.ones((3, 3), np.uint8)) * inner > known)
        around = rim[:, None] + nearby
        filled.flat[rim] = filled.take(around).sum(axis=1) / known.take(around).sum(axis=1)
        known.flat[rim] = 1
    return filled[1:-1, 1:-1].copy()
