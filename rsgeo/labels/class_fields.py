"""The objects of a vector layer, and which field holds their classes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import shapely

from rsgeo.errors import DataError
from rsgeo.labels.classes import KNOWN_CLASSES, class_name
from rsgeo.raster.vectors import Shapes, read_layer, with_geometry

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

MAX_CLASSES = 1_000
NO_CLASS = "(no class)"  # in a field that --class-field names; such features are left out
_CLASS_FIELDS = ("class", "class_name", "label", "category")
_TELLING_FIELD = re.compile(r"type|kind|(class|label|category)_?\w*")
_MOST_KINDS = 50
_LISTED = 8


def read_objects(
    path: Path,
    layer: str | None,
    kinds: tuple[str, ...] = ("Point", "Polygon"),
    class_field: str | None = None,
    asked: Sequence[str] = (),
) -> tuple[Shapes, list[str]]:
    """One geometry per object, and its class; "" if the layer has no classes."""
    frame = with_geometry(read_layer(path, kinds, layer))
    names = _named_field(frame, path, class_field) if class_field else _evident(frame, path, asked)
    if len(set(names)) > MAX_CLASSES:
        raise DataError(
            f"The class field of {path} holds {len(set(names)):,} classes; the limit is "
            f"{MAX_CLASSES:,}. If it holds names or ids, give --class-field."
        )
    shapes = Shapes.of(frame, str(path))
    # Each point of a multipoint is an object, but the parts of a multipolygon are one.
    is_points = shapely.get_dimensions(shapes.geometries) == 0
    points, rows = shapely.get_parts(shapes.geometries[is_points], return_index=True)
    labels = np.array(names, object)
    return (
        replace(shapes, geometries=np.concatenate([points, shapes.geometries[~is_points]])),
        [*labels[is_points][rows], *labels[~is_points]],
    )


def _named_field(frame: "GeoDataFrame", path: Path, field: str) -> list[str]:
    if field.strip().lower() in (fields := _fields(frame)):
        return [name or NO_CLASS for name in _texts(frame, fields[field.strip().lower()])]
    if field.lower() != "none":
        raise DataError(
            f"{path} has no field {field}. Its fields are: {', '.join(fields.values())}."
        )
    return [""] * len(frame)


def _evident(frame: "GeoDataFrame", path: Path, asked: Sequence[str]) -> list[str]:
    fields = _fields(frame)
    usual = {fields[name]: _texts(frame, fields[name]) for name in _CLASS_FIELDS if name in fields}
    usual = {field: names for field, names in usual.items() if any(names)}
    if len({tuple(names) for names in usual.values()}) > 1:
        raise _doubt(path, usual, "could each hold the class")
    for field, names in usual.items():
        if not all(names):
            raise _doubt(path, {field: names}, "is empty for some features")
        return names
    wanted = set(map(class_name, asked))
    for key, field in fields.items() if wanted else ():
        is_telling = bool(_TELLING_FIELD.fullmatch(key))
        if is_telling or frame[field].dtype.kind == "O":
            values = set(map(class_name, names := _texts(frame, field))) - {""}
            has_class = bool(values & (wanted | KNOWN_CLASSES))
            if values - wanted and (has_class or (is_telling and 1 < len(values) <= _MOST_KINDS)):
                raise _doubt(path, {field: names}, "seems to hold classes")
    return [""] * len(frame)


def _doubt(path: Path, fields: dict[str, list[str]], reason: str) -> DataError:
    described = []
    for field, names in fields.items():
        counts = Counter(names).most_common(_LISTED)
        values = ", ".join(f"{count:,} {name or 'empty'}" for name, count in counts)
        described.append(f"{field} ({values})")
    return DataError(
        f"In {path}, {' and '.join(described)} {reason}. Name the field with --class-field, or "
        "give --class-field none if every feature is of the one --class."
    )


def _fields(frame: "GeoDataFrame") -> dict[str, str]:
    return {str(name).strip().lower(): name for name in frame.columns.drop(frame.geometry.name)}


def _texts(frame: "GeoDataFrame", field: str) -> list[str]:
    return list(frame[field].convert_dtypes().astype("string").fillna("").str.strip())
