"""The whole graph's part of the work: from the blocks' pieces to clean, smooth lines."""

from dataclasses import fields, replace

import numpy as np

from rsgeo.engine.blocks import Piece
from rsgeo.engine.memory import release_freed_memory
from rsgeo.raster.grid import Grid
from rsgeo.tasks.roads.facing import bridge_facing_ends
from rsgeo.tasks.roads.graph import Graph
from rsgeo.tasks.roads.junctions import fuse_crossroads, place_junctions
from rsgeo.tasks.roads.prune import (
    without_faint_runs,
    without_faint_tails,
    without_specks,
    without_stray_edges,
)

_SMOOTHING_PASSES = 6


def join_pieces(pieces: list[Piece], grid: Grid, threshold: float) -> Graph:
    """It takes the graphs out of the pieces, and keeps no stage: each is as large as the last."""
    graph = Graph(*(np.concatenate([piece.pop(f.name) for piece in pieces]) for f in fields(Graph)))
    for tidy in (Graph.merged, fuse_crossroads):
        release_freed_memory()
        graph = tidy(graph)
        graph = without_faint_runs(graph, threshold)
        size = None
        while size != len(graph.ids):
            size = len(graph.ids)
            graph = without_faint_tails(graph, threshold)
            graph = without_stray_edges(graph, threshold)
        graph = without_specks(graph, threshold)
    for step in (bridge_facing_ends, Graph.merged, place_junctions):
        release_freed_memory()
        graph = step(graph)
    graph = smoothed(graph, _SMOOTHING_PASSES)
    return replace(graph, xy=grid.clipped(graph.xy))


def smoothed(graph: Graph, passes: int) -> Graph:
    """Without the staircase of pixels. The ends of edges stay where they are."""
    xy = graph.xy.copy()
    for _ in range(passes):
        xy[1:-1] = (xy[:-2] + xy[2:]) / 4 + xy[1:-1] / 2
        xy[graph.tips] = graph.xy[graph.tips]
    return replace(graph, xy=xy)
