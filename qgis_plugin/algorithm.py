"""What the algorithms that run a model share: the imagery, the extent and the model."""

from __future__ import annotations

from html import escape
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterEnum,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterFile,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
)

from . import core
from .export import export_features
from .render import MAX_MEGAPIXELS, WebLayer

_TIERS = ("best", "fast")
_NEEDS_EXTENT = "{} is no file. Choose the extent to work on."


class Algorithm(QgsProcessingAlgorithm):
    identifier = ""
    title = ""
    section = ""

    def name(self) -> str:
        return self.identifier

    def displayName(self) -> str:
        return self.title

    def group(self) -> str:
        return self.section

    def groupId(self) -> str:
        return self.section.lower().replace("-", "")

    def createInstance(self) -> Algorithm:
        return type(self)()

    def add_advanced(self, parameter: QgsProcessingParameterDefinition) -> None:
        parameter.setFlags(parameter.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
        self.addParameter(parameter)


class ModelAlgorithm(Algorithm):
    task = ""
    about = ""
    needs_one_model = True  # else, rsgeo picks one for each class

    def shortHelpString(self) -> str:
        lines = [
            f"<li>{escape(card['name'])}: pixels up to {card['gsd_range'][1]:g} m"
            f"{'; learned from non-commercial data' * card['non_commercial']}</li>"
            for card in core.models(self.task)
        ]
        return (
            f"<p>{self.about}</p><p>The model <i>best</i> is the most accurate of these, and "
            f"<i>fast</i> the quickest:</p><ul>{''.join(lines)}</ul><p>A layer that is no file "
            "(XYZ, WMS, WMTS) needs an extent. It is rendered at the model's pixel size, up to "
            f"{MAX_MEGAPIXELS} million pixels. Check that the service's terms allow that.</p>"
        )

    def canExecute(self) -> tuple[bool, str]:
        try:
            core.find_command()
        except QgsProcessingException as error:
            return False, str(error)
        return True, ""

    def checkParameterValues(
        self, parameters: dict[str, Any], context: QgsProcessingContext
    ) -> tuple[bool, str]:
        for is_fine, message in (
            self.canExecute(),
            super().checkParameterValues(parameters, context),
        ):
            if not is_fine:
                return False, message
        layer = self.parameterAsRasterLayer(parameters, "INPUT", context)
        if layer and layer.providerType() != "gdal" and not parameters.get("EXTENT"):
            return False, _NEEDS_EXTENT.format(layer.name())
        return True, ""

    def add_imagery(self) -> None:
        self.addParameter(QgsProcessingParameterRasterLayer("INPUT", "Imagery"))
        self.addParameter(QgsProcessingParameterExtent("EXTENT", "Extent", optional=True))

    def add_model(self, title: str = "Model") -> None:
        names = [card["name"] for card in core.models(self.task)]
        default = names[0] if names and self.needs_one_model else None
        self.addParameter(choice("MODEL", title, [*names, *_TIERS], default))
        own = "Your own model, in place of that"
        self.addParameter(
            QgsProcessingParameterFile("MODEL_FILE", own, extension="onnx", optional=True)
        )
        bands = "Red, green and blue bands, such as 3,2,1, if the file does not say"
        self.add_advanced(QgsProcessingParameterString("BANDS", bands, optional=True))
        self.add_advanced(number("GSD", "Pixel size in metres, if it has no georeferencing"))
        for name, title in (
            ("NODATA", "Value of the pixels that have no imagery, if the file does not say"),
            ("STRETCH", "Values to show as black and white, such as 200,3000"),
        ):
            self.add_advanced(QgsProcessingParameterString(name, title, optional=True))
        self.add_advanced(
            QgsProcessingParameterString("DEVICE", "Device: auto, cpu, cuda or mps", "auto")
        )

    def add_features(self, name: str, title: str, kinds: list[Any], optional: bool = True) -> None:
        self.addParameter(
            QgsProcessingParameterFeatureSource(name, title, kinds, optional=optional)
        )

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, _: QgsProcessingFeedback
    ) -> bool:
        """On QGIS's main thread, the only one that may touch the project's layers."""
        layer = self.parameterAsRasterLayer(parameters, "INPUT", context)
        if layer is None:
            raise QgsProcessingException(self.invalidRasterError(parameters, "INPUT"))
        self._source, self._crs = layer.source(), layer.crs()
        self._extent = self.parameterAsExtent(parameters, "EXTENT", context, self._crs)
        self._web = None
        if layer.providerType() != "gdal":
            if self._extent.isEmpty():  # a model skips the check of its algorithms' parameters
                raise QgsProcessingException(_NEEDS_EXTENT.format(layer.name()))
            self._web = WebLayer(layer, self._extent, context)
        self._cards = core.models(self.task)
        return True

    def model_of(self, parameters: dict[str, Any], context: QgsProcessingContext) -> str:
        own = self.parameterAsFile(parameters, "MODEL_FILE", context)
        return own or self.parameterAsString(parameters, "MODEL", context)

    def imagery(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
        classes: list[str],
    ) -> tuple[str, dict[str, Any]]:
        """rsgeo's input, and the options that say how to read it and with which model."""
        model = self.model_of(parameters, context)
        options = {"model": model, "device": self.parameterAsString(parameters, "DEVICE", context)}
        if self._web:
            core.find_command()  # before the rendering, which may be long
            cards = core.run_rsgeo(["models"], {}, feedback, [model]) if model else self._cards
            used = [c for c in cards if c["task"] == self.task and (model or c["default"])]
            wanted = [card for card in used if set(card["classes"]) & set(classes)] or used
            folder, crs = self._web.render(min(card["gsd"] for card in wanted), feedback)
            return folder, {**options, "crs": crs}
        box = self._extent
        sides = (box.xMinimum(), box.yMinimum(), box.xMaximum(), box.yMaximum())
        return self._source, {
            **options,
            "aoi": None if box.isNull() else ",".join(map(repr, sides)),
            "bands": self.parameterAsString(parameters, "BANDS", context),
            "nodata": self.parameterAsString(parameters, "NODATA", context),
            "stretch": self.parameterAsString(parameters, "STRETCH", context),
            "gsd": self.parameterAsDouble(parameters, "GSD", context),
            "crs": self._crs.toWkt(self._crs.WktVariant.WKT_PREFERRED),  # for a file that lacks one
        }

    def exported(
        self,
        name: str,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
        class_field: str | None = None,
    ) -> str | None:
        source = self.parameterAsSource(parameters, name, context)
        if source is None and parameters.get(name):
            raise QgsProcessingException(self.invalidSourceError(parameters, name))
        return (
            None
            if source is None
            else export_features(source, name, class_field, context, feedback)
        )


def choice(
    name: str, title: str, options: list[str], default: str | None = None, many: bool = False
) -> QgsProcessingParameterEnum:
    """By name, so that saved models and scripts outlive a change in the list."""
    return QgsProcessingParameterEnum(name, title, options, many, default, default is None, True)


def number(
    name: str, title: str, default: float | None = None, most: float = 1e6, least: float = 0.01
) -> QgsProcessingParameterNumber:
    kind = QgsProcessingParameterNumber.Type.Double
    parameter = QgsProcessingParameterNumber(
        name, title, kind, default, default is None, least, most
    )
    parameter.setMetadata({"widget_wrapper": {"decimals": 2}})
    return parameter
