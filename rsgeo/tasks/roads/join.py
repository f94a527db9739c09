"""The whole graph's part of the work: from the blocks' pieces to clean, smooth lines."""

from dataclasses import replace

from rsgeo.raster.grid import Grid
from rsgeo.tasks.roads.graph import Graph
from rsgeo.tasks.roads.junctions import fuse_crossroads, place_junctions
from rsgeo.tasks.roads.prune import prune

_SMOOTHING_PASSES = 6


def join_pieces(pieces: Graph, grid: Grid, threshold: float) -> Graph:
    graph = prune(pieces.merged(), threshold)
    graph = prune(fuse_crossroads(graph), threshold)
    graph = smoothed(place_junctions(graph), _SMOOTHING_PASSES)
    return replace(graph, xy=grid.clipped(graph.xy))


def smoothed(graph: Graph, passes: int) -> Graph:
    """Without the staircase of pixels. The ends of edges stay where they are."""
    xy = graph.xy.copy()
    for _ in range(passes):
        xy[1:-1] = (xy[:-2] + xy[2:]) / 4 + xy[1:-1] / 2
        xy[graph.tips] = graph.xy[graph.tips]
    return replace(graph, xy=xy)
