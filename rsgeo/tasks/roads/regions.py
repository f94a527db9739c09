"""Joining the blocks' pieces region by region, so that a country's are never in memory at once.

Each region is joined with a margin around it, and keeps the segments whose middle lies in it. Two
regions see the same roads along their border, so the lines that they cut there fit together again.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields, replace
from itertools import product

import numpy as np

from rsgeo.arrays import Array
from rsgeo.engine.blocks import Piece, piece_from_bytes, piece_to_bytes
from rsgeo.engine.spill_file import SpillFile
from rsgeo.raster.box import Box
from rsgeo.raster.grid import Grid
from rsgeo.tasks.roads.graph import Graph
from rsgeo.tasks.roads.join import join_pieces
from rsgeo.tasks.roads.widths import WIDTH_COLUMNS, Widths

# Not round, or vertices would lie just on a border, where rounding decides their side.
_REGION_M, _CUT_M = 8000.37, 0.0137171
_MARGIN_M = 750.0
_BORDER_M = 30.0  # longer than any segment, so a junction's lines are all on the border or none is
_COLUMNS = (*(column.name for column in fields(Graph)), *WIDTH_COLUMNS)


class Regions:
    def __init__(self, grid: Grid, threshold: float, max_gap: float) -> None:
        self._grid, self._store = grid, SpillFile()
        self._threshold, self._max_gap = threshold, max_gap

    def take(self, box: Box, piece: Piece) -> None:
        self._store.add(box, piece_to_bytes({name: piece.pop(name) for name in _COLUMNS}))

    def graphs(self) -> Iterator[tuple[Graph, Widths]]:
        """Every edge is whole, and in just one of them. Their nodes' ids are shared."""
        cut_edges, cut_widths = [], []
        for corner, boxes in self._blocks_by_region().items():
            low = np.array(corner) * _REGION_M
            graph, widths = self._joined(boxes, low)
            is_inner = graph.per_edge(~_is_within(graph.xy, low, -_BORDER_M)) == 0
            yield graph.along(is_inner[graph.edge_of]), widths
            middles = (graph.xy + np.roll(graph.xy, 1, axis=0)) / 2
            cut = _cut(graph, ~is_inner[graph.edge_of] & _is_within(middles, low))
            cut_edges.append(cut.columns())
            cut_widths.append(widths.of(cut.ids).columns())
        yield _sewn(Graph.concatenated(cut_edges)), Widths.joined(cut_widths)

    def _blocks_by_region(self) -> dict[tuple[int, int], list[Box]]:
        regions, gsd = defaultdict(list), self._grid.gsd
        last = np.array(self._grid.box.shape[::-1]) * gsd // _REGION_M
        for box in self._store.boxes:
            corners = np.array([(box.left, box.top), (box.right, box.bottom)]) * gsd
            corners += np.array([[-_MARGIN_M], [_MARGIN_M]])
            low, high = (corners // _REGION_M).clip(0, last).astype(int).tolist()
            for corner in product(range(low[0], high[0] + 1), range(low[1], high[1] + 1)):
                regions[corner].append(box)
        return regions

    def _joined(self, boxes: list[Box], low: Array) -> tuple[Graph, Widths]:
        pieces = [piece_from_bytes(self._store.content(box)) for box in boxes]
        widths, graph = Widths.joined(pieces), Graph.concatenated(pieces)
        is_near = _is_within(graph.xy, low, _MARGIN_M)
        # A road that leaves the margin is no dead end, which might be pruned.
        graph = replace(graph, at_edge=graph.at_edge | ~is_near)
        pieces = [graph.along((graph.per_edge(is_near) > 0)[graph.edge_of]).columns()]
        del graph
        graph = join_pieces(pieces, self._threshold, self._max_gap)
        return replace(graph, xy=self._grid.clipped(graph.xy)), widths.clear_of_junctions(graph)


def _is_within(xy: Array, low: Array, margin: float = 0) -> Array:
    return ((xy >= low - margin) & (xy < low + _REGION_M + margin)).all(axis=1)


def _cut(graph: Graph, is_kept: Array) -> Graph:
    """An inner vertex's own id may repeat, so a cut is known by its place, as a negative id."""
    is_cut = is_kept != np.roll(is_kept, -1)
    is_cut[graph.tips] = False
    ids = graph.ids.copy()
    ids[is_cut] = -1 - (graph.xy[is_cut] / _CUT_M).astype(np.int64) @ (2**31, 1)
    return replace(graph, ids=ids).along(is_kept)


def _sewn(graph: Graph) -> Graph:
    """Joined at the cuts, and with one place for each node, which two regions round apart."""
    graph = graph.merged(pinned=graph.ids >= 0)
    first = np.unique(graph.nodes, return_index=True)[1]
    return graph.with_tips(graph.xy[graph.tips.ravel()[first]][graph.nodes])
