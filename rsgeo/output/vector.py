"""Writing layers in the format that a file's extension names."""

import json
import sqlite3
import warnings
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rsgeo.errors import OutputError
from rsgeo.files import check_writable, staged

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from pyproj import CRS

DRIVERS = {
    ".gpkg": "GPKG",
    ".geojson": "GeoJSON",
    ".json": "GeoJSON",
    ".fgb": "FlatGeobuf",
    ".shp": "ESRI Shapefile",
    ".parquet": "Parquet",
    ".geoparquet": "Parquet",
}
# Beside a replaced Shapefile these would describe the old one.
_SHAPEFILE_SIDECARS = (".prj", ".qpj", ".qix", ".sbn", ".sbx")
_OUR_MARK = "rsgeo_version"


@dataclass(frozen=True)
class Layer:
    name: str
    geometry_type: str  # an empty layer has no feature to tell it by
    features: "GeoDataFrame"


def driver_of(path: Path) -> str:
    return DRIVERS[path.suffix.lower()]


def check_vector_output(path: Path, names: list[str], *, overwrite: bool) -> None:
    """Refuse before any work. `names` holds the main layer, then its companions."""
    held = _layers_in(path)
    check_writable(path, overwrite=overwrite or held is not None)
    if driver_of(path) == "ESRI Shapefile":
        check_writable(path.with_suffix(".dbf"), overwrite=overwrite)
    taken = [name for name in names if name.lower() in (held or [])]
    for name in taken:
        if name != names[0] and not _is_ours(path, name):
            raise OutputError(
                f"{path} has a layer {name!r} that rsgeo did not write. Choose other names with "
                "--layer."
            )
    if taken and not overwrite:
        raise OutputError(
            f"{path} exists and has a layer {taken[0]!r}. Add --overwrite to replace it, or "
            "choose another name with --layer."
        )


def write_layers(
    path: Path, layers: list[Layer], metadata: Mapping[str, str], crs: "CRS | None" = None
) -> None:
    """Write the first layer, and the others too if the format holds several."""
    from pyogrio.errors import DataLayerError, DataSourceError

    driver = driver_of(path)
    try:
        with staged(path) as draft:
            is_shared = _layers_in(path) is not None
            if is_shared:
                _copy_database(path, draft)
            for layer in layers if driver == "GPKG" else layers[:1]:
                _write(layer, draft, driver, dict(metadata), crs)
            if is_shared:
                # One transaction in the file itself is safe while QGIS has it open.
                _copy_database(draft, path)
                draft.unlink()
            for suffix in _SHAPEFILE_SIDECARS if driver == "ESRI Shapefile" else ():
                path.with_suffix(suffix).unlink(missing_ok=True)
    except (DataLayerError, DataSourceError, sqlite3.Error) as error:
        raise OutputError(f"Can't write {path}: {error}") from error


def _write(
    layer: Layer, path: Path, driver: str, metadata: dict[str, str], crs: "CRS | None"
) -> None:
    from pyogrio import write_dataframe

    features = layer.features.to_crs(crs) if crs else layer.features
    if driver == "Parquet":
        features = features.copy()
        features.attrs = metadata
        features.to_parquet(path, index=False)
        return
    settings: dict[str, Any] = {}
    if driver == "GPKG":
        # QGIS 3.22 warns about the default, 1.4.
        settings = {"layer_metadata": metadata, "dataset_options": {"VERSION": "1.2"}}
    elif driver == "FlatGeobuf":
        settings = {"layer_options": {"DESCRIPTION": json.dumps(metadata)}}
    elif driver == "GeoJSON":
        settings = {"layer_options": {"DESCRIPTION": json.dumps(metadata)}}
        if features.crs and features.crs.geodetic_crs:
            features = features.to_crs(4326)
            settings["layer_options"]["RFC7946"] = "YES"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        write_dataframe(
            features, path, layer.name, driver, geometry_type=layer.geometry_type, **settings
        )


def _layers_in(path: Path) -> list[str] | None:
    """A GeoPackage's tables, raster ones too, in lower case. None for any other file."""
    if driver_of(path) != "GPKG" or not path.is_file():
        return None
    try:
        with closing(sqlite3.connect(path)) as database:
            rows = database.execute("SELECT table_name FROM gpkg_contents")
            return [name.lower() for (name,) in rows]
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            return None
        raise OutputError(f"Can't open {path}: {error}.") from error


def _is_ours(path: Path, name: str) -> bool:
    from pyogrio import read_info
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        return _OUR_MARK in (read_info(path, layer=name)["layer_metadata"] or {})
    except (DataLayerError, DataSourceError):
        return False


def _copy_database(source: Path, target: Path) -> None:
    def stop_if_locked(status: int, *_: int) -> None:
        if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
            raise sqlite3.OperationalError("another program is editing it. Save or close it there.")

    with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
        old.backup(new, progress=stop_if_locked)
