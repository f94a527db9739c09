"""Chips of imagery with road labels."""

from collections.abc import Iterator

import cv2
import numpy as np

from rsgeo.arrays import Array
from rsgeo.labels.examples import Example
from rsgeo.labels.options import DataOptions
from rsgeo.labels.roads import LineLabels, open_labels
from rsgeo.models.card import Card
from rsgeo.raster.aoi import open_reader
from rsgeo.raster.reader import burn
from rsgeo.tasks.roads.masks import centreline_pixels
from rsgeo.training.chips import chip_boxes, drawn_area
from rsgeo.training.hold_out import to_degrees
from rsgeo.training.pack import (
    BACKGROUND,
    CENTRE,
    CENTRE_WIDTH_M,
    ROAD,
    UNLABELLED,
    WIDE_ROAD,
    Chip,
)

# Masks of the whole surface are trusted only this near their middle, where line labels lie too.
_MAX_HALF_WIDTH_M = 6.5


def road_chips(example: Example, card: Card, options: DataOptions) -> Iterator[Chip]:
    source = options.open(example.image)
    source.require_pixels_up_to(card.gsd_range[1], card.name)
    with (
        open_reader(source, card.gsd, options.aoi) as reader,
        open_labels(
            example.labels, source, reader.grid, options.layer, options.mask_values
        ) as labels,
    ):
        area = None
        if isinstance(labels, LineLabels) and not options.aoi:
            area = drawn_area(labels.lines, reader.grid, example)
        for box in chip_boxes(reader.grid, whole=example.split == "val"):
            road, known = labels.read(box)
            if area is not None:
                known = known & burn([area], box)
            if known.any():
                pixels = reader.read(box)
                codes = _label_codes(road, known & pixels.valid, reader.grid.gsd)
                yield Chip(
                    pixels.rgb.transpose(1, 2, 0), codes, to_degrees=to_degrees(reader.grid, box)
                )


def _label_codes(road: Array, known: Array, gsd: float) -> Array:
    off_centre = (~centreline_pixels(road, gsd)).view(np.uint8)
    distance = cv2.distanceTransform(off_centre, cv2.DIST_L2, cv2.DIST_MASK_5)
    codes = np.where(road, ROAD, BACKGROUND).astype(np.uint8)
    codes[distance <= CENTRE_WIDTH_M / 2 / gsd] = CENTRE
    codes[road & (distance > _MAX_HALF_WIDTH_M / gsd)] = WIDE_ROAD
    codes[~known] = UNLABELLED
    return codes
