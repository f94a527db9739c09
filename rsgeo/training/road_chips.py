"""Cutting labelled imagery into chips, through the same reader as prediction."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.errors import DataError
from rsgeo.labels.examples import Example, place_names
from rsgeo.labels.options import DataOptions
from rsgeo.labels.roads import LineLabels, centreline_pixels, open_labels
from rsgeo.models.card import Card
from rsgeo.raster.aoi import AoiMissesError, open_reader
from rsgeo.raster.grid import Box
from rsgeo.raster.reader import burn
from rsgeo.training.pack import Chip
from rsgeo.training.road_objective import BACKGROUND, CENTRE, ROAD, UNLABELLED

_MAX_CHIP = 768
_MIN_LABELLED_PIXELS = 32 * 32
# Masks of the whole surface are trusted only this near their middle, where line labels lie too.
_MAX_HALF_WIDTH_M = 6.5
_CENTRE_HALF_WIDTH_M = 1.5
_LINES_MARGIN_M = 50.0
_HOLD_OUT_ONE_IN = 6


def cut_chips(examples: Sequence[Example], card: Card, options: DataOptions) -> Iterator[Chip]:
    """The train and val chips. Without a val split, a sixth of the ground is held out."""
    examples = [example for example in examples if example.split != "test"]
    if all(example.split == "val" for example in examples):
        raise DataError("Found no images to train on: all lie in val or test folders.")
    names = place_names(examples)
    chips = (chip for each in examples for chip in _cut(each, names[each.place], card, options))
    if not any(example.split == "val" for example in examples):
        chips = _hold_out(chips)
    splits_with_roads = set()
    for chip in chips:
        if (chip.labels >= ROAD).any():
            splits_with_roads.add(chip.split)
        yield chip
    if not splits_with_roads:
        raise DataError("No labelled road lies on the imagery. Check the labels' CRS and --aoi.")
    for split, purpose in (("train", "learn from"), ("val", "validate on")):
        if split not in splits_with_roads:
            raise DataError(f"There are too few labelled roads to {purpose}. Label more ground.")


def _cut(example: Example, place: str, card: Card, options: DataOptions) -> Iterator[Chip]:
    source = options.open(example.image)
    source.require_pixels_up_to(card.gsd_range[1], card.name)
    try:
        reader = open_reader(source, card.gsd, options.aoi)
    except AoiMissesError:
        return
    grid = reader.grid
    with reader, open_labels(example.labels, source, grid, options.layer) as labels:
        drawn_area = None
        if isinstance(labels, LineLabels) and len(labels.lines) and not options.aoi:
            # Ground beyond the outermost lines was probably never looked at.
            hull = shapely.convex_hull(shapely.multilinestrings(labels.lines))
            drawn_area = hull.buffer(_LINES_MARGIN_M / grid.gsd)
        sides = (math.ceil(side / math.ceil(side / _MAX_CHIP)) for side in grid.box.shape)
        for box in grid.box.tiles(*sides):
            road, known = labels.read(box)
            if drawn_area is not None:
                known = known & burn([drawn_area], box)
            if not known.any():
                continue
            pixels = reader.read(box)
            codes = _label_codes(road, known & pixels.valid, grid.gsd)
            if np.count_nonzero(codes) >= _MIN_LABELLED_PIXELS:
                chip = Chip(place, example.split or "train", pixels.rgb.transpose(1, 2, 0), codes)
                left, top, width, height = cv2.boundingRect(codes)
                yield _part(chip, Box(top, left, top + height, left + width))


def _label_codes(road: Array, known: Array, gsd: float) -> Array:
    off_centre = (~centreline_pixels(road, gsd)).view(np.uint8)
    distance = cv2.distanceTransform(off_centre, cv2.DIST_L2, cv2.DIST_MASK_5)
    codes = np.where(road, ROAD, BACKGROUND).astype(np.uint8)
    codes[distance <= _CENTRE_HALF_WIDTH_M / gsd] = CENTRE
    codes[~known | (road & (distance > _MAX_HALF_WIDTH_M / gsd))] = UNLABELLED
    return codes


def _hold_out(chips: Iterator[Chip]) -> Iterator[Chip]:
    """Every sixth chip with roads; of the first five, a strip each, so that few chips suffice."""
    with_roads = 0
    for chip in chips:
        has_roads = bool((chip.labels >= ROAD).any())
        with_roads += has_roads
        if has_roads and with_roads < _HOLD_OUT_ONE_IN:
            height, width = chip.labels.shape
            cut = width - max(1, width // _HOLD_OUT_ONE_IN)
            yield _part(chip, Box(0, 0, height, cut))
            yield replace(_part(chip, Box(0, cut, height, width)), split="val")
        else:
            held_out = has_roads and with_roads % _HOLD_OUT_ONE_IN == 0
            yield replace(chip, split="val") if held_out else chip


def _part(chip: Chip, box: Box) -> Chip:
    index = box.within(Box(0, 0, 0, 0))
    image, labels = (np.ascontiguousarray(plane[index]) for plane in (chip.image, chip.labels))
    return replace(chip, image=image, labels=labels)
