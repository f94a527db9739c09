"""What the algorithms that run a model share: the imagery, the extent and the model."""

from __future__ import annotations

from html import escape
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingContext,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingParameterExtent,
    QgsProcessingParameterFile,
    QgsProcessingParameterRasterLayer,
)

from . import core, environment, offer, saved
from .child import CancelledError
from .parameters import as_box, as_wkt, choice, parameter_for, value_of
from .render import MAX_MEGAPIXELS, RenderedLayer, needs_rendering

_FOR_FILES = ("--bands", "--gsd", "--nodata", "--stretch")
_NEEDS_EXTENT = "{} is a web layer. Choose the extent to work on."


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


class ModelAlgorithm(Algorithm):
    """Built from one command of a task's spec."""

    command = ""
    prefix = ""  # of its name
    about = ""  # in place of what the spec says
    help_ending = ""

    def __init__(self, task: dict[str, Any]) -> None:
        super().__init__()
        self.task, self.options = task, task[self.command]["options"]
        self.identifier, self.title = self.prefix + task["name"], task[self.command]["title"]

    def createInstance(self) -> ModelAlgorithm:
        return type(self)(self.task)

    def shortHelpString(self) -> str:
        lines = [
            f"<li>{escape(card['name'])}: pixels up to {card['gsd_range'][1]:g} m"
            f"{'; non-commercial use only' * card['non_commercial']}</li>"
            for card in core.models(self.task)
        ]
        about = escape((self.about or self.task[self.command]["about"]) + self.help_ending)
        return (
            f"<p>{about}</p><p>These models come with rsgeo. Choose <i>best</i> for the most "
            f"accurate, or <i>fast</i> for the quickest.</p><ul>{''.join(lines)}</ul>"
            "<p>A web layer (XYZ, WMS, WMTS) needs an extent. It is rendered at the model's pixel "
            f"size, up to {MAX_MEGAPIXELS} million pixels. Check that the service's terms allow "
            "that.</p>"
        )

    def canExecute(self) -> tuple[bool, str]:
        try:
            core.find_command()
        except QgsProcessingException as error:
            return offer.can_ask(), str(error)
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

    def add_imagery(self, is_optional: bool = False) -> None:
        self.addParameter(
            QgsProcessingParameterRasterLayer("INPUT", "Imagery", optional=is_optional)
        )
        self.addParameter(QgsProcessingParameterExtent("EXTENT", "Extent", optional=True))

    def add_options(self, options: list[dict[str, Any]]) -> None:
        cards = core.models(self.task)
        classes = list(dict.fromkeys(name for card in cards for name in card["classes"]))
        for option in options:
            self.addParameter(parameter_for(option, classes))

    def add_model(
        self, title: str, is_optional: bool = False, own: str = "A model file, in place of that"
    ) -> None:
        names = [card["name"] for card in core.models(self.task)]
        default = names[0] if names and not is_optional else None
        listed = [*saved.models(self.task), *names, *self.task["tiers"]]
        self.addParameter(choice("MODEL", title, listed, default))
        self.addParameter(
            QgsProcessingParameterFile("MODEL_FILE", own, extension="onnx", optional=True)
        )

    def prepareAlgorithm(
        self, parameters: dict[str, Any], context: QgsProcessingContext, _: QgsProcessingFeedback
    ) -> bool:
        """On QGIS's main thread, the only one that may ask, or touch the project's layers."""
        self._wheel = None
        training = self.command == "train"
        if offer.can_ask() and environment.lacks(training):
            if not offer.is_accepted(training):
                raise CancelledError
            self._wheel = environment.own_wheel()
        self.prepare_imagery(parameters, context)
        return True

    def prepare_imagery(self, parameters: dict[str, Any], context: QgsProcessingContext) -> None:
        layer = self.parameterAsRasterLayer(parameters, "INPUT", context)
        if layer is None:
            raise QgsProcessingException(self.invalidRasterError(parameters, "INPUT"))
        self._source, self._crs = layer.source(), layer.crs()
        self._extent = self.parameterAsExtent(parameters, "EXTENT", context, self._crs)
        if layer.providerType() != "gdal" and self._extent.isEmpty():
            # A model skips the check of its algorithms' parameters.
            raise QgsProcessingException(_NEEDS_EXTENT.format(layer.name()))
        self._rendered = None
        if needs_rendering(layer):
            extent = layer.extent() if self._extent.isEmpty() else self._extent
            self._rendered = RenderedLayer(layer, extent, context)
        self._cards = core.models(self.task)

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        if self._wheel:
            environment.install(self._wheel.as_uri(), self.command == "train", "", feedback)
            feedback.setProgressText(self.title)
        return self.process(parameters, context, feedback)

    def process(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        raise NotImplementedError

    def listed_model(self, parameters: dict[str, Any], context: QgsProcessingContext) -> str:
        name = self.parameterAsString(parameters, "MODEL", context)
        return str(saved.models(self.task).get(name, name))

    def option_values(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        """By their flags. Two fields may share one, such as a layer and an earlier raster."""
        values: dict[str, Any] = {}
        labels: dict[str, str] = {}
        for option in self.options:
            flag, value = option["flag"], value_of(option, self, parameters, context, feedback)
            if value and values.get(flag):
                raise QgsProcessingException(
                    f'Give either "{labels[flag]}" or "{option["label"]}".'
                )
            values[flag], labels[flag] = value or values.get(flag), option["label"]
        return values

    def source_and_options(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> tuple[str, dict[str, Any]]:
        """rsgeo's input, and its options by their flags."""
        options = self.option_values(parameters, context, feedback)
        own = self.parameterAsFile(parameters, "MODEL_FILE", context)
        model = options["--model"] = own or self.listed_model(parameters, context)
        if self._rendered:
            core.find_command()  # before the rendering, which may be long
            cards = core.run_rsgeo(["models"], {}, feedback, [model]) if model else self._cards
            tasks = self.task["runs_models_of"]
            used = [c for c in cards if c["task"] in tasks and (model or c["default"])]
            classes = set(options.get("--class") or ())
            wanted = [card for card in used if set(card["classes"]) & classes] or used
            folder, crs = self._rendered.render(min(card["gsd"] for card in wanted), feedback)
            return folder, {**options, **dict.fromkeys(_FOR_FILES), "--crs": crs}
        options["--aoi"] = as_box(self._extent)
        options["--crs"] = options["--crs"] or as_wkt(self._crs)  # for a file that lacks one
        return self._source, options

    def run_rsgeo(
        self,
        command: list[str],
        options: dict[str, Any],
        feedback: QgsProcessingFeedback,
        source: str,
    ) -> Any:
        """Its messages then name each option by the label of its field."""
        names = {"aoi": "EXTENT", "model": "MODEL", "output": "OUTPUT", "errors": "OUTPUT"}
        names.update({option["name"]: option["parameter"] for option in reversed(self.options)})
        labels = {name: self.parameterDefinition(key).description() for name, key in names.items()}
        try:
            return core.run_rsgeo(command, options, feedback, [source], labels)
        except CancelledError:
            raise
        except QgsProcessingException as error:
            message = str(error)
            for option in (each for each in self.options if each["kind"] == "Vector"):
                path = options[option["flag"]] or ""
                if path.endswith(".gpkg"):  # the user never saw the file that it was exported to
                    message = message.replace(path, f'"{option["label"]}"')
            raise QgsProcessingException(message) from error
