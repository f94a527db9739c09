"""Cutting labelled imagery into chips, through the same reader as prediction."""

import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.data.examples import Example, find_unlabelled, place_names
from rsgeo.data.hold_out import MIN_PIXELS, Pairs, hold_out, to_degrees, trimmed, without_leakage
from rsgeo.data.labelled_area import labelled_area
from rsgeo.data.options import DataOptions
from rsgeo.data.pack import UNLABELLED, Chip
from rsgeo.data.pixel_labels import ShapeLabels, open_labels
from rsgeo.errors import DataError
from rsgeo.messages import option
from rsgeo.models.card import Card
from rsgeo.raster.box import Box
from rsgeo.raster.grid import Grid
from rsgeo.raster.reader import burn
from rsgeo.vector.aoi import AoiMissesError, open_reader

log = logging.getLogger(__name__)

_MAX_CHIP = 768
_MAX_WHOLE_CHIP = 2048
_WIDEST_TILE_M = 500.0
_NEIGHBOURHOOD_M = 300.0


def for_training(examples: Sequence[Example]) -> list[Example]:
    used = [example for example in examples if example.split != "test"]
    if all(example.split == "val" for example in used):
        raise DataError("Found no images to train on: all lie in val or test folders.")
    return used


def cut_chips(
    examples: Sequence[Example], cut: Callable[[Example], Iterable[Chip]], options: DataOptions
) -> Iterator[Chip]:
    """The train and val chips. Without a val split, some of the ground is held out."""
    used = for_training(examples)
    if len(used) < len(examples):
        log.info("Left out: %d test images.", len(examples) - len(used))
    pairs: Pairs = (
        (example, part) for example, chip in chips_of(used, cut) if (part := trimmed(chip))
    )
    if not any(example.split == "val" for example in used):
        pairs = hold_out(pairs, used)
    chips = without_leakage(
        pairs, [each.image for each in examples if each.split in ("val", "test")], options
    )
    splits_with_targets = set()
    for chip in chips:
        if chip.has_targets:
            splits_with_targets.add(chip.split)
        yield chip
    if not splits_with_targets:
        raise DataError(
            f"No label lies on the imagery. Check the labels' CRS, and {option('aoi')}."
        )
    for split, purpose in (("train", "learn from"), ("val", "validate on")):
        if split not in splits_with_targets:
            raise DataError(f"There are too few labels to {purpose}. Label more ground.")


def mask_chips(
    example: Example,
    card: Card,
    options: DataOptions,
    geometry: str,
    encode: Callable[[Array, float], Array],
) -> Iterator[Chip]:
    """Chips that are labelled pixel by pixel. `encode` turns a mask and its gsd into codes."""
    source = options.open(example.image)
    source.require_pixels_up_to(card.gsd_range[1], card.name)
    with (
        open_reader(source, card.gsd, options.aoi) as reader,
        open_labels(example.labels, source, reader.grid, geometry, options) as labels,
    ):
        grid, area = reader.grid, None
        if isinstance(labels, ShapeLabels) and not options.aoi:
            area = drawn_area(labels.shapes, grid, example)
        for box in chip_boxes(grid, whole=example.split == "val"):
            mask, known = labels.read(box)
            if area is not None:
                known = known & burn([area], box)
            if known.any():
                pixels = reader.read(box)
                codes = np.where(known & pixels.valid, encode(mask, grid.gsd), UNLABELLED)
                image = pixels.rgb.transpose(1, 2, 0)
                yield Chip(image, codes.astype(np.uint8), to_degrees=to_degrees(grid, box))


def unlabelled_chips(data: Sequence[Path], card: Card, options: DataOptions) -> Iterator[Chip]:
    """Chips for a teacher to answer. Each of `data` is a place."""
    for root in data:
        for image in find_unlabelled(root):
            source = options.open(image)
            source.require_pixels_up_to(card.gsd_range[1], card.name)
            with open_reader(source, card.gsd, None) as reader:
                for pixels in map(reader.read, chip_boxes(reader.grid)):
                    if np.count_nonzero(pixels.valid) >= MIN_PIXELS:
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


def drawn_area(geometries: Array, grid: Grid, example: Example) -> shapely.Geometry:
    """Ground far from the features of a layer was probably never looked at."""
    if example.is_in_data_set and max(grid.box.shape) * grid.gsd <= _WIDEST_TILE_M:
        return grid.box.outline  # such tiles are labelled whole, and their empty ground teaches
    near = geometries[shapely.dwithin(geometries, grid.box.outline, _NEIGHBOURHOOD_M / grid.gsd)]
    if not len(near):  # an empty file of the image's own says that nothing is there
        return (
            grid.box.outline
            if example.has_own_labels and not len(geometries)
            else shapely.Polygon()
        )
    return labelled_area(near, grid.gsd)


def chips_of(
    examples: Sequence[Example], cut: Callable[[Example], Iterable[Chip]]
) -> Iterator[tuple[Example, Chip]]:
    names = place_names(examples)
    for example in examples:
        with suppress(AoiMissesError):
            for chip in cut(example):
                yield (
                    example,
                    replace(chip, place=names[example.place], split=example.split or "train"),
                )
