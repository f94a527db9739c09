"""Finding labelled scenes: a folder per class, a split list, or polygons on a raster."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np

from rsgeo.data.class_fields import NO_CLASS, class_column
from rsgeo.data.classes import Renamer, class_key
from rsgeo.data.examples import find_examples, is_vector
from rsgeo.data.options import DataOptions
from rsgeo.data.splits import place_and_split, split_named
from rsgeo.data.summary import summarise
from rsgeo.errors import DataError, RasterError
from rsgeo.messages import option
from rsgeo.models.card import Card
from rsgeo.raster.box import Box, Pixels
from rsgeo.raster.cells import CellReader, read_chip
from rsgeo.raster.inputs import image_files
from rsgeo.tables import IMAGE_COLUMNS, as_columns, column_of, read_table
from rsgeo.tasks.classify.label_polygons import cell_for, labelled_cells, read_polygons

log = logging.getLogger(__name__)

ONLY_PLACE = "scenes"  # when the data is not several sets
_MEASURED_CHIPS = 15


@dataclass(frozen=True)
class Scene:
    image: Path
    name: str  # of its class
    split: str | None
    box: Box | None = None  # a cell of the raster; without it, the whole image
    polygon: int = 0  # cells of one polygon are alike
    place: str = ONLY_PLACE


class SceneLabels:
    """The scenes in `data`, to be read as the pictures that the model of `card` takes."""

    def __init__(
        self,
        data: Sequence[Path],
        labels: Path | None,
        split_list: Path | None,
        options: DataOptions,
        rename: Mapping[str, str],
        card: Card,
        cell: float | None,
    ) -> None:
        self._options, self._side = options, card.window
        self.cell = cell or card.window_m
        self.coarsest_pixel = 0.0  # of the rasters that polygons are drawn on
        self.files = [path for path in (labels, split_list) if path]
        if labels and not is_vector(labels):
            raise DataError(
                f"{option('labels')} takes a polygon layer. Give {labels} as "
                f"{option('split_list')}."
            )
        if missing := [root for root in data if not root.exists()]:
            raise DataError(f"{missing[0]} does not exist.")
        if labels or all(root.is_file() and not _is_list(root) for root in data):
            scenes = self._in_polygons(data, labels, cell)
        elif options.aoi:
            raise DataError(f"{option('aoi')} bounds a raster with polygons; chips are used whole.")
        else:
            scenes = [
                replace(scene, place=root.resolve().stem) if len(data) > 1 else scene
                for root in data
                for scene in _chips(root, split_list, options.class_field)
            ]
            self.cell = cell or self._chip_side(scenes) or self.cell
        # "Forest" and "forest " are one class, spelt as it first was.
        renamed = Renamer(rename)
        spellings: dict[str, str] = {}
        self.scenes = []
        for scene in dict.fromkeys(scenes):
            name = renamed(scene.name)
            self.scenes.append(replace(scene, name=spellings.setdefault(class_key(name), name)))
        renamed.warn_of_unused()
        self.files += dict.fromkeys(scene.image for scene in scenes)

    def read(self, scenes: Iterable[Scene]) -> Iterator[tuple[Scene, Pixels]]:
        """Each scene that shows any ground, with its picture."""
        for image, group in groupby(scenes, lambda scene: scene.image):
            found = self._pictures(image, list(group))
            yield from ((scene, pixels) for scene, pixels in found if pixels.valid.any())

    def summarise(self, used: Iterable[Scene], kept: Collection[str]) -> None:
        images: dict[str | None, set[Path]] = defaultdict(set)
        counts: dict[str | None, Counter[str]] = defaultdict(Counter)
        for scene in used:
            images[scene.split].add(scene.image)
            counts[scene.split][scene.name] += 1
        summarise(images, counts, kept)
        if untaught := sorted({scene.name for scene in self.scenes} - {*kept}):
            log.warning("Left out, as not among the model's classes: %s.", ", ".join(untaught))

    def _pictures(self, image: Path, scenes: list[Scene]) -> Iterator[tuple[Scene, Pixels]]:
        if scenes[0].box is None:
            pixels = read_chip(self._options.open_chip(image), self._side)
            yield from ((scene, pixels) for scene in scenes)
        else:
            with self.reader(image) as reader:
                yield from ((scene, reader.read(scene.box)) for scene in scenes if scene.box)

    def _chip_side(self, scenes: list[Scene]) -> float | None:
        """The metres that the chips span, if they or --gsd tell."""
        sides = []
        scenes = [scene for scene in scenes if scene.split != "test"]
        for scene in scenes[:: len(scenes) // _MEASURED_CHIPS + 1]:
            with suppress(RasterError):
                chip = self._options.open(scene.image)
                sides.append(chip.coarsest_pixel * math.sqrt(chip.width * chip.height))
        return float(f"{np.median(sides):.3g}") if sides else None

    def reader(self, image: Path) -> CellReader:
        return self._options.open_cells(image, self.cell, self._side)

    def _in_polygons(
        self, data: Sequence[Path], labels: Path | None, cell: float | None
    ) -> list[Scene]:
        examples = find_examples(data, labels)
        self.files += [example.labels for example in examples]
        drawn = [(each, *read_polygons(each, self._options)) for each in examples]
        if not any(names for *_, names in drawn):
            raise DataError(
                f"No polygon lies on the imagery. Check the labels' CRS, and {option('aoi')}."
            )
        self.cell = cell or cell_for(np.concatenate([m for _, m, _ in drawn]), self.cell)
        scenes = []
        for example in (example for example, _, names in drawn if names):
            with self.reader(example.image) as reader:
                self.coarsest_pixel = max(self.coarsest_pixel, reader.source.coarsest_pixel)
                cells = labelled_cells(example, reader, self._side, self._options)
                scenes += [
                    Scene(example.image, name, example.split, box, n) for name, box, n in cells
                ]
        return scenes


def draw_fraction(scenes: Sequence[Scene], fraction: float, seed: int) -> list[bool]:
    """Which scenes make up `fraction` of each class. Those set aside as val or test never do."""
    random, drawn = np.random.default_rng(seed), [False] * len(scenes)
    for name, numbers in sorted(by_class(scenes).items()):
        free = [number for number in numbers if scenes[number].split in (None, "train")]
        wanted = max(1, round(fraction * len(numbers)))
        if wanted > len(free):
            raise DataError(
                f"{option('train_fraction')} asks for {wanted} scenes of {name}, and only "
                f"{len(free)} are in the train split."
            )
        for number in random.choice(free, wanted, replace=False):
            drawn[number] = True
    return drawn


def by_class(scenes: Sequence[Scene]) -> dict[str, list[int]]:
    numbers = defaultdict(list)
    for number, scene in enumerate(scenes):
        numbers[scene.name].append(number)
    return numbers


def _is_list(path: Path) -> bool:
    return path.suffix.lower() == ".csv"


def _chips(root: Path, split_list: Path | None, class_field: str | None) -> list[Scene]:
    if _is_list(root):
        return _listed(root, root.parent, class_field)
    if split_list:
        return _listed(split_list, root, class_field)
    root, scenes = root.resolve(), []
    split_of = cache(lambda folder: place_and_split(folder, root)[1])
    for image in image_files(root):
        named = [name for name in image.parent.relative_to(root).parts if not split_named(name)]
        if not named:
            raise DataError(
                f"{image} lies in no class's folder. Expected a folder per class, a "
                f"{option('split_list')}, or rasters with polygons given by {option('labels')}."
            )
        scenes.append(Scene(image, named[-1].strip(), split_of(image.parent)))
    if not scenes:
        raise DataError(f"Found no images in {root}. Expected a folder per class.")
    return scenes


def _listed(table: Path, root: Path, class_field: str | None) -> list[Scene]:
    rows = read_table(table, IMAGE_COLUMNS)
    image_column = column_of(rows, IMAGE_COLUMNS)
    if not image_column:
        raise DataError(
            f"{table} needs rows under the heading image, and may have split and label."
        )
    scenes, names = [], class_column(as_columns(rows), table, class_field)
    for number, row in enumerate(rows):
        image = root / row[image_column].replace("\\", "/")
        if not image.is_file():
            raise DataError(f"{table} lists {row[image_column]}, which is not in {root}.")
        split = split_named(row.get("split", ""))
        if row.get("split") and not split:
            raise DataError(f"{table} has the split {row['split']!r}. Use train, val or test.")
        name = names[number] if names else image.absolute().parent.name
        if name != NO_CLASS:
            scenes.append(Scene(image, name, split))
    return scenes
