"""Pictures for a scene model: a whole chip, or a cell of a grid, with no blank in it."""

from concurrent.futures import Executor

import cv2
import numpy as np

from rsgeo.arrays import Array
from rsgeo.raster.grid import Box
from rsgeo.raster.reader import GridReader, Pixels, shown_pixels
from rsgeo.raster.shrink import Shrunk
from rsgeo.raster.source import Source

_MAX_MIRRORINGS = 8


class CellReader(GridReader):
    def read(self, box: Box, pool: Executor | None = None) -> Pixels:
        return mirrored_into_blanks(super().read(box, pool))


def read_chip(source: Source, side: int) -> Pixels:
    """The whole raster, squeezed to `side` by `side` pixels."""
    extent = min(np.multiply(source.georeference.pixel_size, (source.width, source.height)))
    shrunk = Shrunk(source, extent / side)
    try:
        *colours, valid = shrunk.read(shrunk.box, None)
    finally:
        shrunk.close()
    kernel = cv2.INTER_AREA if min(valid.shape) > 1.3 * side else cv2.INTER_CUBIC
    planes = [cv2.resize(plane, (side, side), interpolation=kernel) for plane in colours]
    shown = shown_pixels(cv2.resize(valid, (side, side), interpolation=cv2.INTER_NEAREST))
    return mirrored_into_blanks(Pixels(np.broadcast_to(planes, (3, side, side)) * shown, shown))


def mirrored_into_blanks(pixels: Pixels) -> Pixels:
    """The imagery reflected at its edges. Black would read as water, and white as cloud."""
    if pixels.valid.all() or not pixels.valid.any():
        return pixels
    left, top, width, height = cv2.boundingRect(pixels.valid.view(np.uint8))
    box, whole = Box(top, left, top + height, left + width), Box(0, 0, *pixels.valid.shape)
    inside = box.within(whole)
    rgb = _filled(pixels.rgb[:, *inside].copy(), pixels.valid[inside].copy())
    margins = [(0, 0), (top, whole.bottom - box.bottom), (left, whole.right - box.right)]
    return Pixels(np.pad(rgb, margins, "symmetric"), pixels.valid)


def _filled(rgb: Array, known: Array) -> Array:
    """Each round reflects blank pixels through their nearest known one."""
    last = np.array(known.shape)[:, None] - 1
    for rounds_left in reversed(range(_MAX_MIRRORINGS)):
        if known.all():
            break
        numbers = cv2.distanceTransformWithLabels(
            (~known).view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
        )[1]
        blank = np.array(np.nonzero(~known))
        origin = np.array(np.nonzero(known))[:, numbers[*blank] - 1]
        if rounds_left:
            origin = np.clip(2 * origin - blank, 0, last)
        usable = known[*origin]
        rgb[:, *blank[:, usable]] = rgb[:, *origin[:, usable]]
        known[*blank[:, usable]] = True
    return rgb
