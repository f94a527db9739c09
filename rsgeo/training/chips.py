"""Cutting labelled imagery into chips, through the same reader as prediction."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.errors import DataError
from rsgeo.labels.examples import Example, find_unlabelled, place_names
from rsgeo.labels.options import DataOptions
from rsgeo.models.card import Card
from rsgeo.raster.aoi import AoiMissesError, open_reader
from rsgeo.raster.box import Box
from rsgeo.raster.grid import Grid
from rsgeo.training.pack import UNLABELLED, Chip

_MAX_CHIP = 768
_MAX_WHOLE_CHIP = 2048
_MIN_LABELLED_PIXELS = 32 * 32
_DRAWN_MARGIN_M = 50.0
_HOLD_OUT_ONE_IN = 6


def cut_chips(
    examples: Sequence[Example], cut: Callable[[Example], Iterable[Chip]]
) -> Iterator[Chip]:
    """The train and val chips. Without a val split, a sixth of the ground is held out."""
    examples = [example for example in examples if example.split != "test"]
    if all(example.split == "val" for example in examples):
        raise DataError("Found no images to train on: all lie in val or test folders.")
    chips = _trimmed_chips(examples, cut)
    if not any(example.split == "val" for example in examples):
        chips = _hold_out(chips)
    splits_with_targets = set()
    for chip in chips:
        if chip.has_targets:
            splits_with_targets.add(chip.split)
        yield chip
    if not splits_with_targets:
        raise DataError("No label lies on the imagery. Check the labels' CRS, and --aoi.")
    for split, purpose in (("train", "learn from"), ("val", "validate on")):
        if split not in splits_with_targets:
            raise DataError(f"There are too few labels to {purpose}. Label more ground.")


def unlabelled_chips(data: Sequence[Path], card: Card, options: DataOptions) -> Iterator[Chip]:
    """Chips for a teacher to answer. Each of `data` is a place."""
    for root in data:
        for image in find_unlabelled(root):
            source = options.open(image)
            source.require_pixels_up_to(card.gsd_range[1], card.name)
            with open_reader(source, card.gsd, None) as reader:
                for pixels in map(reader.read, chip_boxes(reader.grid)):
                    if np.count_nonzero(pixels.valid) >= _MIN_LABELLED_PIXELS:
                        labels = np.full(pixels.valid.shape, UNLABELLED, np.uint8)
                        chip = Chip(
                            pixels.rgb.transpose(1, 2, 0), labels, place=root.resolve().stem
                        )
                        yield chip.part(*astuple(Box.around(pixels.valid)))


def chip_boxes(grid: Grid, *, whole: bool = False) -> list[Box]:
    """`whole` cuts only the largest images, for scores that depend on long routes."""
    longest = _MAX_WHOLE_CHIP if whole else _MAX_CHIP
    height, width = (math.ceil(side / math.ceil(side / longest)) for side in grid.box.shape)
    return grid.box.tiles(height, width)


def drawn_area(geometries: Array, grid: Grid) -> shapely.Geometry:
    """Ground beyond the outermost features of a layer was probably never looked at."""
    if not len(geometries):
        return grid.box.outline
    return shapely.geometrycollections(geometries).convex_hull.buffer(_DRAWN_MARGIN_M / grid.gsd)


def _trimmed_chips(
    examples: Sequence[Example], cut: Callable[[Example], Iterable[Chip]]
) -> Iterator[Chip]:
    names = place_names(examples)
    for example in examples:
        with suppress(AoiMissesError):
            for chip in cut(example):
                if np.count_nonzero(chip.labels) >= _MIN_LABELLED_PIXELS:
                    chip = chip.part(*astuple(Box.around(chip.labels)))
                    yield replace(chip, place=names[example.place], split=example.split or "train")


def _hold_out(chips: Iterator[Chip]) -> Iterator[Chip]:
    """Every sixth chip with targets; of the first five, a strip each, so that a few suffice."""
    with_targets = 0
    for chip in chips:
        with_targets += chip.has_targets
        if chip.has_targets and with_targets < _HOLD_OUT_ONE_IN:
            height, width = chip.labels.shape
            cut = width - max(1, width // _HOLD_OUT_ONE_IN)
            yield chip.part(0, 0, height, cut)
            yield replace(chip.part(0, cut, height, width), split="val")
        else:
            held_out = chip.has_targets and with_targets % _HOLD_OUT_ONE_IN == 0
            yield replace(chip, split="val") if held_out else chip
