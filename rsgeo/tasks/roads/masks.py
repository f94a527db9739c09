"""The centrelines of a road mask."""

import cv2
import numpy as np
import shapely
from skimage.morphology import skeletonize

from rsgeo.arrays import Array
from rsgeo.raster.box import Box
from rsgeo.tasks.roads.join import smoothed
from rsgeo.tasks.roads.prune import spurs
from rsgeo.tasks.roads.trace import MARGIN, trace

_PINHOLE_M2 = 30.0
_MIN_TRUE_SPUR_M = 10.0


def mask_lines(road: Array, gsd: float) -> Array:
    """A mask's centrelines in metres, rid only of the whiskers and stairs that thinning makes."""
    skeleton = np.pad(centreline_pixels(road, gsd), MARGIN)
    core = Box(0, 0, *road.shape)
    graph = trace(
        skeleton, skeleton, np.ones_like(skeleton), core.grown(MARGIN), core, gsd
    ).merged()
    while (whiskers := spurs(graph, _MIN_TRUE_SPUR_M)).any():
        graph = graph.without_edges(whiskers)
    lines = smoothed(graph, passes=4).lines()
    return lines[shapely.length(lines) > 0]


def centreline_pixels(road: Array, gsd: float) -> Array:
    """A mask thinned to one pixel, without a loop round each pinhole between two carriageways."""
    return skeletonize(fill_holes(road, _PINHOLE_M2 / gsd**2))


def fill_holes(mask: Array, smaller_than: float) -> Array:
    framed = np.pad(mask, 1, constant_values=True).view(np.uint8)
    rims, family = cv2.findContours(framed, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    for number in np.flatnonzero(family[0, :, 3] >= 0).tolist():  # a hole's rim has a parent
        rim = rims[number]
        if cv2.contourArea(rim) - len(rim) / 2 + 1 < smaller_than:  # Pick's theorem
            cv2.fillPoly(framed, [rim], 1)
    return framed[1:-1, 1:-1].astype(bool)
