"""Counting several classes in a raster, each with its own model."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import cycle
from typing import TYPE_CHECKING

import shapely

from rsgeo.arrays import Array
from rsgeo.data.classes import field_name
from rsgeo.engine.job import Job, placed_layer
from rsgeo.models.catalogue import shipped_models
from rsgeo.models.file import Model
from rsgeo.output.streams import Stream
from rsgeo.raster.grid import Grid
from rsgeo.raster.mosaic import Imagery
from rsgeo.redaction import without_secrets
from rsgeo.tasks.base import Prediction, RunContext, StoreBand, Task, held_or_streamed
from rsgeo.tasks.count import style
from rsgeo.tasks.count.choose import choose_models, fine_enough
from rsgeo.tasks.count.density import density_grid, density_tiles
from rsgeo.tasks.count.find import Detections, find_objects, point_fields
from rsgeo.tasks.count.sizes import size_of
from rsgeo.tasks.count.spec import CountOptions
from rsgeo.vector.zones import Zones

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

log = logging.getLogger(__name__)

_NOTABLE_CANOPY = 0.1
_PART_POINTS = 20_000


class CountTask(Task[CountOptions]):
    def choose_models(self) -> list[Model]:
        self._offered = choose_models(self.options.model, self.options.classes)
        return [choice.model for choice in self._offered]

    def run(self, source: Imagery, context: RunContext) -> Prediction:
        options = self.options
        chosen = fine_enough(self._offered, source, required=bool(options.classes))
        with_coverage = bool(options.zones or options.density or options.against)
        jobs = [self.job(source, each.model, with_coverage=with_coverage) for each in chosen]
        zones, classes = self.zones(jobs[0]), [name for each in chosen for name in each.classes]
        thresholds = [
            {name: job.predictor.threshold(name, options.threshold) for name in choice.classes}
            for job, choice in zip(jobs, chosen, strict=True)
        ]
        skipped = self._skipped(source, classes)
        grid = density_grid(jobs[0].grid, max(job.grid.gsd * job.card.stride for job in jobs))
        store = context.open_raster("density", grid, classes, "sum")
        baseline = None
        if given := self.baseline(source):
            from rsgeo.tasks.count import against  # SciPy is slow to import

            baseline = against.baseline_for(given, jobs, classes, options.class_field)
        all_jobs = [*jobs, *(baseline.jobs if baseline else ())]
        with self.running(all_jobs, context, classes) as hooks:
            both = list(map(find_objects, all_jobs, cycle(thresholds), hooks))
        found, earlier = both[: len(jobs)], both[len(jobs) :]
        if store:
            for each in found:
                _write_density(each, grid, store)

        points = sum(len(each.peaks.xy) for each in found)
        objects, stream = held_or_streamed(object_parts(found), points, must_hold=bool(baseline))
        layers, comparison = {"objects": objects}, None
        if baseline:
            now, before = (against.as_objects(each, thresholds) for each in (found, earlier))
            objects["status"], comparison = baseline.compare(now, before, zones)
        if zones:
            layers["zones"] = zone_layer(
                found, zones, comparison.zone_figures if comparison else []
            )
        counts, canopy = _totals(found), _closed_canopy(jobs)
        rows = [
            [name, f"{n['count']:,}", f"{n['density_integral']:,.1f}"] for name, n in counts.items()
        ]
        levels = (f"{name}={level}" for some in thresholds for name, level in some.items())
        prediction = Prediction(
            jobs,
            layers,
            ", ".join(f"{name}: {count}" for name, count, _ in rows),
            partial(style.draw, classes),
            style.styles(classes, is_compared=bool(baseline)),
            {"counts": counts, "skipped": skipped, "closed_canopy": canopy},
            tables=[[["Class", "Count", "Density integral"], *rows]],
            settings={"threshold": ",".join(levels)},
            stream=stream,
        )
        return prediction.add(comparison)

    def _skipped(self, source: Imagery, counted: Sequence[str]) -> list[str]:
        needs = {
            name: choice.model.card.gsd_range[1]
            for choice in self._offered
            for name in choice.classes
            if name not in counted
        }
        if needs:
            log.warning(
                "Skipped: the pixels of %s are %.2g m, which is too coarse for %s.",
                without_secrets(source.name),
                source.coarsest_pixel,
                ", ".join(f"{name} (needs {size:g} m)" for name, size in needs.items()),
            )
        return list(needs)


def _closed_canopy(jobs: Sequence[Job]) -> float | None:
    """Only with the shipped tree models: a user's own may have learned to count there."""
    shipped = shipped_models().values()
    for job in jobs:
        if "tree" in job.card.classes and job.predictor.model.path in shipped:
            from rsgeo.tasks.count.canopy import closed_canopy_share

            share = closed_canopy_share(job.reader)
            if share and share >= _NOTABLE_CANOPY:
                log.warning(
                    "About %.0f%% of the ground is closed canopy, where crowns can't be counted, "
                    "so the count of trees is too low. Land cover gives the canopy's area.",
                    100 * round(share, 1),
                )
            return share
    return None


def _write_density(found: Detections, grid: Grid, store: StoreBand) -> None:
    settings = found.job.card.class_settings
    for name, masses in found.masses.items():
        sigma_m = settings.get(name, {}).get("sigma_m") or size_of(name, found.job.card.gsd).sigma_m
        for box, values in density_tiles(masses, sigma_m, found.coverage, found.job.grid, grid):
            store(name, box, values)


def object_parts(found: Sequence[Detections]) -> Stream:
    """It holds no job, since a result may be sent to another process."""
    classes = [
        (name, each.job.grid, each.of_class(name), each.scores_of(name))
        for each in found
        for name in each.masses
    ]
    return partial(_object_parts, found[0].job.source, classes)


def _object_parts(
    source: Imagery, classes: Sequence[tuple[str, Grid, Array, Array]]
) -> Iterator["GeoDataFrame"]:
    for name, grid, xy, scores in classes:
        for start in range(0, max(len(xy), 1), _PART_POINTS):
            part = slice(start, start + _PART_POINTS)
            points = shapely.points(xy[part])
            yield placed_layer(source, grid, point_fields(name, scores[part]), points)


def zone_layer(
    found: Sequence[Detections], zones: Zones, more: Sequence[tuple[str, Array]]
) -> "GeoDataFrame":
    counts = [
        (field_name(name), zones.count(each.of_class(name), each.job.grid))
        for each in found
        for name in each.masses
    ]
    return zones.layer(found[0].coverage, found[0].job.grid, [*counts, *more])


def _totals(found: Sequence[Detections]) -> dict[str, dict[str, float]]:
    return {
        name: {"count": len(each.of_class(name)), "density_integral": round(integral, 1)}
        for each in found
        for name, integral in each.integrals.items()
    }
