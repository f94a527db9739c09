"""Continuing a dead end to the road, or the edge of the imagery, that lies just ahead of it."""

import cv2
import numpy as np
from skimage.morphology import skeletonize

from rsgeo.arrays import Array

_REACH_M = 30.0
_HEADING_M = 10.0
_TURNS = np.linspace(-35, 35, 11)[:, None]  # degrees
# Metres of sure background that a bridge may cross; faint road costs a part of its length.
_MAX_DOUBT_M = 6.0
_DOUBT_PER_DEGREE_M = 0.08
_NEIGHBOURS = np.array([(0, 1), (1, 0), (0, -1), (-1, 0), (1, 1), (1, -1), (-1, 1), (-1, -1)])


def bridge_gaps(
    skeleton: Array, probability: Array, valid: Array, pixel_m: float, threshold: float
) -> Array:
    """The skeleton with the least doubtful straight bridge from each dead end that has one."""
    reach, back = round(_REACH_M / pixel_m), max(2, round(_HEADING_M / pixel_m))
    crowd = cv2.boxFilter(skeleton.view(np.uint8), -1, (3, 3), normalize=False)
    ends = np.flatnonzero(skeleton & (crowd == 2) & valid)
    if not len(ends):
        return skeleton
    angles = _headings(skeleton, ends, back) + np.radians(_TURNS)
    steps = np.arange(1, reach + 1, dtype=np.float32)[:, None, None]
    down, across = (
        np.rint(steps * along(angles, dtype=np.float32)).astype(int) for along in (np.sin, np.cos)
    )
    # (steps, turns, ends). What runs off one side comes back on the other, within the halo.
    fans = (ends + down * skeleton.shape[1] + across).clip(0, skeleton.size - 1)

    # Thickened, so that a ray can't slip between the pixels of a diagonal line.
    target = cv2.dilate(skeleton.view(np.uint8), np.ones((2, 2), np.uint8)).view(bool) | ~valid
    is_hit = target.take(fans) & (np.maximum(np.abs(down), np.abs(across)) > 1)
    doubts = (1 - probability.take(fans) / threshold).clip(min=0.1) * pixel_m
    last = is_hit.argmax(axis=0)
    costs = np.take_along_axis(np.cumsum(doubts, axis=0), last[None], axis=0)[0]
    costs = np.where(is_hit.any(axis=0), costs + np.abs(_TURNS) * _DOUBT_PER_DEGREE_M, np.inf)
    end = np.flatnonzero(costs.min(axis=0) < _MAX_DOUBT_M)
    turn = costs[:, end].argmin(axis=0)
    bridges = np.zeros(skeleton.shape, np.uint8)
    bridges.flat[fans[:, turn, end][np.arange(reach)[:, None] <= last[turn, end]]] = 1
    # Wide enough for two ends that reach for each other to make one line.
    return skeletonize(skeleton | cv2.dilate(bridges, np.ones((3, 3), np.uint8)).view(bool))


def _headings(skeleton: Array, ends: Array, steps: int) -> Array:
    """The angle in which each dead end points, found by walking back along its line."""
    walked, moves = np.zeros((len(ends), 2), int), np.array((skeleton.shape[1], 1))
    for _ in range(steps):
        around = walked[:, None] + _NEIGHBOURS
        distances = around[..., 0] ** 2 + around[..., 1] ** 2
        distances *= skeleton.take(
            (ends + walked @ moves)[:, None] + _NEIGHBOURS @ moves, mode="clip"
        )
        is_further = distances.max(axis=1) > (walked**2).sum(axis=-1)
        walked += _NEIGHBOURS[distances.argmax(axis=1)] * is_further[:, None]
    return np.arctan2(*-walked.T)
