"""rsgeo in QGIS's Processing toolbox. It runs the rsgeo command, and imports nothing of it."""

from typing import Any


def classFactory(iface: Any) -> Any:
    from .provider import Plugin

    return Plugin()
