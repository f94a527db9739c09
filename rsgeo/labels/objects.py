"""Labelled objects on a ground grid, from whichever format they came in."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.errors import DataError
from rsgeo.labels.annotations import UNNAMED, read_annotations
from rsgeo.labels.classes import class_name
from rsgeo.labels.examples import Example, for_folder, is_vector
from rsgeo.labels.masks import MaskReader, mask_source
from rsgeo.labels.options import DataOptions
from rsgeo.raster.georeference import transform_points
from rsgeo.raster.grid import Grid
from rsgeo.raster.source import Source
from rsgeo.raster.vectors import read_objects

MAX_MASK_PIXELS = 400_000_000
_MIN_BLOB_M2 = 2.0
# A blob this large and this ragged is several roofs that touch, and nobody knows how many.
_MERGED_M2, _MERGED_SOLIDITY = 250.0, 0.8


@dataclass(frozen=True)
class Objects:
    points: Array  # (objects, 3): column and row on the grid, and index into the classes
    unsure: Array  # polygons, in grid pixels, within which the count is not known
    drawn_by_area: bool  # a layer from a GIS, which may cover only a part of its raster


class ObjectLabels:
    """The objects of a data set, under the class names that the user chose."""

    def __init__(
        self,
        examples: Sequence[Example],
        options: DataOptions,
        renames: Mapping[str, str],
        asked: Sequence[str],
    ) -> None:
        self._options = options
        self._renames = {class_name(old): class_name(new) for old, new in renames.items()}
        self._by_folder = {old: class_name(new) for old, new in renames.items()}
        self._only = class_name(asked[0]) if len(set(asked)) == 1 else None
        # A class counts as labelled throughout a place if any of its files names it.
        self.classes_of: dict[Path, set[str]] = defaultdict(set)
        for example in examples:
            self.classes_of[example.place] |= {
                self._named(n, example) for n in self._names(example)
            }
        self.found = sorted(set().union(*self.classes_of.values()))
        self.classes = list(dict.fromkeys(map(class_name, asked))) or self.found
        if not self.classes:
            raise DataError("The labels hold no objects.")
        if missing := [name for name in self.classes if name not in self.found]:
            raise DataError(
                f"No label is of class {missing[0]!r}; found: {', '.join(self.found) or 'none'}. "
                "Map other names or numbers to it with --rename OLD=NEW."
            )

    def open(self, example: Example) -> Source:
        annotations = read_annotations(example.labels, example.image)
        return self._options.open(example.image, annotations.gsd if annotations else None)

    def read(self, example: Example, source: Source, grid: Grid, classes: list[str]) -> Objects:
        unsure, is_layer = np.empty(0, object), False
        if annotations := read_annotations(example.labels, example.image):
            size = (source.width, source.height) if annotations.in_shares else 1
            xs, ys = transform_points(
                source.georeference.transform, *(annotations.centres * size).T
            )
            centres = grid.to_pixels(shapely.points(xs, ys), source.georeference.crs)
            names = annotations.names
        elif is_vector(example.labels):
            shapes, names = read_objects(example.labels, self._options.layer)
            centres, is_layer = shapely.centroid(shapes.on_grid(grid)), True
        else:
            centres, unsure = _blobs(mask_source(example.labels, source), grid)
            names = [UNNAMED] * len(centres)
        numbers = {
            name: classes.index(named) if (named := self._named(name, example)) in classes else -1
            for name in set(names)
        }
        xy, near = shapely.get_coordinates(centres, return_index=True)
        points = np.column_stack([xy, np.array([numbers[name] for name in names], int)[near]])
        return Objects(points[points[:, 2] >= 0], unsure, is_layer)

    def _names(self, example: Example) -> set[str]:
        if annotations := read_annotations(example.labels, example.image):
            return {*annotations.names, *annotations.declared}
        if is_vector(example.labels):
            return set(read_objects(example.labels, self._options.layer)[1])
        return {UNNAMED}

    def _named(self, name: str, example: Example) -> str:
        if name != UNNAMED:
            return self._renames.get(class_name(name), class_name(name))
        if named := for_folder(self._by_folder, example.labels.absolute()) or self._only:
            return named
        raise DataError(
            f"{example.labels} has objects with no class. Give the layer a `class` field, or name "
            "them with one --class, or with --rename FOLDER=CLASS."
        )


def _blobs(mask: Source, grid: Grid) -> tuple[Array, Array]:
    """The centres of a mask's single objects, and the outlines of its merged ones."""
    if grid.box.area > MAX_MASK_PIXELS:
        raise DataError(f"{mask.name} is too large a mask. Cut it into tiles, or use --aoi.")
    covered = np.zeros(grid.box.shape, np.uint8)
    with MaskReader(mask, grid) as reader:
        for box in grid.box.tiles(2048, 2048):
            # Stricter than half, so that resampling does not close the gaps between neighbours.
            covered[box.within(grid.box)] = reader.read(box).rgb.max(axis=0) > 200
    contours, _ = cv2.findContours(covered, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    rings = [contour[:, 0] + 0.5 for contour in contours if len(contour) > 2]
    outlines = np.array([shapely.Polygon(ring) for ring in rings], object)
    areas = shapely.area(outlines)
    is_ragged = areas < _MERGED_SOLIDITY * shapely.area(shapely.convex_hull(outlines))
    is_merged = is_ragged & (areas * grid.gsd**2 > _MERGED_M2)
    is_single = ~is_merged & (areas * grid.gsd**2 >= _MIN_BLOB_M2)
    return shapely.centroid(outlines[is_single]), outlines[is_merged]
