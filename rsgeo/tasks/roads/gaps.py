"""Continuing a dead end to the road, or the edge of the imagery, that lies just ahead of it."""

import cv2
import numpy as np
from skimage.morphology import skeletonize

from rsgeo.arrays import Array

_REACH_M = 30.0
_HEADING_M = 10.0
_WIDEST_TURN = 35.0  # degrees
# Metres of sure background that a bridge may cross; faint road costs a part of its length.
_MAX_DOUBT_M = 12.0
_DOUBT_PER_DEGREE_M = 0.08
_NEIGHBOURS = np.array([(0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])


def bridge_gaps(
    skeleton: Array, probability: Array, valid: Array, pixel_m: float, threshold: float
) -> Array:
    """The skeleton with the best straight bridge from each dead end that has one."""
    reach, back = round(_REACH_M / pixel_m), max(2, round(_HEADING_M / pixel_m))
    crowd = cv2.boxFilter(skeleton.view(np.uint8), -1, (3, 3), normalize=False)
    ends = np.column_stack(np.divmod(np.flatnonzero(skeleton & (crowd == 2) & valid), len(valid.T)))
    if not len(ends):
        return skeleton
    turns = np.linspace(-_WIDEST_TURN, _WIDEST_TURN, 11)
    angles = _headings(skeleton, ends, back)[:, None] + np.radians(turns)
    directions = np.stack([np.sin(angles), np.cos(angles)], axis=-1)
    offsets = np.rint(directions[:, :, None] * np.arange(1, reach + 1)[:, None]).astype(int)
    rays = ends[:, None, None] + offsets  # (ends, turns, steps, 2)

    # Thickened, so that a ray can't slip between the pixels of a diagonal line.
    target = cv2.dilate(skeleton.view(np.uint8), np.ones((2, 2), np.uint8)).view(bool) | ~valid
    is_hit = _at(target, rays) & (np.abs(offsets).max(axis=-1) > 1)
    steps = is_hit.argmax(axis=-1)
    doubt = np.cumsum((1 - _at(probability, rays) / threshold).clip(min=0.1) * pixel_m, axis=-1)
    costs = np.take_along_axis(doubt, steps[..., None], axis=-1)[..., 0]
    costs = np.where(is_hit.any(axis=-1), costs + np.abs(turns) * _DOUBT_PER_DEGREE_M, np.inf)
    end = np.flatnonzero(costs.min(axis=1) < _MAX_DOUBT_M)
    turn = costs[end].argmin(axis=1)
    on_bridge = np.arange(reach) <= steps[end, turn, None]
    bridges = np.zeros(skeleton.shape, np.uint8)
    bridges[_inside(rays[end, turn][on_bridge], skeleton)] = 1
    # Wide enough for two ends that reach for each other to make one line.
    return skeletonize(skeleton | cv2.dilate(bridges, np.ones((3, 3), np.uint8)).view(bool))


def _headings(skeleton: Array, ends: Array, steps: int) -> Array:
    """The angle in which each dead end points, found by walking back along its line."""
    here = ends
    for _ in range(steps):
        around = here[:, None] + _NEIGHBOURS
        distances = _at(skeleton, around) * ((around - ends[:, None]) ** 2).sum(axis=-1)
        is_further = distances.max(axis=1) > ((here - ends) ** 2).sum(axis=-1)
        here = np.where(is_further[:, None], here + _NEIGHBOURS[distances.argmax(axis=1)], here)
    return np.arctan2(*(ends - here).T)


def _at(plane: Array, pixels: Array) -> Array:
    return plane[_inside(pixels, plane)]


def _inside(pixels: Array, plane: Array) -> tuple[Array, Array]:
    return pixels[..., 0].clip(0, plane.shape[0] - 1), pixels[..., 1].clip(0, plane.shape[1] - 1)
