"""Comparing the counted objects, class by class, with a user's layer or an earlier date."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.data.class_fields import classes_in
from rsgeo.data.classes import class_name
from rsgeo.engine.job import Job
from rsgeo.errors import DataError
from rsgeo.messages import option
from rsgeo.raster.mosaic import Imagery
from rsgeo.tasks.baseline import MappedLayer
from rsgeo.tasks.count.find import Detections, point_fields
from rsgeo.tasks.count.sizes import KNOWN_CLASSES, size_of
from rsgeo.tasks.objects import Baseline, DateBaseline, LayerBaseline, Objects


def baseline_for(
    given: MappedLayer | Imagery, jobs: Sequence[Job], classes: list[str], class_field: str | None
) -> Baseline:
    if isinstance(given, MappedLayer):
        return LayerBaseline(given, jobs, _rows_by_class(given, classes, class_field))
    return DateBaseline(given, jobs)


def as_objects(
    found: Sequence[Detections], thresholds: Sequence[Mapping[str, float]]
) -> list[Objects]:
    return [
        Objects(
            name,
            each.job,
            shapely.points(each.of_class(name)),
            point_fields(name, each.scores_of(name)),
            each.coverage,
            threshold,
            size_of(name, each.job.card.gsd).match_m,
        )
        for each, levels in zip(found, thresholds, strict=False)
        for name, threshold in levels.items()
    ]


def _rows_by_class(layer: MappedLayer, counted: list[str], field: str | None) -> dict[str, Array]:
    """A class that the layer does not have is not compared."""
    found = classes_in(layer.frame, Path(layer.name), field, counted, KNOWN_CLASSES)
    names = np.array([class_name(name) for name in found], str)
    if not any(names):
        if len(counted) > 1 and len(names):
            raise DataError(
                f"{layer.name} does not say what its features are. Count one {option('classes')}, "
                f"or name their field with {option('class_field')}."
            )
        return dict.fromkeys(counted, np.arange(len(names)))
    if rows := {name: np.flatnonzero(names == name) for name in counted if name in names}:
        return rows
    raise DataError(
        f"{layer.name} has {', '.join(sorted(set(names))[:10])}, but {', '.join(counted)} is "
        f"counted. If all are of that one class, give {option('class_field', 'none')}."
    )
