"""Roads from a raster."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rsgeo.engine.blocks import Progress
from rsgeo.models.catalogue import load_model
from rsgeo.raster.inputs import Inputs
from rsgeo.raster.mosaic import open_imagery
from rsgeo.raster.vectors import AoiInput
from rsgeo.tasks.job import Compute, Watch
from rsgeo.tasks.roads import DEFAULT_MAX_GAP_M, DEFAULT_MODEL, DEFAULT_TOLERANCE_M
from rsgeo.tasks.roads.survey import RoadSurvey

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


def extract_roads(
    raster: Inputs,
    *,
    model: str | os.PathLike[str] = DEFAULT_MODEL,
    threshold: float | None = None,
    max_gap: float = DEFAULT_MAX_GAP_M,
    against: str | os.PathLike[str] | None = None,
    tolerance: float = DEFAULT_TOLERANCE_M,
    zones: str | os.PathLike[str] | None = None,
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
    """Extract the road network from a raster.

    Args:
        raster: A path, a URL or an open rasterio dataset; or, for a mosaic, a list of them, a
            folder, a glob or a list file.
        model: "best", "fast", the name of a shipped model, or the path of a model file.
        threshold: The probability from which a line is road. By default, the model's own.
        max_gap: The longest gap in metres that is closed where the model sees no road.
        against: A line file of the roads that are already mapped.
        tolerance: How many metres a mapped line may lie from its road in the imagery.
        zones: A polygon file. With it, the result is the zones and their `road_km`.
        aoi: Work only here: a polygon file, or (xmin, ymin, xmax, ymax) in the raster's CRS.
        bands: The red, green and blue bands, or one grey band, counted from 1.
        crs: The CRS of a raster that lacks one.
        gsd: The pixel size in metres of a raster that has no georeferencing.
        nodata: A value that marks pixels with no imagery, beside any that the file declares.
        stretch: The values to show as black and as white. By default, from the scene's land.
        tta: Average the model's answers over flips and turns, at eight times the work.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
        workers: The number of threads. By default, one per core.
        scheduler: The address of a Dask scheduler whose workers are to do the work.
        progress: Called with the km² done and the km² in all.

    Returns:
        One LineString from junction to junction per row, in the raster's CRS, with the columns
        `from_node`, `to_node`, `length_m`, `score` and `inferred_m`. With `against`, `status` is
        "new" or "known", and `attrs["missing_m"]` maps the row of each mapped line that the
        imagery does not show to the metres of it that it does not.

    Raises:
        RsgeoError: The input can't be used. The message names the cause.
    """
    source = open_imagery(
        raster, aoi, bands=bands, crs=crs, gsd=gsd, nodata=nodata, stretch=stretch
    )
    predictor = Compute(device, workers, tta, scheduler).start(load_model(model, "roads"))
    survey = RoadSurvey(source, predictor, threshold, aoi, zones, against, tolerance, max_gap)
    layers = survey.run(Watch(progress))
    result = layers.roads if layers.zones is None else layers.zones
    result.attrs = dict(survey.provenance)
    if layers.missing is not None:
        result.attrs["missing_m"] = layers.missing.iloc[:, -1].to_dict()
    return result
