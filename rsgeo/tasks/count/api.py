"""Objects from a raster."""

import logging
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rsgeo.engine.blocks import Progress
from rsgeo.raster.aoi import AoiInput
from rsgeo.raster.source import RasterInput, open_source
from rsgeo.tasks.count.census import Census, object_layer, totals, zone_layer
from rsgeo.tasks.zones import Zones

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

log = logging.getLogger(__name__)


def count_objects(
    raster: RasterInput,
    *,
    classes: str | Sequence[str] = (),
    zones: str | os.PathLike[str] | None = None,
    model: str | os.PathLike[str] | None = None,
    threshold: float | None = None,
    aoi: AoiInput | None = None,
    bands: Sequence[int] | None = None,
    crs: str | None = None,
    gsd: float | None = None,
    device: str = "auto",
    workers: int | None = None,
    progress: Progress | None = None,
) -> "GeoDataFrame":
    """Find and count objects in a raster.

    Args:
        raster: A path, or an open rasterio dataset.
        classes: The class or classes to count. By default, all that the raster is fine enough for.
        zones: A polygon file. With it, the result is the zones and their counts, not the points.
        model: A shipped model's name, or a model file. By default, the compact model of each class.
        threshold: The score from which a peak is an object. By default, each class's own.
        aoi: Work only here: a polygon file, or (xmin, ymin, xmax, ymax) in the raster's CRS.
        bands: The red, green and blue bands, or one grey band, counted from 1.
        crs: The CRS of a raster that lacks one.
        gsd: The pixel size in metres of a raster that has no georeferencing.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
        workers: The number of threads. By default, one per core.
        progress: Called with the km² done and the km² in all.

    Returns:
        One Point per object, in the raster's CRS, with the columns `class` and `score`; or the
        zones, in their own CRS, with `covered` and a column per class. `attrs["counts"]` holds
        each class's count and density integral, and `attrs["skipped"]` the classes left out.

    Raises:
        RsgeoError: The input can't be used. The message names the cause.
    """
    source = open_source(raster, bands=bands, crs=crs, gsd=gsd)
    asked = [classes] if isinstance(classes, str) else classes
    census = Census(source, asked, model, threshold, aoi, device, workers)
    if census.skipped:
        log.warning("%s is too coarse for: %s.", source.name, ", ".join(census.skipped))
    areas = Zones(zones, census.grid) if zones else None
    found = census.run(progress)
    layer = zone_layer(found, areas) if areas else object_layer(found)
    summary: dict[str, Any] = {"counts": totals(found), "skipped": list(census.skipped)}
    layer.attrs = census.provenance() | summary
    return layer
