"""Objects from a raster."""

import logging
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rsgeo.engine.blocks import Progress
from rsgeo.raster.inputs import Inputs
from rsgeo.raster.mosaic import open_imagery
from rsgeo.raster.vectors import AoiInput
from rsgeo.redaction import without_secrets
from rsgeo.tasks.count.census import Census, object_layer, totals, zone_layer
from rsgeo.tasks.count.choose import choose_models
from rsgeo.tasks.job import Compute, Watch

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

log = logging.getLogger(__name__)


def count_objects(
    raster: Inputs,
    *,
    classes: str | Sequence[str] = (),
    zones: str | os.PathLike[str] | None = None,
    model: str | os.PathLike[str] | None = None,
    threshold: float | None = None,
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
    """Find and count objects in a raster.

    Args:
        raster: A path, a URL or an open rasterio dataset; or, for a mosaic, a list of them, a
            folder, a glob or a list file.
        classes: The class or classes to count. By default, all that the raster is fine enough for.
        zones: A polygon file. With it, the result is the zones and their counts, not the points.
        model: "fast", which is the default, "best", a shipped model's name, or a model file.
        threshold: The score from which a peak is an object. By default, each class's own.
        aoi, bands, crs, gsd, nodata, stretch, tta, device, workers, scheduler, progress: As in
            `extract_roads`.

    Returns:
        One Point per object, in the raster's CRS, with the columns `class` and `score`; or the
        zones, in their own CRS, with `covered` and a column per class. `attrs["counts"]` holds
        each class's count and density integral, and `attrs["skipped"]` the classes left out.

    Raises:
        RsgeoError: The input can't be used. The message names the cause.
    """
    source = open_imagery(
        raster, aoi, bands=bands, crs=crs, gsd=gsd, nodata=nodata, stretch=stretch
    )
    asked = [classes] if isinstance(classes, str) else classes
    offered, compute = choose_models(model, asked), Compute(device, workers, tta, scheduler)
    census = Census(source, offered, bool(asked), compute, threshold, aoi, zones)
    if census.skipped:
        log.warning(
            "%s is too coarse for: %s.", without_secrets(source.name), ", ".join(census.skipped)
        )
    found = census.run(Watch(progress))
    layer = zone_layer(found, census.zones) if census.zones else object_layer(found)
    summary: dict[str, Any] = {"counts": totals(found), "skipped": list(census.skipped)}
    layer.attrs = census.provenance | summary
    return layer
