"""Builds the plugin's algorithms without QGIS, on stand-ins that record what they declare."""

import sys
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any
from unittest.mock import MagicMock, patch

import rsgeo
from rsgeo.api.task_json import tasks_as_json

# Each QgsProcessingParameter class: what it takes, and its arguments after the name and the label.
_PARAMETERS = {
    "Boolean": ("Yes or no", "default"),
    "Crs": ("CRS", "default optional"),
    "Enum": ("Choice", "choices many default optional"),
    "Extent": ("Extent", "default optional"),
    "FeatureSource": ("Vector layer", "types default optional"),
    "Field": ("Field", "default parent"),
    "File": ("File", ""),
    "FileDestination": ("File to write", "filter default optional"),
    "Matrix": ("Table", "rows fixed headers default optional"),
    "Number": ("Number", "type default optional"),
    "RasterDestination": ("Raster to write", "default optional"),
    "RasterLayer": ("Raster layer", "default optional"),
    "String": ("Text", "default"),
    "VectorDestination": ("Layer to write", "type default optional"),
}


@dataclass
class Declared:
    """A parameter or an output. Other settings of it are ignored."""

    name: str
    label: str
    takes: str
    settings: dict[str, Any]

    def __getattr__(self, _: str) -> Any:
        return MagicMock()


class _Algorithm:
    def __init__(self) -> None:
        self.parameters: list[Declared] = []
        self.outputs: list[Declared] = []
        self.addParameter, self.addOutput = self.parameters.append, self.outputs.append


class _Provider:
    def __init__(self) -> None:
        self.algorithms: list[Any] = []
        self.addAlgorithm = self.algorithms.append


def algorithms() -> list[Any]:
    """As a fresh QGIS profile lists them, with the plugin that holds rsgeo's wheel."""
    packed = {"tasks": tasks_as_json()}
    cards = rsgeo.describe_models().summary
    modules = ("qgis", "qgis.utils", "qgis.PyQt.QtCore", "qgis.PyQt.QtGui", "qgis.PyQt.QtWidgets")
    stubs = {name: MagicMock() for name in (*modules, "processing.core.ProcessingConfig")}
    with patch.dict(sys.modules, stubs | {"qgis.core": _qgis_core()}):
        core = import_module("qgis_plugin.core")
        core.packed, core.find_command, core._catalogue = lambda: packed, list, lambda _: cards
        import_module("qgis_plugin.saved").models = lambda _: {}
        import_module("qgis_plugin.environment").own_wheel = lambda: "rsgeo.whl"
        provider = import_module("qgis_plugin.provider").Provider()
        provider.loadAlgorithms()
        for algorithm in provider.algorithms:
            algorithm.initAlgorithm()
    return provider.algorithms


def _qgis_core() -> MagicMock:
    core = MagicMock(
        QgsProcessingAlgorithm=_Algorithm,
        QgsProcessingProvider=_Provider,
        QgsProcessingException=Exception,
    )
    for kind, (takes, arguments) in _PARAMETERS.items():
        getattr(core, f"QgsProcessingParameter{kind}").side_effect = partial(
            _declare, takes, arguments
        )
    for kind in ("Number", "String", "VectorLayer"):
        getattr(core, f"QgsProcessingOutput{kind}").side_effect = partial(_declare, kind, "")
    return core


def _declare(
    takes: str, arguments: str, name: str, label: str, *rest: Any, **named: Any
) -> Declared:
    return Declared(name, label, takes, dict(zip(arguments.split(), rest, strict=False)) | named)
