"""Writing layers in the format that a file's extension names."""

import json
import sqlite3
import struct
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rsgeo.errors import OutputError
from rsgeo.files import check_writable, staged
from rsgeo.messages import option
from rsgeo.output.geopackage import drop_layer, edited_as_draft, layers_in, store_style
from rsgeo.output.record import write_sidecar
from rsgeo.output.streams import Stream, stream_to_gdal, stream_to_parquet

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
_SHAPEFILE_DIGITS = 18  # GDAL reads longer whole numbers back as real ones
_WIDEST_DEGREES, _WIDEST_METRES = 90, 1e7  # a wider feature may really go round the world
_RESERVED = ("gpkg", "sqlite_", "rtree_", "layer_styles")


@dataclass(frozen=True)
class Layer:
    name: str
    geometry_type: str | None  # an empty layer has no feature to tell it by
    features: "GeoDataFrame"
    style: str | None = None  # QML
    record: Mapping[str, str] = field(default_factory=dict)  # beyond that of the run
    stream: Stream | None = None  # its features in parts, if `features` has only the fields


def driver_of(path: Path) -> str:
    return DRIVERS.get(path.suffix.lower(), "")


def companion_path(path: Path, name: str) -> Path:
    """Where a second layer goes: into the same GeoPackage, or else into a file beside it."""
    if driver_of(path) == "GPKG":
        return path
    return path.with_name(f"{path.stem}_{name}{path.suffix if driver_of(path) else '.gpkg'}")


def check_vector_output(
    path: Path,
    names: list[str],
    *,
    overwrite: bool,
    named: str | None = None,
    can_rename: bool = True,
) -> None:
    """Refuse before any work. Of layers that rsgeo did not write, only `named` may be replaced."""
    held = layers_in(path)
    check_writable(path, overwrite=overwrite or held is not None)
    held = held or {}
    or_rename = f", or choose another layer name with {option('layer')}" * can_rename
    taken = [name for name in names if name.lower() in held]
    for name in names:
        if not name.strip() or name.lower().startswith(_RESERVED):
            raise OutputError(
                f"A layer can't be called {name!r}. Choose another with {option('layer')}."
            )
        if name in taken and name != named and not held[name.lower()]:
            raise OutputError(
                f"{path} exists and has a layer {name!r} that rsgeo did not write. Write to "
                f"another file{or_rename}."
            )
    if taken and not overwrite:
        raise OutputError(
            f"{path} exists and has a layer {taken[0]!r}. Add {option('overwrite', True)} to "
            f"replace it{or_rename}."
        )


def check_features_fit(features: "GeoDataFrame", name: str, path: Path) -> None:
    """Refuse, before any work, a user's layer that could not be written back in this format."""
    folded = Counter(str(column).lower() for column in features.columns)
    twins = [str(column) for column in features.columns if folded[str(column).lower()] > 1]
    if twins and driver_of(path) != "Parquet":
        raise OutputError(
            f"{name} has the fields {' and '.join(twins)}, which {path.name} can't tell apart. "
            "Rename one, or write a .parquet."
        )
    for title, column in features.items() if driver_of(path) == "ESRI Shapefile" else ():
        if column.dtype.kind in "iu" and (column.astype(str).str.len() > _SHAPEFILE_DIGITS).any():
            raise OutputError(
                f"A Shapefile would round the long numbers in the field {title} of {name}. Write "
                "a .gpkg."
            )
    sample = features[~features.geom_type.duplicated()]
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        try:
            _write(Layer("trial", None, sample), Path(folder, path.name), driver_of(path), {}, None)
        except (RuntimeError, TypeError, ValueError) as error:
            raise OutputError(
                f"The features of {name} don't fit the format of {path.name}; a .parquet holds "
                f"the most. GDAL says: {error}"
            ) from error


def write_layers(
    path: Path,
    layers: list[Layer],
    metadata: Mapping[str, str],
    crs: "CRS | None" = None,
    dropped: Sequence[str] = (),
) -> None:
    """Write the first layer, and the others too if the format holds several.

    `dropped` names layers that go from a GeoPackage in the same step.
    """
    from pyogrio.errors import DataLayerError, DataSourceError

    driver = driver_of(path)
    try:
        is_shared = layers_in(path) is not None
        with staged(path) as draft, edited_as_draft(path, draft) if is_shared else nullcontext():
            for layer in layers if driver == "GPKG" else layers[:1]:
                _write(layer, draft, driver, {**metadata, **layer.record}, crs)
                if driver == "GPKG" and layer.style:
                    store_style(draft, layer.name, layer.style)
            for name in dropped:
                drop_layer(draft, name)
    except (DataLayerError, DataSourceError, sqlite3.Error, TypeError, ValueError) as error:
        raise OutputError(f"Can't write {path}: {error}") from error


def _write(
    layer: Layer, path: Path, driver: str, metadata: dict[str, str], crs: "CRS | None"
) -> None:
    features = _reprojected(layer.features, crs)
    if driver == "Parquet" and layer.stream:
        stream_to_parquet(features, _in_crs_of(features, layer.stream), path, metadata)
        return
    if driver == "Parquet":
        features = features.copy()
        features.attrs = metadata
        features.to_parquet(path, index=False)
        return
    settings: dict[str, Any] = {}
    if driver == "GPKG":
        # QGIS 3.22 warns about the default, 1.4.
        settings = {"layer_metadata": metadata, "dataset_options": {"VERSION": "1.2"}}
        settings["layer_options"] = {
            "FID": features.attrs.get("key") or _unused("fid", features),
            "GEOMETRY_NAME": _unused("geom", features),
        }
    elif driver == "FlatGeobuf":
        settings = {"layer_options": {"DESCRIPTION": json.dumps(metadata)}}
        if (features.geometry.isna() | features.geometry.is_empty).any():
            settings["layer_options"]["SPATIAL_INDEX"] = "NO"  # an index would drop those rows
    elif driver == "GeoJSON":
        settings = {"layer_options": {"DESCRIPTION": json.dumps(metadata)}}
        if features.crs and features.crs.geodetic_crs:
            features = features.to_crs(4326)
            settings["layer_options"]["RFC7946"] = "YES"
    if features.geom_type.nunique() > 1:  # polygons and multipolygons: one type suits a GIS better
        settings["promote_to_multi"] = True
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "'crs' was not provided")
        warnings.filterwarnings(
            "ignore", "Normalized/laundered field name"
        )  # Shapefile's ten letters
        settings |= {"layer": layer.name, "driver": driver, "geometry_type": layer.geometry_type}
        if layer.stream:
            stream_to_gdal(features, _in_crs_of(features, layer.stream), path, **settings)
        else:
            _write_whole(features, path, settings)
    if driver == "ESRI Shapefile":
        _require_whole_shapefile(path)
        write_sidecar(path, metadata)


def _write_whole(features: "GeoDataFrame", path: Path, settings: dict[str, Any]) -> None:
    from pyogrio import write_dataframe

    # GDAL does not report a disk that fills up while it closes these formats.
    target = BytesIO() if settings["driver"] in ("GeoJSON", "FlatGeobuf") else path
    # Only Arrow carries dates and lists, but it takes a tenth of a second to import.
    use_arrow = any(hasattr(kind, "pyarrow_dtype") for kind in features.dtypes)
    write_dataframe(features, target, use_arrow=use_arrow, **settings)
    if isinstance(target, BytesIO):
        path.write_bytes(target.getbuffer())


def _in_crs_of(features: "GeoDataFrame", stream: Stream) -> Iterator["GeoDataFrame"]:
    return (_reprojected(part, features.crs) for part in stream())


def _reprojected(features: "GeoDataFrame", crs: "CRS | None") -> "GeoDataFrame":
    """A feature that crosses the antimeridian stays in one piece, and does not span the world."""
    if not crs or not features.crs or features.crs == crs:
        return features
    import numpy as np
    import rasterio.crs
    import shapely

    from rsgeo.raster.georeference import same_side

    moved = features.to_crs(crs)
    xy, owners = shapely.get_coordinates(moved.geometry, return_index=True)
    first_xs = xy[owners.searchsorted(owners), 0]
    xs = same_side(xy[:, 0], rasterio.crs.CRS.from_wkt(crs.to_wkt()), first_xs)
    if (is_wrapped := xs != xy[:, 0]).any():
        widths = (features.bounds.maxx - features.bounds.minx).to_numpy()
        is_small = widths < (_WIDEST_DEGREES if features.crs.is_geographic else _WIDEST_METRES)
        xy[:, 0] = np.where(is_wrapped & is_small[owners], xs, xy[:, 0])
        moved.geometry = shapely.set_coordinates(moved.geometry.to_numpy().copy(), xy)
    return moved


def _require_whole_shapefile(path: Path) -> None:
    """Each of its parts states its own length in its header."""
    for part in (file for file in path.parent.iterdir() if file.suffix in (".shp", ".shx", ".dbf")):
        with part.open("rb") as file:
            header = file.read(28).ljust(28, b"\xff")
        rows, header_bytes, row_bytes = struct.unpack("<IHH", header[4:12])
        words = int.from_bytes(header[24:28], "big")
        length = header_bytes + rows * row_bytes if part.suffix == ".dbf" else 2 * words
        if part.stat().st_size < length:
            raise OutputError(f"Can't write all of {part.name}. Is the disk full?")


def _unused(name: str, features: "GeoDataFrame") -> str:
    while name in (str(column).lower() for column in features.columns):
        name += "_"
    return name
