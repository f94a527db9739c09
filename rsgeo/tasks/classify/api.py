"""Scene labels from a raster."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rsgeo.engine.blocks import Progress
from rsgeo.labels.options import DataOptions
from rsgeo.models.catalogue import load_model
from rsgeo.raster.inputs import Inputs
from rsgeo.raster.mosaic import open_imagery
from rsgeo.raster.vectors import AoiInput
from rsgeo.tasks.classify import DEFAULT_MODEL
from rsgeo.tasks.classify.chips import label_chips
from rsgeo.tasks.classify.legend import read_legend
from rsgeo.tasks.classify.survey import SceneSurvey
from rsgeo.tasks.job import Compute, Watch, model_provenance

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from pandas import DataFrame


def classify_scenes(
    raster: Inputs,
    *,
    cell: float | None = None,
    labels: str | Sequence[str] = (),
    land_use: str | os.PathLike[str] | None = None,
    zones: str | os.PathLike[str] | None = None,
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    aoi: AoiInput | None = None,
    bands: Sequence[int] | None = None,
    crs: str | None = None,
    gsd: float | None = None,
    nodata: float | None = None,
    stretch: Sequence[float] | None = None,
    tta: bool = False,
    device: str = "auto",
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> "GeoDataFrame":
    """Label each cell of a grid over a raster.

    Args:
        raster: A path, a URL or an open rasterio dataset; or, for a mosaic, a list of them, a
            folder, a glob or a list file.
        cell: The side of a cell in ground metres. By default, what suits the model and the raster.
        labels: The labels that can occur there. By default, all that the model knows.
        land_use: A CSV of `label,land_use` to group the labels by, in place of the shipped one.
        zones: A polygon file. With it, the result is the zones and their share of each group.
        model: "best", "fast", the name of a shipped model, or the path of a model file.
        aoi, bands, crs, gsd, nodata, stretch, tta, device, workers, scheduler, progress: As in
            `extract_roads`.

    Returns:
        One Polygon per cell that has imagery, in the raster's CRS, with the columns `label`,
        `score`, `second_label`, `second_score`, `land_use` and `covered`. `attrs` holds `cell_m`,
        and the areas as `label_km2` and `land_use_km2`.

    Raises:
        RsgeoError: The input can't be used. The message names the cause.
    """
    source = open_imagery(
        raster, aoi, bands=bands, crs=crs, gsd=gsd, nodata=nodata, stretch=stretch
    )
    predictor = Compute(device, workers, tta, scheduler).start(load_model(model, "classify"))
    legend = read_legend(predictor.model.card, labels, land_use)
    survey = SceneSurvey(source, predictor, legend, cell, aoi, zones)
    scenes = survey.run(Watch(progress))
    layer = scenes.zone_layer(survey.zones) if survey.zones else scenes.layer()
    summary: dict[str, Any] = {"cell_m": survey.cell, **scenes.areas()}
    layer.attrs = survey.provenance | summary
    return layer


def classify_chips(
    chips: Inputs,
    *,
    labels: str | Sequence[str] = (),
    land_use: str | os.PathLike[str] | None = None,
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    bands: Sequence[int] | None = None,
    nodata: float | None = None,
    stretch: Sequence[float] | None = None,
    tta: bool = False,
    device: str = "auto",
    workers: int | None = None,
    progress: Progress | None = None,
) -> "DataFrame":
    """Label whole pictures, which need no georeferencing.

    The arguments are those of `classify_scenes`, but `progress` counts chips.

    Returns:
        One row per chip, with its name as `image`, and its labels as in `classify_scenes`.
    """
    loaded = load_model(model, "classify")
    legend = read_legend(loaded.card, labels, land_use)
    threads = Compute(device, workers, tta).threads(loaded)
    reading = DataOptions(bands, nodata=nodata, stretch=stretch)
    table = label_chips(chips, loaded.card, threads, legend, reading, progress)
    table.attrs = legend.settings | model_provenance([loaded], tta=tta, device=threads.name)
    return table
