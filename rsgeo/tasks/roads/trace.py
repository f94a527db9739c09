"""From a skeleton of pixels to a graph."""

from itertools import product

import numpy as np

from rsgeo.arrays import Array
from rsgeo.raster.box import Box
from rsgeo.tasks.roads.graph import Graph

MARGIN = 3  # pixels that the arrays must reach beyond the core
_ID_COLUMNS = 2**31
_NEARBY = np.array([step for step in product(range(-2, 3), repeat=2) if np.abs(step).sum() < 4])


def trace(
    skeleton: Array, probability: Array, valid: Array, box: Box, core: Box, pixel_m: float
) -> Graph:
    """The links that start in `core`, as chains. The arrays cover `box`, which is larger.

    Each link belongs to one block, and a pixel has the same id in every block, so the graphs of
    neighbouring blocks join exactly.
    """
    width = box.shape[1]
    on, weight, shown = skeleton.ravel(), probability.ravel(), valid.ravel()
    near = skeleton[core.grown(1).within(box)]
    rows, columns = np.divmod(np.flatnonzero(near), near.shape[1])
    rows, columns = rows + core.top - 1, columns + core.left - 1
    pixels = (rows - box.top) * width + columns - box.left
    moves = np.array([(0, 1), (1, 0), (1, 1), (1, -1), (0, -1), (-1, 0), (-1, -1), (-1, 1)])
    around = pixels[:, None] + moves @ (width, 1)
    linked = on[around]
    # A diagonal beside two straight links would close a triangle.
    for index in np.flatnonzero(moves.all(axis=1)):
        linked[:, index] &= ~on[pixels + moves[index, 0] * width] & ~on[pixels + moves[index, 1]]
    leaving = linked & ~shown[around]
    at_edge = leaving.any(axis=1)
    linked &= shown[around] & shown[pixels, None]

    # The middle of the ridge lies between pixels; a road that leaves the imagery ends at its rim.
    mass = weight[pixels[:, None] + _NEARBY @ (width, 1)].astype(np.float64) ** 2
    shift = mass @ _NEARBY / (mass.sum(axis=1, keepdims=True) + 1e-6)
    way_out = moves[leaving[at_edge].argmax(axis=1)]
    shift[at_edge] = np.where(way_out, way_out / 2, shift[at_edge])
    xy = (np.column_stack([columns, rows]) + 0.5 + shift[:, ::-1]) * pixel_m

    in_core = (rows >= core.top) & (rows < core.bottom)
    in_core &= (columns >= core.left) & (columns < core.right)
    starts, directions = np.nonzero(linked[:, :4] & in_core[:, None])
    vertices = np.column_stack(
        [starts, np.searchsorted(pixels, around[starts, directions])]
    ).ravel()
    ids = rows * _ID_COLUMNS + columns
    links = Graph(
        ids[vertices],
        xy[vertices],
        weight[pixels[vertices]],
        at_edge[vertices],
        np.full(len(starts), 2),
    )
    return links.merged(pinned=(linked.sum(axis=1) != 2)[vertices])
