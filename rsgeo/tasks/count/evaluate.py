"""Scoring counting models, and point layers, against labels."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.errors import DataError
from rsgeo.labels.class_fields import NO_CLASS, read_objects
from rsgeo.labels.classes import class_name, kind_of
from rsgeo.labels.examples import Example
from rsgeo.labels.objects import ObjectLabels
from rsgeo.labels.options import DataOptions
from rsgeo.labels.summary import summarise
from rsgeo.metrics.overlap import Overlap
from rsgeo.metrics.points import count_errors, point_overlap
from rsgeo.tasks.count.find import find_objects
from rsgeo.tasks.footprints import lies_on
from rsgeo.tasks.job import Job, Predictor
from rsgeo.tasks.layer_pairs import in_metres


@dataclass(frozen=True)
class ImageScore:
    name: str  # the class
    points: Overlap
    radius: float
    integral: float | None = None
    km2: float = 0.0


@dataclass
class CountScores:
    """One class in one place."""

    images: list[ImageScore] = field(default_factory=list)

    @property
    def counted(self) -> Array:
        return np.array([image.points.predicted for image in self.images])

    @property
    def true(self) -> Array:
        return np.array([image.points.true for image in self.images])

    def figures(self) -> dict[str, float]:
        points = sum((image.points for image in self.images), Overlap())
        figures = {"images": len(self.images), "true": points.true, "counted": points.predicted}
        if integrals := [image.integral for image in self.images if image.integral is not None]:
            figures["density_integral"] = sum(integrals)
            figures["km2"] = sum(image.km2 for image in self.images)
        figures |= count_errors(self.counted, self.true) | {"match_m": self.images[0].radius}
        if not points.true:  # there is nothing to match, and a score of 1 would flatter
            return figures
        return figures | {f"point_{n}": getattr(points, n) for n in ("precision", "recall", "f1")}


def score_example(
    example: Example,
    labels: ObjectLabels,
    predictor: Predictor,
    thresholds: dict[str, float],
    aoi: str | None,
) -> Iterator[ImageScore]:
    labelled = {
        n: level for n, level in thresholds.items() if n in labels.classes_of[example.place]
    }
    if not labelled:
        return
    source = labels.open(example)
    job = Job(source, predictor, aoi)
    objects = labels.read(example, source, job.grid, job.card.classes)
    found = find_objects(job, labelled)
    km2 = float(shapely.area(found.footprints).sum()) / 1e6
    for name in labelled:
        true = objects.points[objects.points[:, 2] == job.card.classes.index(name), :2]
        true = true[lies_on(true * job.grid.gsd, found.footprints)] * job.grid.gsd
        xy = found.of_class(name)
        xy = xy[~lies_on(xy / job.grid.gsd, objects.unsure)]
        radius = kind_of(name, job.card.gsd).match_m
        yield ImageScore(name, point_overlap(xy, true, radius), radius, found.integrals[name], km2)


def score_layers(
    predicted: Path,
    truth: Path,
    options: DataOptions,
    renames: dict[str, str],
    classes: Sequence[str],
) -> Iterator[ImageScore]:
    guesses, guess_names = read_objects(predicted, None, ("Point",))
    truths, true_names = read_objects(
        truth, options.layer, class_field=options.class_field, asked=classes
    )
    geometries, true_geometries, area = in_metres(guesses, truths, options)
    new_names = {class_name(old): class_name(new) for old, new in renames.items()}
    asked = [class_name(name) for name in classes]
    only = asked or sorted(set(map(class_name, guess_names)))
    if "" in true_names and len(only) != 1:
        raise DataError(f"{truth} has objects with no class. Say which they are with one --class.")

    def named(names: list[str]) -> Array:
        return np.array(
            [new_names.get(class_name(n), class_name(n)) if n else only[0] for n in names]
        )

    def points(shapes: Array, names: Array, name: str) -> Array:
        xy = shapely.get_coordinates(shapely.centroid(shapes[names == name]))
        return xy if area is None else xy[shapely.intersects_xy(area, xy)]

    guess_classes, true_classes = named(guess_names), named(true_names)
    summarise(
        {None: [truth]}, {None: Counter(true_classes.tolist())}, asked or set(true_classes), "layer"
    )
    if missing := [name for name in asked if name not in true_classes]:
        raise DataError(f"{truth} has no {missing[0]!r}. Map its classes with --rename OLD=NEW.")
    for name in asked or sorted(set(true_classes.tolist()) - {class_name(NO_CLASS)}):
        xy, true = (
            points(geometries, guess_classes, name),
            points(true_geometries, true_classes, name),
        )
        radius = kind_of(name).match_m
        yield ImageScore(name, point_overlap(xy, true, radius), radius)
