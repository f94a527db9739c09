"""Reading a user's vector layer onto a ground grid."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS

from rsgeo.arrays import Array
from rsgeo.errors import DataError
from rsgeo.raster.grid import Grid

SUFFIXES = (".gpkg", ".geojson", ".json", ".shp", ".fgb", ".parquet", ".kml")
_DIMENSIONS = {"LineString": 1, "Polygon": 2}


@dataclass(frozen=True)
class Shapes:
    """Valid, single-part, two-dimensional geometries of one kind."""

    name: str
    geometries: Array
    crs: CRS | None

    def on_grid(self, grid: Grid) -> Array:
        """The geometries as (column, row)."""
        if grid.crs and not self.crs:
            raise DataError(f"{self.name} has no CRS. Assign one in your GIS and save it again.")
        try:
            return grid.to_pixels(self.geometries, self.crs)
        except CPLE_BaseError as error:
            raise DataError(
                f"{self.name} can't be brought into the raster's CRS; check its own. "
                f"PROJ says: {error}"
            ) from error


def read_shapes(path: str | os.PathLike[str], kind: str, layer: str | None = None) -> Shapes:
    """The "LineString" or "Polygon" geometries of a file."""
    import geopandas
    from pyogrio.errors import DataLayerError, DataSourceError

    path = Path(path)
    if not path.exists():
        raise DataError(f"{path} does not exist.")
    try:
        if path.suffix.lower() == ".parquet":
            frame = geopandas.read_parquet(path)
        else:
            layer = layer or _only_layer(path, kind)
            frame = geopandas.read_file(path, layer=layer, columns=[], on_invalid="ignore")
    except (DataSourceError, DataLayerError, ValueError) as error:
        raise DataError(f"{path} can't be read as a vector layer: {error}") from error
    geometries = shapely.make_valid(shapely.force_2d(np.asarray(frame.geometry)))
    parts = shapely.get_parts(shapely.get_parts(geometries))
    parts = parts[~shapely.is_empty(parts)]
    wanted = parts[shapely.get_dimensions(parts) == _DIMENSIONS[kind]]
    if len(parts) and not len(wanted):
        raise DataError(f"{path} holds {parts[0].geom_type}s, but {kind}s are needed.")
    return Shapes(str(path), wanted, CRS.from_user_input(frame.crs) if frame.crs else None)


def _only_layer(path: Path, kind: str) -> str:
    from pyogrio import list_layers

    spatial = {name: held for name, held in list_layers(path) if held}
    names = [name for name, held in spatial.items() if kind in held] or list(spatial)
    if len(names) != 1:
        raise DataError(
            f"{path} has {len(names)} layers that could be meant ({', '.join(names)}). Pick the "
            "labels with --layer, or save the layer as a file of its own."
        )
    return str(names[0])
