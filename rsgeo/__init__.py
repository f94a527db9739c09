"""Turn aerial, drone and satellite rasters into GIS layers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rsgeo.errors import RsgeoError

if TYPE_CHECKING:
    from rsgeo.tasks.count.api import count_objects
    from rsgeo.tasks.roads.api import extract_roads

__version__ = "0.1.0"
__all__ = ["RsgeoError", "__version__", "count_objects", "extract_roads"]

# Imported on first use, so that `rsgeo --help` loads no GDAL.
_HOMES = {"count_objects": "rsgeo.tasks.count.api", "extract_roads": "rsgeo.tasks.roads.api"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rsgeo' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
