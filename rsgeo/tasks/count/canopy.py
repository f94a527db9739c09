"""How much of the ground is closed canopy, where one crown can't be told from the next."""

import numpy as np

from rsgeo.engine.startup import start_runtime
from rsgeo.models.catalogue import load_model
from rsgeo.raster.box import Box, random_squares
from rsgeo.raster.reader import GridReader
from rsgeo.raster.tiles import extent_on

_MODEL = "cover-best"
_SIDE = 96  # pixels of 0.5 m, so a square is several crowns wide
_MOST_SQUARES = 32
_CLOSED = 0.85  # of a square is tree
_LEAST_SHOWN = 0.9


def closed_canopy_share(reader: GridReader) -> float | None:
    """From a sample of squares, which the land-cover model looks at. None if none has imagery."""
    model = load_model(_MODEL)
    runtime, tree = start_runtime(model, "cpu"), model.card.classes.index("tree")
    are_closed = []
    with reader:
        for box in _squares(reader):
            pixels = reader.read(box)
            if pixels.valid.mean() >= _LEAST_SHOWN:
                is_tree = runtime(pixels.rgb[None])[0].argmax(axis=0) == tree
                are_closed.append(is_tree.mean() >= _CLOSED)
            if len(are_closed) == _MOST_SQUARES:
                break
    return float(np.mean(are_closed)) if are_closed else None


def _squares(reader: GridReader) -> list[Box]:
    extents = [
        Box(*extent_on(tile, reader.grid)) & reader.grid.inner for tile in reader.source.tiles
    ]
    return random_squares([box for box in extents if min(box.shape) >= _SIDE], _SIDE)
