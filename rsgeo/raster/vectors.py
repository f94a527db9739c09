"""Reading a user's vector layer onto a ground grid."""

import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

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

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

SUFFIXES = (".gpkg", ".geojson", ".json", ".shp", ".fgb", ".parquet", ".kml")
_DIMENSIONS = {"Point": 0, "LineString": 1, "Polygon": 2}
_CLASS_FIELDS = ("class", "class_name", "label", "category")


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

    def near(self, grid: Grid) -> "Shapes":
        """With None for those far from the grid, where its CRS may not even reach."""
        if not (self.crs and grid.crs and self.crs.is_geographic):
            return self
        bounds = array_bounds(grid.height, grid.width, grid.transform)
        west, south, east, north = transform_bounds(grid.crs, self.crs, *bounds)
        if not -179 < west < east < 179:  # longitudes may be counted either way here
            west, east = -360, 360
        around = shapely.box(west - 1, south - 1, east + 1, north + 1)
        is_near = shapely.intersects(around, shapely.envelope(self.geometries))
        return replace(self, geometries=np.where(is_near, self.geometries, np.array(None)))

    def on_grid(self, grid: Grid) -> Array:
        """The geometries as (column, row)."""
        if grid.crs and not self.crs and len(self.geometries):
            raise DataError(f"{self.name} has no CRS. Assign one in your GIS and save it again.")
        try:
            return grid.to_pixels(self.geometries, self.crs)
        except CPLE_BaseError as error:
            raise DataError(
                f"{self.name} can't be brought into the raster's CRS; check its own. "
                f"PROJ says: {error}"
            ) from error


def read_shapes(path: str | os.PathLike[str], kind: str, layer: str | None = None) -> Shapes:
    """The single "LineString"s or "Polygon"s of a file."""
    shapes = Shapes.of(read_layer(path, (kind,), layer), str(path))
    parts = shapely.get_parts(shapely.get_parts(shapes.geometries))
    is_wanted = ~shapely.is_empty(parts) & (shapely.get_dimensions(parts) == _DIMENSIONS[kind])
    return replace(shapes, geometries=parts[is_wanted])


def read_objects(
    path: Path, layer: str | None, kinds: tuple[str, ...] = ("Point", "Polygon")
) -> tuple[Shapes, list[str]]:
    """One geometry per object, and its class; "" where the layer gives none."""
    frame = _with_geometry(read_layer(path, kinds, layer))
    columns = {str(column).strip().lower(): column for column in frame.columns}
    column = next((columns[name] for name in _CLASS_FIELDS if name in columns), None)
    names = frame[column].astype("string").fillna("").str.strip() if column else [""] * len(frame)
    shapes = Shapes.of(frame, str(path))
    # Each point of a multipoint is an object, but the parts of a multipolygon are one.
    is_points = shapely.get_dimensions(shapes.geometries) == 0
    points, rows = shapely.get_parts(shapes.geometries[is_points], return_index=True)
    labels = np.array(names, object)
    return (
        replace(shapes, geometries=np.concatenate([points, shapes.geometries[~is_points]])),
        [*labels[is_points][rows], *labels[~is_points]],
    )


def read_layer(
    path: str | os.PathLike[str], kinds: tuple[str, ...], layer: str | None = None
) -> "GeoDataFrame":
    """The file's one layer that holds any of `kinds`. Callers share it, so must not change it."""
    path, named = split_layer(path)
    if not path.exists():
        raise DataError(f"{path} does not exist.")
    return _read_layer(path.absolute(), kinds, named or layer, stamp(path))


@lru_cache(maxsize=2)
def _read_layer(
    path: Path, kinds: tuple[str, ...], layer: str | None, _stamp: object
) -> "GeoDataFrame":
    import geopandas
    from pyogrio import read_info
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        if path.suffix.lower() == ".parquet":
            frame = geopandas.read_parquet(path)
        else:
            layer = layer or _only_layer(path, kinds)
            frame = geopandas.read_file(path, layer=layer, on_invalid="fix")
            # Whole numbers with a null among them are read as floats.
            declared = read_info(path, layer=layer)
            for column, dtype in zip(declared["fields"], declared["dtypes"], strict=True):
                if dtype.startswith(("int", "bool")) and frame[column].dtype.kind == "f":
                    frame[column] = frame[column].astype("boolean" if dtype == "bool" else "Int64")
    except (DataSourceError, DataLayerError, ValueError) as error:
        raise DataError(f"{path} can't be read as a vector layer: {error}") from error
    if not isinstance(frame, geopandas.GeoDataFrame):
        raise DataError(f"{path} is a table with no geometry.")
    present = _with_geometry(frame).geometry
    dimensions = set(shapely.get_dimensions(np.asarray(present)).tolist())
    if dimensions and dimensions.isdisjoint(_DIMENSIONS[kind] for kind in kinds):
        needed = " or ".join(f"{kind}s" for kind in kinds)
        raise DataError(f"{path} holds {present.iloc[0].geom_type}s, but {needed} are needed.")
    return frame


def _with_geometry(frame: "GeoDataFrame") -> "GeoDataFrame":
    return frame[shapely.is_geometry(frame.geometry) & ~frame.geometry.is_empty]


def _only_layer(path: Path, kinds: tuple[str, ...]) -> str:
    from pyogrio import list_layers

    spatial = {name: held for name, held in list_layers(path) if held}
    suitable = [name for name, held in spatial.items() if any(kind in held for kind in kinds)]
    if not (names := suitable or list(spatial)):
        raise DataError(f"{path} has no layer with geometry.")
    if len(names) > 1:
        raise DataError(
            f"{path} has several layers that could be meant: {', '.join(names)}. Name one, as in "
            f"'{path.name}|layername={names[0]}'."
        )
    return str(names[0])
