"""A road extraction that has been checked and is ready to run."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from rsgeo.arrays import Array
from rsgeo.errors import RsgeoError
from rsgeo.raster.box import Box
from rsgeo.raster.mosaic import Imagery
from rsgeo.raster.vectors import AoiInput
from rsgeo.tasks.job import Job, Predictor, Watch, file_name, provenance
from rsgeo.tasks.long_runs import announce_long_run
from rsgeo.tasks.roads import DEFAULT_MAX_GAP_M, LONGEST_GAP_M
from rsgeo.tasks.roads.find import find_roads
from rsgeo.tasks.roads.layers import road_layer
from rsgeo.tasks.zones import Zones

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


@dataclass(frozen=True)
class RoadLayers:
    roads: "GeoDataFrame"
    zones: "GeoDataFrame | None"
    missing: "GeoDataFrame | None"


class RoadSurvey:
    def __init__(
        self,
        source: Imagery,
        predictor: Predictor,
        threshold: float | None,
        aoi: AoiInput | None,
        zones: str | os.PathLike[str] | None,
        against: str | os.PathLike[str] | None,
        tolerance: float,
        max_gap: float = DEFAULT_MAX_GAP_M,
    ) -> None:
        if not 0 <= max_gap <= LONGEST_GAP_M:
            raise RsgeoError(
                f"The longest gap must be from 0 to {LONGEST_GAP_M:g} m, not {max_gap}."
            )
        self._max_gap = max_gap
        self.job = Job(source, predictor, aoi, with_footprints=bool(zones or against))
        self.mask_grid = self.job.grid.cropped(self.job.grid.inner)
        self._threshold = predictor.threshold("road", threshold)
        self._zones = Zones(zones, self.job.grid) if zones else None
        self._known = None
        if against:
            from rsgeo.tasks.roads.against import KnownRoads

            self._known = KnownRoads(against, self.job, tolerance)
        self.provenance = provenance(
            [self.job],
            threshold=self._threshold,
            max_gap_m=f"{max_gap:g}",
            aoi=file_name(aoi),
            zones=file_name(zones),
            against=file_name(against),
            tolerance_m=against and tolerance,
        )

    def run(
        self, watch: Watch, on_probability: Callable[[Box, Array], None] | None = None
    ) -> RoadLayers:
        job = self.job
        inner = job.grid.inner
        announce_long_run([job])

        def on_mask_grid(box: Box, values: Array) -> None:
            part = box & inner
            if on_probability:
                on_probability(part.moved(-inner.top, -inner.left), values[part.within(box)])

        found = find_roads(
            job, self._threshold, watch, on_probability and on_mask_grid, self._max_gap
        )
        zones = None
        if self._zones:
            km = self._zones.length(found.graph.lines(), job.grid) / 1000
            zones = self._zones.layer(found.footprints, job.grid, [("road_km", km)])
        if not self._known:
            return RoadLayers(road_layer(found.graph, job, self._threshold), zones, None)
        compared = self._known.compare(found.graph, found.footprints)
        return RoadLayers(
            road_layer(compared.graph, job, self._threshold, compared.is_known),
            zones,
            compared.missing,
        )
