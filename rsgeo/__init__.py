"""Turn aerial, drone and satellite rasters into GIS layers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rsgeo.errors import RsgeoError

if TYPE_CHECKING:
    from rsgeo.tasks.classify.api import classify_chips, classify_scenes
    from rsgeo.tasks.count.api import count_objects
    from rsgeo.tasks.roads.api import extract_roads

__version__ = "0.3.0"
__all__ = [
    "RsgeoError",
    "__version__",
    "classify_chips",
    "classify_scenes",
    "count_objects",
    "extract_roads",
]

# Imported on first use, so that `rsgeo --help` loads no GDAL.
_TASKS = {
    "classify_chips": "classify",
    "classify_scenes": "classify",
    "count_objects": "count",
    "extract_roads": "roads",
}


def __getattr__(name: str) -> Any:
    if name not in _TASKS:
        raise AttributeError(f"module 'rsgeo' has no attribute {name!r}")
    return getattr(import_module(f"rsgeo.tasks.{_TASKS[name]}.api"), name)
