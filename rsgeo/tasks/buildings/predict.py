"""From a raster to the building layer and its figures."""

from collections.abc import Iterator
from functools import partial
from itertools import repeat
from typing import TYPE_CHECKING

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.data.classes import class_name
from rsgeo.engine.job import Job, placed_layer
from rsgeo.engine.spill_file import SpillFile
from rsgeo.errors import DataError
from rsgeo.messages import option
from rsgeo.raster.grid import Grid
from rsgeo.raster.mosaic import Imagery
from rsgeo.tasks.base import Prediction, RunContext, Task, held_or_streamed
from rsgeo.tasks.baseline import MappedLayer
from rsgeo.tasks.buildings import style
from rsgeo.tasks.buildings.find import Buildings, find_buildings
from rsgeo.tasks.buildings.outlines import Outlines, stored_outlines
from rsgeo.tasks.buildings.spec import BuildingOptions
from rsgeo.vector.overlay import spots_on
from rsgeo.vector.zones import Zones

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

    from rsgeo.tasks.objects import Baseline, Objects


class BuildingTask(Task[BuildingOptions]):
    def run(self, source: Imagery, context: RunContext) -> Prediction:
        job = self.job(source, self.models[0])
        (name,), zones, baseline = job.card.classes, self.zones(job), self._objects_before(job)
        threshold = job.predictor.threshold(name, self.options.threshold)
        jobs = [job, *(baseline.jobs if baseline else ())]
        with self.running(jobs, context) as hooks:
            found, *earlier = map(find_buildings, jobs, repeat(threshold), hooks)

        parts = partial(_layer_parts, found.store, source, job.grid)
        layer, stream = held_or_streamed(parts, found.count, must_hold=bool(baseline))
        layers, comparison = {"buildings": layer}, None
        if baseline:
            now, *before = (_as_objects(each, threshold) for each in (found, *earlier))
            layer["status"], comparison = baseline.compare([now], before, zones)
        if zones:
            figures = _zone_figures(found, zones) + (comparison.zone_figures if comparison else [])
            layers["zones"] = zones.layer(found.coverage, job.grid, figures)
        sentence = f"{found.count:,}, which cover {found.area_m2:,.0f} m²"
        prediction = Prediction(
            [job],
            layers,
            f"{name}: {sentence}",
            style.draw,
            style.styles(is_compared=bool(baseline)),
            {"buildings": found.count, "built_m2": round(found.area_m2, 1)},
            {"buildings": sentence},
            settings={"threshold": threshold, "class": name},
            stream=stream,
        )
        return prediction.add(comparison)

    @property
    def osm_tag(self) -> tuple[str, str] | None:
        """A user's model may outline something else."""
        return self.spec.osm_tag if self.models[0].card.classes == ["building"] else None

    def _objects_before(self, job: Job) -> "Baseline | None":
        if not (given := self.baseline(job.source)):
            return None
        from rsgeo.tasks.objects import DateBaseline, LayerBaseline  # SciPy is slow to import

        if isinstance(given, MappedLayer):
            if not self.options.where:
                _require_one_class(given, job.card.classes[0])
            return LayerBaseline(given, [job], {job.card.classes[0]: np.arange(len(given.frame))})
        return DateBaseline(given, [job])


def _require_one_class(layer: MappedLayer, name: str) -> None:
    classes = {class_name(str(each)) for each in layer.frame.get("class", ())}
    if name in classes and len(classes) > 1:
        others, example = ", ".join(sorted(classes - {name})[:10]), f"class = '{name}'"
        raise DataError(
            f"Beside {name}, the field class of {layer.name} has {others}. Say which features to "
            f"compare with {option('where')}, such as {example}."
        )


def _fields(found: Outlines) -> dict[str, Array]:
    return {"area_m2": shapely.area(found.polygons).round(2), "score": found.scores.round(3)}


def _layer_parts(store: SpillFile, source: Imagery, grid: Grid) -> Iterator["GeoDataFrame"]:
    for strip in stored_outlines(store):
        yield placed_layer(source, grid, _fields(strip), strip.polygons)


def _zone_figures(found: Buildings, zones: Zones) -> list[tuple[str, Array]]:
    grid, counts, built = found.job.grid, [], []
    for strip in found.strips():
        counts.append(zones.count(spots_on(strip.polygons), grid))
        built.append(zones.areas(strip.polygons, np.zeros(len(strip), int), 1, grid)[:, 0])
    return [("buildings", np.sum(counts, axis=0)), ("built_m2", np.sum(built, axis=0).round(1))]


def _as_objects(found: Buildings, threshold: float) -> "Objects":
    from rsgeo.tasks.objects import Objects

    name, whole = found.job.card.classes[0], found.whole()
    return Objects(name, found.job, whole.polygons, _fields(whole), found.coverage, threshold, 0)
