"""A scene labelling that has been checked and is ready to run, and its result."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.engine.blocks import Piece
from rsgeo.errors import RasterError, RsgeoError
from rsgeo.labels.classes import field_name
from rsgeo.raster.aoi import open_cells
from rsgeo.raster.box import Box
from rsgeo.raster.mosaic import Imagery
from rsgeo.raster.vectors import AoiInput
from rsgeo.tasks.classify.cells import EXPLANATION_SIDE, default_cell, label_cells
from rsgeo.tasks.classify.legend import Legend
from rsgeo.tasks.footprints import footprints, overlaps
from rsgeo.tasks.job import Job, Predictor, Watch, file_name, provenance
from rsgeo.tasks.long_runs import announce_long_run
from rsgeo.tasks.zones import Zones

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

MAX_CELL_M = 50_000
# Source pixels across a cell.
_FEWEST_PIXELS = 16


@dataclass(frozen=True)
class Scenes:
    """One row per cell that has imagery, from north-west to south-east."""

    survey: "SceneSurvey"
    places: Array  # row and column among the grid's cells
    covered: Array
    ranks: dict[str, Array]
    footprints: Array

    @cached_property
    def squares(self) -> Array:
        rows, columns = self.places.T
        return shapely.box(*np.array([columns, rows, columns + 1, rows + 1]) * self.survey.cell)

    def layer(self) -> "GeoDataFrame":
        covered = self.covered.round(3).clip(min=0.001)
        fields = self.survey.legend.fields(self.ranks) | {"covered": covered}
        return self.survey.job.layer(fields, self.squares)

    def zone_layer(self, zones: Zones) -> "GeoDataFrame":
        """With each group's share of the part of a zone that has imagery."""
        grid, groups = self.survey.job.grid, self.survey.legend.groups
        cell, _, ground = overlaps(self.squares, self.footprints)
        is_area = shapely.area(ground) > 1e-6
        areas = zones.areas(ground[is_area], self.ranks["group"][cell[is_area]], len(groups), grid)
        shares = areas / np.maximum(areas.sum(axis=1, keepdims=True), 1e-12)
        return zones.layer(
            self.footprints, grid, zip(map(field_name, groups), shares.T, strict=True)
        )

    def areas(self) -> dict[str, dict[str, float]]:
        """The km² of imagery under each label and each group that occurs, the largest first."""
        legend, km2 = self.survey.legend, self.covered * self.survey.cell**2 / 1e6

        def totals(names: list[str], numbers: Array) -> dict[str, float]:
            sums = np.bincount(numbers, km2, len(names))
            return {names[n]: round(float(sums[n]), 6) for n in np.argsort(-sums) if sums[n]}

        return {
            "label_km2": totals(legend.labels, self.ranks["best"][:, 0]),
            "land_use_km2": totals(legend.groups, self.ranks["group"]),
        }


class SceneSurvey:
    def __init__(
        self,
        source: Imagery,
        predictor: Predictor,
        legend: Legend,
        cell: float | None,
        aoi: AoiInput | None,
        zones: str | os.PathLike[str] | None,
    ) -> None:
        card, pixel = predictor.model.card, source.coarsest_pixel
        source.require_pixels_up_to(card.gsd_range[1], card.name)
        self.legend, self.cell = legend, default_cell(card, pixel) if cell is None else cell
        if not 0 < self.cell <= MAX_CELL_M:
            raise RsgeoError(f"A cell must be above 0 and at most {MAX_CELL_M:,} m.")
        if self.cell < (smallest := _FEWEST_PIXELS * pixel * 0.98):
            raise RasterError(
                f"A cell of {self.cell:g} m is only {self.cell / pixel:.0f} pixels of "
                f"{source.name} wide. Give --cell {math.ceil(smallest)} or more."
            )
        reader = open_cells(source, self.cell, card.window, aoi)
        self.job = Job(source, predictor, aoi, reader, with_footprints=bool(zones))
        self.zones = Zones(zones, self.job.grid) if zones else None
        self.explanation_grid = self.job.grid.coarsened(card.window // EXPLANATION_SIDE)
        self.provenance = legend.settings | provenance(
            [self.job], cell_m=f"{self.cell:g}", aoi=file_name(aoi), zones=file_name(zones)
        )

    def run(
        self, watch: Watch, on_explanation: Callable[[Box, Array], None] | None = None
    ) -> Scenes:
        side = self.job.card.window
        announce_long_run([self.job])

        def spill(box: Box, piece: Piece) -> None:
            if on_explanation:
                on_explanation(box.coarsened(side // EXPLANATION_SIDE), piece.pop("explanation"))

        decode = partial(label_cells, self.legend, side, bool(on_explanation))
        pieces = self.job.run(decode, 0, watch, spill)
        names = ("places", "covered", "best", "scores", "group")
        columns = {name: np.concatenate([piece[name] for piece in pieces]) for name in names}
        order = np.lexsort(columns["places"].T[::-1])
        ranks = {name: column[order] for name, column in columns.items()}
        return Scenes(self, ranks.pop("places"), ranks.pop("covered"), ranks, footprints(pieces))
