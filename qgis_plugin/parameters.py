"""From an option in a task's spec to a field of a dialog, and from its value back to the option."""

from __future__ import annotations

from itertools import zip_longest
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterCrs,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterFile,
    QgsProcessingParameterMatrix,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
)

from .export import export_features

_KINDS = QgsProcessing.SourceType
GEOMETRIES = {
    "Point": _KINDS.TypeVectorPoint,
    "LineString": _KINDS.TypeVectorLine,
    "Polygon": _KINDS.TypeVectorPolygon,
}
_STEP = 0.01  # the least difference that a number's field shows


def parameter_for(option: dict[str, Any], classes: list[str]) -> QgsProcessingParameterDefinition:
    """`classes` are those that the task's shipped models know."""
    name, title, kind = option["parameter"], option["label"], option["kind"]
    if kind == "Flag":
        parameter = QgsProcessingParameterBoolean(name, title, False)
    elif kind in ("Number", "NumberByFolder"):
        parameter = _number(option)
    elif kind == "Vector":
        geometries = [GEOMETRIES[each] for each in option["geometries"]]
        parameter = QgsProcessingParameterFeatureSource(
            name, title, geometries, optional=option["name"] != "labels"
        )
    elif kind == "Raster":
        parameter = QgsProcessingParameterRasterLayer(name, title, optional=True)
    elif kind == "RasterOutput":
        parameter = QgsProcessingParameterRasterDestination(name, title, None, True, False)
    elif kind in ("ClassNames", "ClassList"):
        parameter = choice(name, title, classes, many=True)
    elif kind == "FieldName":
        parameter = QgsProcessingParameterField(name, title, None, "LABELS", optional=True)
    elif kind == "Renames":
        columns = ["Name in the labels", "Class to read it as"]
        parameter = QgsProcessingParameterMatrix(name, title, 1, False, columns, None, True)
    elif kind == "File":
        parameter = QgsProcessingParameterFile(
            name, title, extension="csv" * (option["metavar"] == "CSV"), optional=True
        )
    elif kind == "Crs":
        parameter = QgsProcessingParameterCrs(name, title, optional=True)
    else:
        parameter = QgsProcessingParameterString(name, title, option["default"], optional=True)
    return advanced(parameter) if option["advanced"] else parameter


def value_of(
    option: dict[str, Any],
    algorithm: QgsProcessingAlgorithm,
    parameters: dict[str, Any],
    context: QgsProcessingContext,
    feedback: QgsProcessingFeedback,
) -> Any:
    """As `core.run_rsgeo` takes it."""
    name, kind = option["parameter"], option["kind"]
    given = (parameters, name, context)
    if parameters.get(name) in (None, "", []):
        return None
    if kind == "Flag":
        return algorithm.parameterAsBoolean(*given)
    if kind in ("Number", "NumberByFolder"):
        return repr(algorithm.parameterAsDouble(*given))
    if kind == "Raster":
        raster = algorithm.parameterAsRasterLayer(*given)
        if raster is None or raster.providerType() != "gdal":
            raise QgsProcessingException(f'"{option["label"]}" takes a raster file.')
        return raster.source()
    if kind == "Vector":
        is_reference = option["name"] in ("against", "labels") and isinstance(parameters[name], str)
        extract = is_reference and _osm_file(algorithm.parameterAsVectorLayer(*given))
        if extract:  # rsgeo picks the roads or the buildings, which QGIS shows among all else
            return extract
        source = algorithm.parameterAsSource(*given)
        if source is None:
            raise QgsProcessingException(algorithm.invalidSourceError(parameters, name))
        only = _class_fields(source, algorithm, parameters) if name == "LABELS" else None
        return export_features(source, name, context, feedback, only)
    if kind == "RasterOutput":
        return algorithm.parameterAsOutputLayer(*given)
    if kind in ("ClassNames", "ClassList"):
        names = list(algorithm.parameterAsEnumStrings(*given))
        return names if kind == "ClassNames" else ",".join(names)
    if kind == "Renames":
        cells = [str(cell or "") for cell in algorithm.parameterAsMatrix(*given)]
        rows = zip_longest(cells[::2], cells[1::2], fillvalue="")
        return [f"{old}={new}" for old, new in rows if old or new]
    if kind == "Crs":
        return as_wkt(algorithm.parameterAsCrs(*given))
    return (
        algorithm.parameterAsFile(*given) if kind == "File" else algorithm.parameterAsString(*given)
    )


def choice(
    name: str, title: str, options: list[str], default: str | None = None, many: bool = False
) -> QgsProcessingParameterEnum:
    """By name, so that saved models and scripts outlive a change in the list."""
    return QgsProcessingParameterEnum(name, title, options, many, default, default is None, True)


def advanced(parameter: QgsProcessingParameterDefinition) -> QgsProcessingParameterDefinition:
    parameter.setFlags(parameter.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
    return parameter


def as_wkt(crs: Any) -> str:
    return str(crs.toWkt(crs.WktVariant.WKT_PREFERRED))


def as_box(extent: Any) -> str | None:
    sides = (extent.xMinimum(), extent.yMinimum(), extent.xMaximum(), extent.yMaximum())
    return None if extent.isNull() else ",".join(map(repr, sides))


def _osm_file(layer: Any) -> str | None:
    """Unless the user has filtered it."""
    path = layer.source().partition("|")[0] if layer and not layer.subsetString() else ""
    return path if path.lower().endswith((".pbf", ".osm")) else None


def _class_fields(
    source: Any, algorithm: QgsProcessingAlgorithm, parameters: dict[str, Any]
) -> list[str] | None:
    """Those fields of the labels that training needs; None if rsgeo is to look among them all."""
    if parameters.get("WHERE"):
        return None
    if parameters.get("CLASS_FIELD"):
        return [parameters["CLASS_FIELD"]]
    if parameters.get("CLASS") or not algorithm.parameterDefinition("CLASS_FIELD"):
        return []
    return ["class"] if source.fields().lookupField("class") >= 0 else None


def _number(option: dict[str, Any]) -> QgsProcessingParameterNumber:
    margin = 0 if option.get("inclusive") else _STEP
    limits = (option.get("low", 0) + margin, option.get("high", 1e6) - margin)
    kinds = QgsProcessingParameterNumber.Type
    kind = kinds.Integer if option.get("whole") else kinds.Double
    parameter = QgsProcessingParameterNumber(
        option["parameter"], option["label"], kind, option["default"], True, *limits
    )
    parameter.setMetadata({"widget_wrapper": {"decimals": 2}})
    return parameter
