"""Checking a task's outputs before any work."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

from rsgeo.errors import OutputError
from rsgeo.files import check_distinct, check_writable, split_layer
from rsgeo.output.vector import check_vector_output, driver_of

if TYPE_CHECKING:
    from pyproj import CRS

    from rsgeo.raster.source import Source

log = logging.getLogger(__name__)


def check_outputs(
    output: Path,
    layers: list[str],
    side_outputs: list[Path | None],
    source: "Source",
    other_inputs: list[str | Path | None],
    overwrite: bool,
) -> None:
    sides = [path for path in side_outputs if path]
    layer_inputs = [split_layer(path) for path in other_inputs if path]
    inputs = [*source.files, *(path for path, _ in layer_inputs)]
    # A GeoPackage can take new layers beside the inputs that it holds.
    check_distinct(inputs, sides if driver_of(output) == "GPKG" else [output, *sides])
    check_vector_output(output, layers, overwrite=overwrite)
    for path in sides:
        check_writable(path, overwrite=overwrite)


def output_crs(text: str | None, output: Path, source: "Source") -> "CRS | None":
    """The CRS that --out-crs asks for, if the output can be in it."""
    if text is None:
        if not source.georeference.crs:
            log.warning("%s has no CRS, so the output is in its image coordinates.", source.name)
        return None
    from pyproj import CRS

    from rsgeo.raster.georeference import parse_crs

    crs = CRS.from_user_input(parse_crs(text))
    if not source.georeference.on_earth:
        raise OutputError(f"--out-crs needs a georeferenced input, and {source.name} is none.")
    if not (crs.is_projected or crs.is_geographic):
        raise OutputError(f"--out-crs {text} is neither a projected nor a geographic CRS.")
    if driver_of(output) == "GeoJSON" and not crs.equals(4326, ignore_axis_order=True):
        raise OutputError("GeoJSON is always WGS 84. Drop --out-crs, or write a .gpkg.")
    return crs
