"""Where a raster lies, and how large its pixels are on the ground."""

import logging
import math
import os
from dataclasses import dataclass
from functools import cache

import numpy as np
import rasterio
from affine import Affine
from rasterio import warp
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.errors import CRSError
from rasterio.io import DatasetReader

from rsgeo.arrays import Array
from rsgeo.errors import RasterError, RsgeoError
from rsgeo.extras import pip_install
from rsgeo.messages import option, warn

log = logging.getLogger(__name__)

# Where QGIS draws an image that has no georeferencing: x is the column, y is minus the row.
IMAGE_COORDINATES = Affine.scale(1, -1)
_MERCATOR_WORLD_WIDTH = 2 * math.pi * 6378137


@dataclass(frozen=True)
class Georeference:
    transform: Affine
    crs: CRS | None
    pixel_size: tuple[float, float]  # ground metres along a row and down a column

    @property
    def on_earth(self) -> bool:
        return _on_earth(self.crs)

    @property
    def map_pixel_size(self) -> tuple[float, float]:
        return _map_pixel_size(self.transform)

    def outline(self, width: int, height: int) -> tuple[Array, Array]:
        """Map coordinates of a lattice over a raster of this size, whose sides may bend."""
        steps = np.linspace(0, 1, 17)
        return transform_points(self.transform, *np.meshgrid(steps * width, steps * height))


NOWHERE = Georeference(IMAGE_COORDINATES, None, (1.0, 1.0))


@cache
def check_proj() -> None:
    """Another program's PROJ data makes every EPSG code unknown; name the variable at fault."""
    try:
        with rasterio.Env():
            CRS.from_epsg(32633)
    except CRSError as error:
        names = [name for name in ("PROJ_DATA", "PROJ_LIB") if name in os.environ]
        unset = (f"set {n}=" if os.name == "nt" else f"unset {n}" for n in names)
        mend = f"Unset {' and '.join(names)}: `{' && '.join(unset)}`"
        mend = mend if names else f"Run {pip_install('--force-reinstall', 'rasterio')}"
        raise RsgeoError(f"PROJ can't read its database of CRSs. {mend}.") from error


def parse_crs(text: str | CRS) -> CRS:
    try:
        return CRS.from_user_input(text)
    except (CRSError, ValueError) as error:
        raise RasterError(f"{text!r} is not a CRS. Give an EPSG:code, WKT or PROJ text.") from error


def locate(dataset: DatasetReader, crs: str | CRS | None, gsd: float | None) -> Georeference:
    """The file's georeferencing. `crs` and `gsd` are used unless it places itself on Earth."""
    placed = not dataset.transform.is_identity
    transform = dataset.transform if placed else IMAGE_COORDINATES
    if transform.is_degenerate or not all(map(math.isfinite, transform)):
        raise RasterError(f"{dataset.name} has broken georeferencing: its pixels have no size.")
    asked_crs = parse_crs(crs) if crs else None
    own_crs = dataset.crs if placed else None
    for candidate in filter(_on_earth, (own_crs, asked_crs) if placed else ()):
        try:
            place = Georeference(transform, candidate, _ground_pixel_size(dataset, candidate))
        except RasterError:
            if not gsd and (candidate is asked_crs or not _on_earth(asked_crs)):
                raise
        else:
            _warn_of_unused(place, asked_crs, gsd)
            return place
    known_crs = next((each for each in (own_crs, asked_crs) if each and not _on_earth(each)), None)
    if asked_crs and not placed:
        warn(log, f"{option('crs')} has no effect on a raster that has no coordinates.")
    known_crs = known_crs if placed else None
    across, down = _map_pixel_size(transform)
    if gsd is not None:
        return Georeference(transform, known_crs, (float(gsd), gsd * down / across))
    if known_crs and known_crs.units_factor[0] != "unknown":  # a site grid
        metres = known_crs.units_factor[1]
        return Georeference(transform, known_crs, (across * metres, down * metres))
    raise RasterError(what_is_missing(dataset))


def transform_points(transform: Affine, xs: Array, ys: Array) -> tuple[Array, Array]:
    a, b, c, d, e, f = transform[:6]
    return a * xs + b * ys + c, d * xs + e * ys + f


def reproject_points(source: CRS, target: CRS, xs: Array, ys: Array) -> tuple[Array, Array]:
    new_xs, new_ys = warp.transform(source, target, xs.ravel(), ys.ravel())
    return np.reshape(new_xs, xs.shape), np.reshape(new_ys, ys.shape)


def same_side(xs: Array, crs: CRS | None, near: float | Array) -> Array:
    """Eastings on the side of the antimeridian where `near` lies."""
    if crs and crs.is_geographic:
        world = 2 * math.pi / crs.units_factor[1]
    elif crs and _is_mercator(crs):
        world = _MERCATOR_WORLD_WIDTH
    else:
        return xs
    return xs - np.round((xs - near) / world) * world


@cache
def _is_mercator(crs: CRS) -> bool:
    return bool(crs.to_dict().get("proj") == "merc")


def _warn_of_unused(place: Georeference, crs: CRS | None, gsd: float | None) -> None:
    if crs and place.crs and crs != place.crs and (crs.to_epsg() or 0) != place.crs.to_epsg():
        warn(log, f"{option('crs')} has no effect on a raster that has a CRS of its own.")
    if gsd and not math.isclose(gsd, place.pixel_size[0], rel_tol=0.02):
        warn(
            log,
            f"{option('gsd')} has no effect on a raster whose georeferencing gives its pixel size.",
        )


def _on_earth(crs: CRS | None) -> bool:
    return crs is not None and bool(crs.is_projected or crs.is_geographic)


def _map_pixel_size(transform: Affine) -> tuple[float, float]:
    return math.hypot(transform.a, transform.d), math.hypot(transform.b, transform.e)


def _ground_pixel_size(dataset: DatasetReader, crs: CRS) -> tuple[float, float]:
    """Measured in Earth-centred metres, which no projection or unit distorts."""
    columns = dataset.width / 2 + np.array([0, 1, 0])
    rows = dataset.height / 2 + np.array([0, 0, 1])
    xs, ys = transform_points(dataset.transform, columns, rows)
    misplaced = (
        f"The coordinates of {dataset.name} ({xs[0]:g}, {ys[0]:g}) lie nowhere on Earth in its "
        "CRS. Give it the right CRS, for example with `gdal_edit -a_srs`."
    )
    try:
        points = np.array(warp.transform(crs, CRS.from_epsg(4978), xs, ys, [0, 0, 0])).T
    except CPLE_BaseError as error:
        raise RasterError(misplaced) from error
    across, down = np.linalg.norm(points[1:] - points[0], axis=1).tolist()
    if not (0 < across < math.inf and 0 < down < math.inf):
        raise RasterError(misplaced)
    return across, down


def what_is_missing(dataset: DatasetReader) -> str:
    if not dataset.transform.is_identity:
        example = option("crs", "EPSG:32633")
        return f"{dataset.name} has coordinates but no CRS. Name it, as in {example}."
    if dataset.gcps[0] or dataset.rpcs:
        return (
            f"{dataset.name} is placed only by control points or RPCs. Warp it to a CRS first, "
            "with QGIS's Warp tool or with gdalwarp."
        )
    return (
        f"{dataset.name} has no georeferencing. Give its pixel size in metres with {option('gsd')}."
    )
