"""Holding out ground to validate on, and keeping it from training where tiles overlap."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import astuple, replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import shapely
import shapely.affinity
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS

from rsgeo.arrays import Array
from rsgeo.data.examples import Example
from rsgeo.data.options import DataOptions
from rsgeo.data.pack import CENTRE, FOREGROUND, UNLABELLED, Chip
from rsgeo.errors import RasterError
from rsgeo.raster.box import Box
from rsgeo.raster.georeference import locate, reproject_points, transform_points
from rsgeo.raster.grid import Grid
from rsgeo.raster.opening import opened
from rsgeo.raster.reader import burn

log = logging.getLogger(__name__)

MIN_PIXELS = 32 * 32
_ONE_IN = 6
_FEW_CHIPS = 24
_LEAST_STRIPS, _LEAST_PIXEL_STEP = 3, 16
_SHARE_OF_FEW = 0.3
# What Roboflow adds to each altered copy of a picture, and tilers to each tile of a scene.
_COPY_OR_TILE = re.compile(r"(\.rf\.\w+|(_+\d+){2,})$")

Pairs = Iterator[tuple[Example, Chip]]


def trimmed(chip: Chip) -> Chip | None:
    if np.count_nonzero(chip.labels) < MIN_PIXELS:
        return None
    return chip.part(*astuple(Box.around(chip.labels)))


def to_degrees(grid: Grid, box: Box) -> Array | None:
    if not (grid.crs and grid.crs.is_projected):
        return None
    columns, rows = np.array([(0, 0), (box.shape[1], 0), (0, box.shape[0])], float).T
    xs, ys = transform_points(grid.transform, columns + box.left, rows + box.top)
    degrees = reproject_points(grid.crs, CRS.from_epsg(4326), xs, ys)
    return np.linalg.solve(np.column_stack([columns, rows, np.ones(3)]), np.transpose(degrees)).T


def hold_out(pairs: Pairs, examples: Sequence[Example]) -> Pairs:
    """Mark some chips as val, in the way that suits how many there are and how they were cut."""
    first = list(islice(pairs, _FEW_CHIPS))
    pairs, scenes = chain(first, pairs), list(dict.fromkeys(map(_scene, examples)))
    strip_of = {example.image: _strip(example.image) for example in examples}
    are_tiles = len(scenes) <= 2 < len(examples) / 2 and len(set(strip_of.values())) > 1
    if are_tiles and first and first[0][1].to_degrees is None:
        yield from _last_tiles(pairs, strip_of)
        return
    has_copies = 2 < len(scenes) < len(examples)
    val_scenes, with_targets = set(scenes[2::_ONE_IN]), 0
    for example, chip in pairs:
        with_targets += chip.has_targets
        if has_copies and chip.to_degrees is None:  # only its name tells what it overlaps
            parts = [_as_val(chip, _scene(example) in val_scenes)]
        elif chip.has_targets and (len(first) < _FEW_CHIPS or with_targets == 1):
            parts = _in_strips(chip) or [_as_val(chip, with_targets % 3 == 2)]
        else:
            parts = [_as_val(chip, chip.has_targets and with_targets % _ONE_IN == 0)]
        yield from ((example, part) for part in parts)


def _last_tiles(pairs: Pairs, strip_of: dict[Path, int]) -> Pairs:
    """Tiles of one scene may overlap, and only their names say where they lie."""
    strips = sorted(set(strip_of.values()))
    last = strips[-max(1, len(strips) // _ONE_IN) :]
    with opened(next(iter(strip_of))) as tile:
        beside = _strips_beside(strips[: -len(last)], last[0], max(tile.shape))
    if left_out := sum(strip in beside for strip in strip_of.values()):
        log.info("Left out: %d tiles that may overlap those that are validated on.", left_out)
    for example, chip in pairs:
        if (strip := strip_of[example.image]) not in beside:
            yield example, _as_val(chip, strip in last)


def _strips_beside(strips: list[int], first_val: int, side: int) -> list[int]:
    """Those that may overlap `first_val`, whether they are named by pixels or only numbered."""
    if len(strips) < _LEAST_STRIPS:
        return []
    if first_val - strips[-1] < _LEAST_PIXEL_STEP:
        return strips[-1:]
    return [strip for strip in strips[1:] if strip + side > first_val]


def _as_val(chip: Chip, is_val: bool) -> Chip:
    return replace(chip, split="val") if is_val else chip


def without_leakage(pairs: Pairs, held_out: Sequence[Path], options: DataOptions) -> Iterator[Chip]:
    """Ground belongs to the `held_out` images, or else to the split that first has it."""
    claims = {"train": _Claims(), "val": _Claims()}
    for image in held_out:
        with suppress(
            RasterError, CPLE_BaseError
        ):  # training does not depend on the test images being there
            claims["val"].add(_footprint(image, options))
    for example, chip in pairs:
        if chip.to_degrees is None:
            yield from filter(None, [trimmed(chip)])
            continue
        matrix, box = chip.to_degrees, Box(0, 0, *chip.labels.shape)
        outline = shapely.affinity.affine_transform(
            box.outline, [*matrix[:, :2].flat, *matrix[:, 2]]
        )
        taken = claims["val" if chip.split == "train" else "train"].within(outline)
        if not taken.is_empty and example.split != "val":
            inverse = np.linalg.inv(np.vstack([matrix, (0, 0, 1)]))[:2]
            in_pixels = shapely.affinity.affine_transform(
                taken, [*inverse[:, :2].flat, *inverse[:, 2]]
            )
            chip = replace(chip, labels=np.where(burn([in_pixels], box), UNLABELLED, chip.labels))
        if part := trimmed(chip):
            claims[chip.split].add(outline - taken)
            yield part


class _Claims:
    """Polygons in degrees, which grow in number while they are searched."""

    def __init__(self) -> None:
        self._polygons: list[shapely.Geometry] = []
        self._bounds = np.empty((0, 4))

    def add(self, polygon: shapely.Geometry) -> None:
        self._polygons.append(polygon)
        self._bounds = np.vstack([self._bounds, polygon.bounds])

    def within(self, outline: shapely.Geometry) -> shapely.Geometry:
        low, high = np.reshape(outline.bounds, (2, 2))
        is_near = ((self._bounds[:, :2] < high) & (self._bounds[:, 2:] > low)).all(axis=1)
        shared = shapely.union_all([self._polygons[n] for n in np.flatnonzero(is_near)]) & outline
        parts = shapely.get_parts(shared)
        return shapely.MultiPolygon(list(parts[shapely.area(parts) > 0]))


def _footprint(image: Path, options: DataOptions) -> shapely.Geometry:
    """From its header alone. It is empty for an image that does not say where it lies."""
    with opened(image) as dataset:
        place = locate(dataset, options.crs, None)
        if not place.on_earth:
            return shapely.Polygon()
        xs, ys = place.outline(dataset.width, dataset.height)
    degrees = reproject_points(place.crs, CRS.from_epsg(4326), xs.ravel(), ys.ravel())
    return shapely.multipoints(np.transpose(degrees)).convex_hull


def _strip(image: Path) -> int:
    """The row or column of a tile whose name ends in both."""
    numbers = re.findall(r"\d+", image.stem.partition(".rf.")[0])
    return int(numbers[-2:][0]) if numbers else 0


def _scene(example: Example) -> tuple[Path, str]:
    return example.place, _COPY_OR_TILE.sub("", example.image.stem)


def _in_strips(chip: Chip) -> list[Chip]:
    """Cut across its length, by its labels and not its area, so that the strip is typical."""
    height, width = chip.labels.shape
    code = CENTRE if (chip.labels == CENTRE).any() else FOREGROUND
    targets = chip.points[:, 1::-1] if len(chip.points) else np.argwhere(chip.labels == code)
    if len(targets) < 2:
        return []  # too few labels to be cut
    axis = int(targets[:, 1].std() >= targets[:, 0].std())
    along = np.sort(targets[:, axis])
    last = min(len(along) - 2, int((1 - _SHARE_OF_FEW) * len(along)))
    cut = max(1, round(float(along[last : last + 2].mean())))
    boxes = (
        [(0, 0, height, cut), (0, cut, height, width)]
        if axis
        else [(0, 0, cut, width), (cut, 0, height, width)]
    )
    return [chip.part(*boxes[0]), replace(chip.part(*boxes[1]), split="val")]
