"""Counted against true, one panel per class. Drawn in OpenCV, which the plain install has."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from rsgeo.arrays import Array
from rsgeo.output.drawing import BLACK, BLUE, GREY, round_length, save_png, write_text

_PANEL, _MARGIN = 440, 65
_PANELS_ACROSS = 3


def draw_scatter(counts: Mapping[str, tuple[Array, Array]], path: Path) -> None:
    """`counts` holds, per title, each image's true and counted number."""
    across = min(len(counts), _PANELS_ACROSS)
    canvas = np.full((-(-len(counts) // across) * _PANEL, across * _PANEL, 3), 255, np.uint8)
    for position, (title, (true, counted)) in enumerate(counts.items()):
        top, left = (index * _PANEL for index in divmod(position, across))
        _draw_panel(canvas[top : top + _PANEL, left : left + _PANEL], title, true, counted)
    save_png(canvas, path)


def _draw_panel(panel: Array, title: str, true: Array, counted: Array) -> None:
    largest = max(true.max(), counted.max(), 4) * 1.05
    side = _PANEL - _MARGIN - 20

    def at(x: float, y: float) -> tuple[int, int]:
        return round(_MARGIN + x / largest * side), round(_PANEL - 50 - y / largest * (side - 30))

    for tick in np.arange(0, largest, round_length(largest / 3)):
        write_text(panel, f"{tick:.0f}", at(tick, 0)[0], at(0, 0)[1] + 18, 0.45, align=0.5)
        write_text(panel, f"{tick:.0f}", _MARGIN - 6, at(0, tick)[1] + 5, 0.45, align=1)
    cv2.line(panel, at(0, 0), at(largest, largest), GREY, 1, cv2.LINE_AA)
    cv2.rectangle(panel, at(0, 0), at(largest, largest), BLACK)
    for pair in zip(true, counted, strict=True):
        cv2.circle(panel, at(*pair), 3, BLUE, cv2.FILLED, cv2.LINE_AA)
    write_text(panel, title, _MARGIN + side / 2, 26, 0.55, align=0.5)
    write_text(panel, "true", _MARGIN + side / 2, _PANEL - 10, 0.5, align=0.5)
    write_text(panel, "counted", 8, at(0, largest)[1] - 10, 0.5)
