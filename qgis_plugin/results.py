"""Loading rsgeo's outputs into the project, named and styled."""

from __future__ import annotations

from pathlib import Path

from qgis.core import (
    QgsMapLayer,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
)

# QGIS runs a post-processor after the algorithm is gone, and does not keep Python's half alive.
_waiting: list[_Style] = []


class _Style(QgsProcessingLayerPostProcessorInterface):
    def __init__(self, style: Path) -> None:
        super().__init__()
        self._style = style

    def postProcessLayer(
        self, layer: QgsMapLayer, _: QgsProcessingContext, __: QgsProcessingFeedback
    ) -> None:
        layer.loadNamedStyle(str(self._style))
        layer.triggerRepaint()


def load_styled(
    context: QgsProcessingContext, source: str, title: str, output: str, style: Path
) -> None:
    details = QgsProcessingContext.LayerDetails(title, context.project(), output)
    details.forceName = True
    details.layerSortKey = 0 if output == "ZONES_OUTPUT" else 1  # their fill would dim the rest
    _waiting.append(_Style(style))
    details.setPostProcessor(_waiting[-1])
    context.addLayerToLoadOnCompletion(source, details)
