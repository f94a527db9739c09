"""How objects look in QGIS and in a preview."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING

from rsgeo.output import styles as qml
from rsgeo.output.drawing import PALETTE, Colour
from rsgeo.tasks.base import Layers
from rsgeo.tasks.comparison import draw_by_status, status_style

if TYPE_CHECKING:
    from rsgeo.output.preview import Preview

_COLOURS = dict(
    zip(("small-vehicle", "large-vehicle", "ship", "building", "tree"), PALETTE, strict=False)
)


def styles(classes: Sequence[str], is_compared: bool) -> dict[str, str]:
    if is_compared:
        return {"objects": status_style(qml.dot)}
    dots = {name: qml.dot(colour) for name, colour in _colours(classes).items()}
    return {"objects": qml.categorized("class", dots)}


def draw(classes: Sequence[str], picture: "Preview", layers: Layers) -> None:
    if "status" in (objects := layers["objects"]):
        draw_by_status(picture, objects, layers.get("missing"))
        return
    for name, colour in _colours(classes).items():
        picture.draw_points(points := objects[objects["class"] == name], colour)
        picture.count_in_legend(name, len(points), colour)


def _colours(classes: Sequence[str]) -> dict[str, Colour]:
    spare = cycle(colour for colour in PALETTE if colour not in map(_COLOURS.get, classes))
    return {name: _COLOURS.get(name) or next(spare) for name in classes}
