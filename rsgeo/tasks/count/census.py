"""Counting several classes in a raster, each with its own model."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import shapely

from rsgeo.labels.classes import field_name
from rsgeo.raster.grid import Grid
from rsgeo.raster.mosaic import Imagery
from rsgeo.raster.vectors import AoiInput
from rsgeo.tasks.count.choose import Choice, fine_enough
from rsgeo.tasks.count.find import DensityOutput, Found, find_objects
from rsgeo.tasks.count.regrid import density_grid
from rsgeo.tasks.job import Compute, Job, Watch, file_name, provenance
from rsgeo.tasks.long_runs import announce_long_run
from rsgeo.tasks.zones import Zones

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


class Census:
    """A count that has been checked and is ready to run."""

    def __init__(
        self,
        source: Imagery,
        offered: list[Choice],
        all_required: bool,
        compute: Compute,
        threshold: float | None,
        aoi: AoiInput | None,
        zones: str | os.PathLike[str] | None,
    ) -> None:
        chosen = fine_enough(offered, source, required=all_required)
        self.jobs = [
            Job(
                source, compute.start(choice.model), aoi, with_footprints=bool(zones and not number)
            )
            for number, choice in enumerate(chosen)
        ]
        self.zones = Zones(zones, self.grid) if zones else None
        self._thresholds = [
            {name: job.predictor.threshold(name, threshold) for name in choice.classes}
            for job, choice in zip(self.jobs, chosen, strict=True)
        ]
        self.classes = [name for choice in chosen for name in choice.classes]
        # Per class that the raster is too coarse for, the pixel size that it needs.
        self.skipped = {
            name: choice.model.card.gsd_range[1]
            for choice in offered
            for name in choice.classes
            if name not in self.classes
        }
        levels = (f"{name}={level}" for some in self._thresholds for name, level in some.items())
        self.provenance = provenance(
            self.jobs, threshold=",".join(levels), aoi=file_name(aoi), zones=file_name(zones)
        )

    @property
    def grid(self) -> Grid:
        return self.jobs[0].grid

    def density_grid(self) -> Grid:
        return density_grid(self.grid, max(job.grid.gsd * job.card.stride for job in self.jobs))

    def run(self, watch: Watch, density: DensityOutput | None = None) -> list[Found]:
        """Progress runs once through the area, each model taking a share as large as its work."""
        announce_long_run(self.jobs, self.classes)
        work = np.cumsum([0, *(job.reader.tiles.pixels for job in self.jobs)])
        shares, km2 = work / work[-1], self.jobs[0].reader.tiles.pixels * self.grid.gsd**2 / 1e6
        found: list[Found] = []

        def report(done: float, total: float) -> None:
            if watch.progress:
                watch.progress(
                    km2 * float(np.interp(len(found) + done / total, range(len(work)), shares)), km2
                )

        for job, thresholds in zip(self.jobs, self._thresholds, strict=True):
            found.append(find_objects(job, thresholds, replace(watch, progress=report), density))
        return found


def object_layer(found: Sequence[Found]) -> "GeoDataFrame":
    from pandas import concat

    layers = []
    for each in found:
        names = np.array(each.job.card.classes)[each.peaks.classes]
        fields = {"class": names, "score": each.peaks.scores.round(3)}
        layers.append(each.job.layer(fields, shapely.points(each.peaks.xy)))
    return concat(layers, ignore_index=True)


def zone_layer(found: Sequence[Found], zones: Zones) -> "GeoDataFrame":
    counts = [
        (field_name(name), zones.count(each.of_class(name), each.job.grid))
        for each in found
        for name in each.thresholds
    ]
    return zones.layer(found[0].footprints, found[0].job.grid, counts)


def totals(found: Sequence[Found]) -> dict[str, dict[str, float]]:
    return {
        name: {"count": len(each.of_class(name)), "density_integral": round(integral, 1)}
        for each in found
        for name, integral in each.integrals.items()
    }
