"""rsgeo:roads, rsgeo:count and rsgeo:classify."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputString,
    QgsProcessingOutputVectorLayer,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterFile,
    QgsProcessingParameterRasterDestination,
    QgsProcessingParameterVectorDestination,
    QgsProcessingUtils,
)

from . import core
from .algorithm import ModelAlgorithm, choice, number
from .results import load_styled

_KINDS = QgsProcessing.SourceType


class Prediction(ModelAlgorithm):
    section = "Extract"
    layer = ("", "", _KINDS.TypeVector)  # its name in rsgeo, its title, and its geometry
    raster = ("", "")  # the side raster's option, and its title
    zone_figures = ""

    def add_own_parameters(self) -> None:
        raise NotImplementedError

    def own_options(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        raise NotImplementedError

    def initAlgorithm(self, _: Any = None) -> None:
        self.add_imagery()
        self.add_own_parameters()
        self.add_features(
            "ZONES", f"Zones to give {self.zone_figures} for", [_KINDS.TypeVectorPolygon]
        )
        self.add_model()
        self.add_advanced(
            QgsProcessingParameterBoolean(
                "TTA", "Average flips and turns (8 times the work)", False
            )
        )
        self.addParameter(QgsProcessingParameterVectorDestination("OUTPUT", *self.layer[1:]))
        option, title = self.raster
        self.addParameter(
            QgsProcessingParameterRasterDestination(option.upper(), title, None, True, False)
        )
        self.addOutput(QgsProcessingOutputVectorLayer("ZONES_OUTPUT", "Zones"))
        self.addOutput(QgsProcessingOutputString("SUMMARY", "Summary"))

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        own = self.own_options(parameters, context, feedback)
        zones = self.exported("ZONES", parameters, context, feedback)
        source, options = self.imagery(parameters, context, feedback, own.get("class", []))
        output = self.parameterAsOutputLayer(parameters, "OUTPUT", context)
        raster = self.parameterAsOutputLayer(parameters, self.raster[0].upper(), context)
        styles = Path(tempfile.mkdtemp(dir=QgsProcessingUtils.tempFolder()))
        existed = Path(output).exists()
        options.update(own, zones=zones, output=output, styles=styles, overwrite=True)
        options.update(
            {self.raster[0]: raster, "tta": self.parameterAsBoolean(parameters, "TTA", context)}
        )
        result = core.run_rsgeo([self.task], options, feedback, [source])
        for line in filter(None, (result["summary"], result.get("terms"))):
            feedback.pushInfo(line)

        name, title, _ = self.layer
        # In a new GeoPackage the main layer is the first, which is the one that a plain path opens.
        found = {"OUTPUT": (name, title, _in_file(output, name) if existed else output)}
        for role, heading in (("zones", f"{title} by zone"), ("missing", "Mapped roads not seen")):
            if role in result:
                found[f"{role.upper()}_OUTPUT"] = (role, heading, _in_file(result[role], role))
        requests = context.layersToLoadOnCompletion()
        to_load = dict(found) if requests.pop(output, None) else {}
        if raster:
            found[self.raster[0].upper()] = (*self.raster, raster)
            if requests.pop(raster, None):
                to_load[self.raster[0].upper()] = (*self.raster, raster)
        context.setLayersToLoadOnCompletion(requests)
        for key, (role, heading, path) in to_load.items():
            load_styled(context, path, heading, key, styles / f"{role}.qml")
        return {"SUMMARY": result["summary"], **{key: path for key, (*_, path) in found.items()}}

    def add_threshold(self) -> None:
        self.add_advanced(number("THRESHOLD", "Threshold; a lower one finds more", most=0.99))

    def known_classes(self) -> list[str]:
        return list(
            dict.fromkeys(name for card in core.models(self.task) for name in card["classes"])
        )

    def chosen(
        self, name: str, parameters: dict[str, Any], context: QgsProcessingContext
    ) -> list[str]:
        return (
            list(self.parameterAsEnumStrings(parameters, name, context))
            if parameters.get(name)
            else []
        )


class Roads(Prediction):
    identifier = task = "roads"
    title = "Extract roads"
    layer = ("roads", "Roads", _KINDS.TypeVectorLine)
    raster = ("mask", "Road probability")
    zone_figures = "the km of road"
    about = (
        "Extracts a routable road network: one line from junction to junction, with its length in "
        "metres and a score. Given the roads that you have, it marks each line new or known, and "
        "lists those of yours that the imagery does not show."
    )

    def add_own_parameters(self) -> None:
        self.add_features("AGAINST", "The roads that you have", [_KINDS.TypeVectorLine])
        self.add_advanced(number("TOLERANCE", "Metres that your lines may lie from their roads"))
        title = "Longest gap to close where no road is seen, in metres (0 closes none)"
        self.add_advanced(number("MAX_GAP", title, 60.0, most=200, least=0))
        self.add_threshold()
        self.addOutput(QgsProcessingOutputVectorLayer("MISSING_OUTPUT", "Mapped roads not seen"))

    def own_options(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        return {
            "against": self.exported("AGAINST", parameters, context, feedback),
            "max-gap": str(self.parameterAsDouble(parameters, "MAX_GAP", context)),
            "tolerance": self.parameterAsDouble(parameters, "TOLERANCE", context),
            "threshold": self.parameterAsDouble(parameters, "THRESHOLD", context),
        }


class Count(Prediction):
    identifier = task = "count"
    title = "Count objects"
    layer = ("objects", "Objects", _KINDS.TypeVectorPoint)
    raster = ("density", "Density")
    zone_figures = "counts"
    needs_one_model = False
    about = (
        "Puts a point on each vehicle, ship, building and tree. With no class chosen, it counts "
        "all that the imagery is fine enough for; with no model chosen, each class gets its own."
    )

    def add_own_parameters(self) -> None:
        self.addParameter(choice("CLASSES", "Classes to count", self.known_classes(), many=True))
        self.add_threshold()

    def own_options(
        self, parameters: dict[str, Any], context: QgsProcessingContext, _: QgsProcessingFeedback
    ) -> dict[str, Any]:
        return {
            "class": self.chosen("CLASSES", parameters, context),
            "threshold": self.parameterAsDouble(parameters, "THRESHOLD", context),
        }


class Classify(Prediction):
    identifier = task = "classify"
    title = "Label land use"
    layer = ("scenes", "Scenes", _KINDS.TypeVectorPolygon)
    raster = ("explain", "Why each label (Grad-CAM)")
    zone_figures = "each land use's share"
    about = (
        "Lays a grid over the imagery, and gives each cell its two likeliest scene labels, their "
        "scores, and a plain land use such as residential, farmland or water. Leaving out labels "
        "that can't occur there makes the rest more accurate."
    )

    def add_own_parameters(self) -> None:
        self.addParameter(number("CELL", "Cell size in metres"))
        self.addParameter(
            choice("LABELS", "Labels that can occur", self.known_classes(), many=True)
        )
        title = "Your own table of label,land_use"
        self.add_advanced(
            QgsProcessingParameterFile("LAND_USE", title, extension="csv", optional=True)
        )

    def own_options(
        self, parameters: dict[str, Any], context: QgsProcessingContext, _: QgsProcessingFeedback
    ) -> dict[str, Any]:
        return {
            "cell": self.parameterAsDouble(parameters, "CELL", context),
            "labels": ",".join(self.chosen("LABELS", parameters, context)),
            "land-use": self.parameterAsFile(parameters, "LAND_USE", context),
        }


def _in_file(path: str, layer: str) -> str:
    return f"{path}|layername={layer}" if path.lower().endswith(".gpkg") else path
