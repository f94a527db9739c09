"""Reading a user's vector layer onto a ground grid."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import shapely
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.transform import array_bounds
from rasterio.warp import transform_bounds

from rsgeo.arrays import Array
from rsgeo.errors import DataError
from rsgeo.files import split_layer, stamp
from rsgeo.raster.grid import Grid
from rsgeo.raster.layer_files import gdal_path, read_features, read_geoparquet
from rsgeo.raster.opening import is_remote
from rsgeo.raster.point_lists import read_point_list
from rsgeo.redaction import without_secrets

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

AoiInput: TypeAlias = str | os.PathLike[str] | Sequence[float]

SUFFIXES = (".gpkg", ".geojson", ".json", ".shp", ".fgb", ".parquet", ".kml", ".csv")
# These may also be rasters or chip packs, so they are layers only where the user says so.
CONTAINER_SUFFIXES = (".zip", ".kmz", ".gdb", ".gml", ".geoparquet")
MAX_FEATURES = 5_000_000
_FAR_M = 500_000
_POLE, _REACH, _STRAIGHT = 100, 10, 0.02  # degrees, or grads
_DIMENSIONS = {"Point": 0, "LineString": 1, "Polygon": 2}


@dataclass(frozen=True)
class Shapes:
    """Valid, two-dimensional geometries."""

    name: str
    geometries: Array
    crs: CRS | None

    @staticmethod
    def of(frame: "GeoDataFrame", name: str) -> "Shapes":
        geometries = shapely.make_valid(shapely.force_2d(np.asarray(frame.geometry)))
        return Shapes(name, geometries, CRS.from_user_input(frame.crs) if frame.crs else None)

    def on_grid(self, grid: Grid) -> Array:
        """The geometries as (column, row). Those far from the grid come back empty."""
        is_plain = not self.crs and split_layer(self.name)[0].suffix.lower() == ".csv"
        crs = grid.source_crs if is_plain else self.crs
        if grid.crs and not crs and len(self.geometries):
            raise DataError(f"{self.name} has no CRS. Assign one in your GIS and save it again.")
        try:
            placed = grid.to_pixels(_near(self.geometries, crs, grid), crs)
        except CPLE_BaseError as error:
            raise DataError(
                f"{self.name} can't be brought into the raster's CRS; check its own. "
                f"PROJ says: {error}"
            ) from error
        if (
            is_plain
            and grid.box.area
            and not shapely.dwithin(placed, grid.box.outline, _FAR_M / grid.gsd).any()
        ):
            raise DataError(
                f"No point of {self.name} lies near the raster, in whose CRS x and y are read. If "
                "they are degrees, head them longitude and latitude."
            )
        return placed


def _near(geometries: Array, crs: CRS | None, grid: Grid) -> Array:
    """Cut to the degrees around the grid, since its CRS may not reach much further."""
    if not (crs and crs.is_geographic and grid.crs and grid.box.area and len(geometries)):
        return geometries
    if np.nanmax(np.abs(shapely.bounds(geometries)[:, 1::2]), initial=0) > _POLE:
        raise DataError(
            "A layer says that it is in degrees, but its coordinates are not. Assign it the right "
            "CRS; a GeoJSON file that names none is read as WGS 84."
        )
    bounds = array_bounds(grid.height, grid.width, grid.transform)
    west, south, east, north = transform_bounds(grid.crs, crs, *bounds)
    east += 360 * (east < west)
    around = shapely.union_all(
        [
            shapely.box(west - _REACH + turn, south - _REACH, east + _REACH + turn, north + _REACH)
            for turn in (-360, 0, 360)
        ]
    )
    shapely.prepare(around)
    near = geometries.copy()
    is_cut = ~shapely.contains(around, geometries)
    near[is_cut] = shapely.intersection(geometries[is_cut], around)
    # A long side that is straight in degrees is bent on the grid.
    return shapely.segmentize(near, _STRAIGHT)


def read_shapes(path: str | os.PathLike[str], kind: str, layer: str | None = None) -> Shapes:
    """The single "LineString"s or "Polygon"s of a file."""
    shapes = Shapes.of(read_layer(path, (kind,), layer), str(path))
    parts = shapely.get_parts(shapely.get_parts(shapes.geometries))
    is_wanted = ~shapely.is_empty(parts) & (shapely.get_dimensions(parts) == _DIMENSIONS[kind])
    return replace(shapes, geometries=parts[is_wanted])


def read_aoi(aoi: AoiInput, box_crs: CRS | None) -> Shapes:
    if isinstance(aoi, os.PathLike) or (
        isinstance(aoi, str) and (is_remote(aoi) or "," not in aoi or split_layer(aoi)[0].exists())
    ):
        return read_shapes(aoi, "Polygon")
    try:
        west, south, east, north = map(float, aoi.split(",") if isinstance(aoi, str) else aoi)
        if not (-math.inf < west < east < math.inf and -math.inf < south < north < math.inf):
            raise ValueError
    except ValueError as error:
        raise DataError(f"--aoi takes a polygon file or xmin,ymin,xmax,ymax, not {aoi}.") from error
    outline = shapely.box(west, south, east, north)
    outline = shapely.segmentize(outline, outline.length / 64)  # its sides bend when reprojected
    return Shapes("--aoi", np.array([outline]), box_crs)


def read_layer(
    path: str | os.PathLike[str], kinds: tuple[str, ...], layer: str | None = None
) -> "GeoDataFrame":
    """The file's one layer that holds any of `kinds`. Callers share it, so must not change it."""
    if is_remote(path):
        name = without_secrets(os.fspath(path))
        raise DataError(f"{name} is a URL, and vector layers are read from files. Download it.")
    path, named = split_layer(path)
    if not path.exists():
        raise DataError(f"{path} does not exist.")
    return _read_layer(path.absolute(), kinds, named or layer, stamp(path))


@lru_cache(maxsize=2)
def _read_layer(
    path: Path, kinds: tuple[str, ...], layer: str | None, _stamp: object
) -> "GeoDataFrame":
    import geopandas
    import pyarrow.parquet
    from pyogrio import read_info
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        if path.suffix.lower() in (".parquet", ".geoparquet"):
            _require_few_features(path, pyarrow.parquet.read_metadata(path).num_rows)
            frame = read_geoparquet(path)
        elif path.suffix.lower() == ".csv":
            frame = read_point_list(path)
        else:
            layer = layer or only_layer(path, kinds)
            declared = read_info(gdal_path(path), layer=layer)
            _require_few_features(path, declared["features"])
            frame = read_features(path, layer, declared)
    except (DataSourceError, DataLayerError, ValueError) as error:
        raise DataError(f"{path} can't be read as a vector layer: {error}") from error
    if not isinstance(frame, geopandas.GeoDataFrame):
        raise DataError(f"{path} is a table with no geometry.")
    present = with_geometry(frame).geometry
    if np.isinf(present.total_bounds).any():
        raise DataError(f"{path} has infinite coordinates, as a failed reprojection leaves them.")
    dimensions = set(shapely.get_dimensions(np.asarray(present)).tolist())
    if dimensions and dimensions.isdisjoint(_DIMENSIONS[kind] for kind in kinds):
        needed = " or ".join(f"{kind}s" for kind in kinds)
        raise DataError(f"{path} holds {present.iloc[0].geom_type}s, but {needed} are needed.")
    return frame


def with_geometry(frame: "GeoDataFrame") -> "GeoDataFrame":
    return frame[shapely.is_geometry(frame.geometry) & ~frame.geometry.is_empty]


def _require_few_features(path: Path, count: int) -> None:
    if count > MAX_FEATURES:
        raise DataError(
            f"{path} claims {count:,} features; the limit is {MAX_FEATURES:,}. Export the part "
            "that lies on the imagery."
        )


def only_layer(path: Path, kinds: tuple[str, ...]) -> str:
    from pyogrio import list_layers

    spatial = {name: held for name, held in list_layers(gdal_path(path)) if held}
    suitable = [name for name, held in spatial.items() if any(kind in held for kind in kinds)]
    if not (names := suitable or list(spatial)):
        raise DataError(f"{path} has no layer with geometry.")
    if len(names) > 1:
        raise DataError(
            f"{path} has several layers that could be meant: {', '.join(names)}. Name one, as in "
            f"'{path.name}|layername={names[0]}'."
        )
    return str(names[0])
