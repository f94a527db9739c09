"""Each road's width: how far its probability stays above half that of its middle."""

from dataclasses import dataclass

import cv2
import numpy as np

from rsgeo.arrays import Array
from rsgeo.engine.blocks import Piece
from rsgeo.engine.field import Patch
from rsgeo.tasks.roads.graph import Graph

WIDTH_COLUMNS = ("width_ids", "widths")
_EVERY = 3  # vertices
_HALF_WIDTHS_M = np.arange(21, dtype=np.float32)
_CLEAR_OF_JUNCTIONS_M = 5.0
_FEWEST, _LEAST_SHARE = 2, 0.4  # of a line's cross-sections that must give a width
_AT_ONCE = 30_000  # OpenCV samples no more rows than this


def measure_widths(graph: Graph, patch: Patch, pixel_m: float, threshold: float) -> Piece:
    """At some vertices of a block's graph. It is NaN where a road's two sides are not seen."""
    xy, headings = graph.xy[::_EVERY], graph.headings()[::_EVERY]
    normals = np.column_stack([-np.sin(headings), np.cos(headings)])
    middles = xy / pixel_m - (patch.box.left + 0.5, patch.box.top + 0.5)
    field = np.where(patch.valid, patch.values[0], np.float32(np.nan))
    widths = np.zeros(len(xy))
    for start in range(0, len(xy), _AT_ONCE):
        some = slice(start, start + _AT_ONCE)
        for side in (1, -1):
            steps = side * normals[some, None] * _HALF_WIDTHS_M[:, None] / pixel_m
            places = (middles[some, None] + steps).astype(np.float32)
            profiles = cv2.remap(field, places[..., 0], places[..., 1], cv2.INTER_LINEAR)
            widths[some] += _half_widths(profiles, threshold)
    return Widths(graph.ids[::_EVERY], widths.astype(np.float32)).columns()


def _half_widths(profiles: Array, threshold: float) -> Array:
    half, rows = profiles[:, 0] / 2, np.arange(len(profiles))
    beyond = (~(profiles > half[:, None])).argmax(axis=1)  # or where the imagery ends
    inner, outer = profiles[rows, beyond - 1], profiles[rows, beyond]
    metres = beyond - (half - outer) / np.maximum(inner - outer, 1e-6)
    return np.where((beyond > 0) & (profiles[:, 0] >= threshold), metres, np.nan)


@dataclass(frozen=True)
class Widths:
    ids: Array  # of the vertices that were measured, sorted
    metres: Array

    @staticmethod
    def joined(pieces: list[Piece]) -> "Widths":
        ids, metres = (np.concatenate([p[name] for p in pieces]) for name in WIDTH_COLUMNS)
        order = np.argsort(ids, kind="stable")
        return Widths(ids[order], metres[order])

    def columns(self) -> Piece:
        return dict(zip(WIDTH_COLUMNS, (self.ids, self.metres), strict=True))

    def of(self, ids: Array) -> "Widths":
        is_kept = np.isin(self.ids, ids)
        return Widths(self.ids[is_kept], self.metres[is_kept])

    def clear_of_junctions(self, graph: Graph) -> "Widths":
        return self.of(graph.ids[~graph.near_tips(_CLEAR_OF_JUNCTIONS_M * (graph.degrees > 2))])

    def per_edge(self, graph: Graph) -> Array:
        """The median, or NaN for a line that is too short or mostly hidden."""
        edges, widths = len(graph.sizes), np.full(len(graph.sizes), np.nan)
        if not len(self.ids):
            return widths
        found = np.searchsorted(self.ids, graph.ids).clip(max=len(self.ids) - 1)
        is_used = self.ids[found] == graph.ids
        is_used[1:] &= np.diff(graph.ids) != 0  # a bridge repeats the id of its start
        edge, metres = graph.edge_of[is_used], self.metres[found[is_used]]
        tried, counts = np.bincount(edge, minlength=edges), np.bincount(edge, metres > 0, edges)
        is_known = (counts >= _FEWEST) & (counts >= _LEAST_SHARE * tried)
        middles = np.cumsum(tried) - tried + (counts - 1) / 2  # NaN sorts last
        ordered = metres[np.lexsort((metres, edge))]
        low, high = (ordered[step(middles[is_known]).astype(int)] for step in (np.floor, np.ceil))
        widths[is_known] = (low + high) / 2
        return widths
