"""How buildings look in QGIS and in a preview."""

from typing import TYPE_CHECKING

from rsgeo.output import styles as qml
from rsgeo.output.drawing import YELLOW
from rsgeo.tasks.base import Layers
from rsgeo.tasks.comparison import draw_by_status, status_style

if TYPE_CHECKING:
    from rsgeo.output.preview import Preview


def styles(is_compared: bool) -> dict[str, str]:
    return {
        "buildings": status_style(qml.outline) if is_compared else qml.single(qml.outline(YELLOW))
    }


def draw(picture: "Preview", layers: Layers) -> None:
    if "status" in (buildings := layers["buildings"]):
        draw_by_status(picture, buildings, layers.get("missing"))
        return
    picture.draw_outlines(buildings, YELLOW)
    picture.count_in_legend("outlines", len(buildings), YELLOW)
