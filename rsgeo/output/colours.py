"""The colours of classes, the same in previews, styles and colour tables."""

import colorsys
from collections.abc import Sequence
from itertools import cycle

from rsgeo.output.drawing import PALETTE, Colour

_LAND_USE: dict[str, Colour] = {
    "residential": (245, 170, 80),
    "commercial": (225, 50, 60),
    "industrial": (160, 80, 190),
    "transport": (110, 110, 120),
    "recreation": (60, 220, 180),
    "farmland": (245, 235, 110),
    "forest": (25, 120, 50),
    "grassland": (150, 210, 90),
    "barren": (190, 160, 125),
    "water": (40, 120, 220),
    "cloud": (245, 245, 250),
}
_OBJECTS = dict(
    zip(("small-vehicle", "large-vehicle", "ship", "building", "tree"), PALETTE, strict=False)
)
_GOLDEN_TURN = 0.618


def object_colours(classes: Sequence[str]) -> dict[str, Colour]:
    spare = cycle(colour for colour in PALETTE if colour not in map(_OBJECTS.get, classes))
    return {name: _OBJECTS.get(name) or next(spare) for name in classes}


def group_colours(groups: Sequence[str]) -> dict[str, Colour]:
    return {
        name: _LAND_USE.get(name.lower()) or _from_hls(0.8 + number * _GOLDEN_TURN, 0.55, 0.75)
        for number, name in enumerate(groups)
    }


def label_colours(
    labels: Sequence[str], groups: Sequence[str], group_of: Sequence[int]
) -> dict[str, Colour]:
    """Lighter and darker shades of each label's group."""
    colours, of_groups = {}, list(group_colours(groups).values())
    for number, (label, group) in enumerate(zip(labels, group_of, strict=True)):
        hue, lightness, saturation = colorsys.rgb_to_hls(*(part / 255 for part in of_groups[group]))
        place = (group_of[:number].count(group) + 0.5) / group_of.count(group) - 0.5
        colours[label] = _from_hls(hue, min(1, lightness + 0.4 * place), saturation)
    return colours


def _from_hls(hue: float, lightness: float, saturation: float) -> Colour:
    red, green, blue = (
        round(255 * part) for part in colorsys.hls_to_rgb(hue % 1, lightness, saturation)
    )
    return red, green, blue
