"""The confusion matrix as a picture. Drawn in OpenCV, which the plain install has."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from rsgeo.arrays import Array
from rsgeo.output.drawing import BLUE, GREY, save_png, text_width, write_text

_TEXT, _PAD = 0.45, 30
_LONGEST_NAME = 40
_LARGEST_MATRIX = 6000  # pixels


def draw_confusion(counts: Array, names: Sequence[str], path: Path) -> None:
    """Rows are true classes, shaded by their share. Classes that never occur are left out."""
    used = np.flatnonzero(counts.sum(axis=0) + counts.sum(axis=1))
    counts, titles = counts[np.ix_(used, used)], [names[n][:_LONGEST_NAME] for n in used.tolist()]
    cell = max(text_width(str(counts.max()), _TEXT) + 6, 26, 360 // len(used))
    cell = min(cell, _LARGEST_MATRIX // len(used))
    margin, side = _PAD + 10 + max(text_width(title, _TEXT) for title in titles), cell * len(used)
    canvas = np.full((margin + side + _PAD, margin + side + _PAD, 3), 255, np.uint8)
    for axis in ("predicted", "true"):  # the left margin is written, then turned into the top one
        canvas = np.ascontiguousarray(np.rot90(canvas, 1 if axis == "predicted" else -1))
        left, top = margin - 6, _PAD if axis == "predicted" else margin
        for row, title in enumerate(titles[::-1] if axis == "predicted" else titles):
            write_text(canvas, title, left, top + (row + 0.5) * cell + 5, _TEXT, align=1)
    write_text(canvas, "predicted", margin + side / 2, 20, 0.6, align=0.5)
    write_text(canvas, "true", 8, margin - 10, 0.6)
    shares = np.sqrt(counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
    for (row, column), count in np.ndenumerate(counts):
        x, y = margin + column * cell, margin + row * cell
        canvas[y : y + cell, x : x + cell] = 255 - 0.7 * shares[row, column] * np.subtract(
            255, BLUE
        )
        cv2.rectangle(canvas, (x, y), (x + cell, y + cell), GREY)
        if count:
            write_text(canvas, str(count), x + cell / 2, y + cell / 2 + 5, _TEXT, align=0.5)
    save_png(canvas, path)
