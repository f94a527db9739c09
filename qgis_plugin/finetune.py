"""Fine-tuning a model on layers that the user drew."""

from __future__ import annotations

from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingOutputNumber,
    QgsProcessingParameterField,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterString,
)

from . import core
from .algorithm import ModelAlgorithm, number

_KINDS = QgsProcessing.SourceType
_THEN = (
    ' Give the result as "Your own model" when you run the task. It needs rsgeo with its training '
    "extra."
)


class FineTune(ModelAlgorithm):
    section = "Fine-tune"
    labels = ""
    kinds: tuple[Any, ...] = ()

    def add_classes(self) -> None:
        """For a task whose labels have classes."""

    def initAlgorithm(self, _: Any = None) -> None:
        self.add_imagery()
        self.add_features("LABELS", self.labels, list(self.kinds), optional=False)
        self.add_classes()
        self.add_model("Model to start from")
        self.addParameter(number("MINUTES", "Minutes to train; by default a few, stopping early"))
        self.addParameter(
            QgsProcessingParameterFileDestination("OUTPUT", "Model", "rsgeo models (*.onnx)")
        )
        self.addOutput(QgsProcessingOutputNumber("SCORE", "Validation score"))

    def processAlgorithm(
        self,
        parameters: dict[str, Any],
        context: QgsProcessingContext,
        feedback: QgsProcessingFeedback,
    ) -> dict[str, Any]:
        field, name = (
            self.parameterAsString(parameters, key, context)
            if self.parameterDefinition(key)
            else ""
            for key in ("CLASS_FIELD", "CLASS")
        )
        labels = self.exported("LABELS", parameters, context, feedback, field)
        source, options = self.imagery(parameters, context, feedback, [])
        output = self.parameterAsFileOutput(parameters, "OUTPUT", context)
        minutes = self.parameterAsDouble(parameters, "MINUTES", context)
        options.update(
            {"class": name}, labels=labels, minutes=minutes, output=output, overwrite=True
        )
        result = core.run_rsgeo(["train", self.task], options, feedback, [source])
        for place, scores in result["scores"].items():
            for title, value in scores.items():
                before = result["before"].get(place, {}).get(title)
                earlier = "" if before is None else f"; before, {before:.3f}"
                feedback.pushInfo(f"On held-out labels, {title} is {value:.3f}{earlier}.")
        feedback.pushInfo(result["summary"])
        score = result["best"]["score"]
        return {"OUTPUT": output, "SCORE": score}


class FineTuneRoads(FineTune):
    identifier, task = "finetune_roads", "roads"
    title = "Fine-tune roads"
    labels, kinds = "Road centrelines", (_KINDS.TypeVectorLine,)
    about = (
        "Teaches a road model your own imagery. Draw every road in an area of about a square "
        "kilometre, and give that area as the extent." + _THEN
    )


class FineTuneCount(FineTune):
    identifier, task = "finetune_count", "count"
    title = "Fine-tune counting"
    labels, kinds = (
        "A point or polygon on each object",
        (_KINDS.TypeVectorPoint, _KINDS.TypeVectorPolygon),
    )
    about = (
        "Teaches a counting model your own objects. Mark every one in an area, and give that area "
        "as the extent. Start from the model whose objects are nearest in size." + _THEN
    )

    def add_classes(self) -> None:
        title = "Field that holds each object's class"
        self.addParameter(
            QgsProcessingParameterField("CLASS_FIELD", title, None, "LABELS", optional=True)
        )
        self.addParameter(
            QgsProcessingParameterString("CLASS", "Or the one class of them all", optional=True)
        )


class FineTuneScenes(FineTune):
    identifier, task = "finetune_classify", "classify"
    title = "Fine-tune land use"
    labels, kinds = "Example polygons", (_KINDS.TypeVectorPolygon,)
    about = (
        "Teaches a scene model your own classes. Draw a few polygons for each, enough for about 20 "
        "cells. The model will know only these classes." + _THEN
    )

    def add_classes(self) -> None:
        title = "Field that holds each polygon's class"
        self.addParameter(QgsProcessingParameterField("CLASS_FIELD", title, "class", "LABELS"))
