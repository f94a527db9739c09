"""A road graph as flat arrays, so that a country's worth is edited without Python loops."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.tasks.roads.chains import order_chains

_HEADING_VERTICES = 3


@dataclass(frozen=True)
class Graph:
    """Edges are runs of vertices; edges meet where their end vertices have the same id."""

    ids: Array  # per vertex: the pixel it came from
    xy: Array  # per vertex: metres right of and below the grid's corner
    score: Array  # per vertex: road probability
    at_edge: Array  # per vertex: whether the imagery ends here
    sizes: Array  # per edge: its number of vertices, two or more

    @staticmethod
    def concatenated(parts: list[dict[str, Array]]) -> "Graph":
        """Takes each column out of the `parts` as it goes, so that none is held twice."""
        names = (column.name for column in fields(Graph))
        return Graph(*(np.concatenate([part.pop(name) for part in parts]) for name in names))

    @cached_property
    def tips(self) -> Array:
        """(edges, 2): each edge's first and last vertex."""
        stops = np.cumsum(self.sizes)
        return np.column_stack([stops - self.sizes, stops - 1])

    @cached_property
    def edge_of(self) -> Array:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def nodes(self) -> Array:
        """(edges, 2): node numbers from 0, in the order of their pixels."""
        return np.unique(self.ids[self.tips], return_inverse=True)[1].reshape(-1, 2)

    @cached_property
    def degrees(self) -> Array:
        """(edges, 2): how many edge ends meet at each end."""
        return np.bincount(self.nodes.ravel())[self.nodes]

    @cached_property
    def steps(self) -> Array:
        """Per vertex: metres from the one before it on its edge."""
        steps = np.zeros(len(self.xy))
        steps[1:] = np.hypot(*np.diff(self.xy, axis=0).T)
        steps[self.tips[:, 0]] = 0
        return steps

    @cached_property
    def lengths(self) -> Array:
        return self.per_edge(self.steps)

    @cached_property
    def mean_scores(self) -> Array:
        return self.per_edge(self.score) / self.sizes

    def columns(self) -> dict[str, Array]:
        return {column.name: getattr(self, column.name) for column in fields(self)}

    def headings(self) -> Array:
        """Per vertex: the angle of its edge from the x axis, over a few vertices each way."""
        vertices, (first, last) = np.arange(len(self.xy)), self.tips[self.edge_of].T
        ahead = self.xy[np.minimum(vertices + _HEADING_VERTICES, last)]
        ahead = ahead - self.xy[np.maximum(vertices - _HEADING_VERTICES, first)]
        return np.arctan2(ahead[:, 1], ahead[:, 0])

    def near_tips(self, metres: Array) -> Array:
        """Per vertex: whether it lies within `metres`, (edges, 2), of an end along its edge."""
        walked = np.cumsum(self.steps)
        after, before = (walked[self.tips] + metres * (1, -1)).T
        return (walked < np.repeat(after, self.sizes)) | (walked > np.repeat(before, self.sizes))

    def per_edge(self, values: Array) -> Array:
        return np.bincount(self.edge_of, values, len(self.sizes))

    def points_in(self, metres: Array | float) -> Array:
        """(edges, 2, 2): the points this far in from each end."""
        # The extra metre between edges keeps the interpolation on its own edge.
        walked = np.cumsum(self.steps) + self.edge_of
        at = walked[self.tips] + np.minimum(metres, self.lengths[:, None]) * (1, -1)
        return np.stack([np.interp(at, walked, axis) for axis in self.xy.T], axis=-1)

    def taken(self, vertices: Array, sizes: Array) -> "Graph":
        columns = (self.ids, self.xy, self.score, self.at_edge)
        ids, xy, score, at_edge = (column.take(vertices, axis=0) for column in columns)
        return Graph(ids, xy, score, at_edge, sizes)

    def without_edges(self, dropped: Array) -> "Graph":
        if not dropped.any():
            return self
        return self._chained(self.tips[~dropped])

    def cut_at(self, dropped: Array) -> "Graph":
        """Without these vertices; an edge that loses some in its middle falls in two."""
        if not dropped.any():
            return self
        firsts, lasts = ~dropped & np.roll(dropped, 1), ~dropped & np.roll(dropped, -1)
        firsts[self.tips[:, 0]], lasts[self.tips[:, 1]] = ~dropped[self.tips].T
        runs = np.column_stack([np.flatnonzero(firsts), np.flatnonzero(lasts)])
        return self._chained(runs[runs[:, 0] < runs[:, 1]])

    def along(self, is_kept: Array) -> "Graph":
        """The segments that end on a kept vertex. No edges are joined."""
        is_kept = is_kept.copy()
        is_kept[self.tips[:, 0]] = False
        runs = np.flatnonzero(is_kept != np.roll(is_kept, -1)).reshape(-1, 2)
        return self._chained(runs, pinned=np.ones_like(is_kept))

    def shortcut(self, dropped: Array) -> "Graph":
        """Without these inner vertices; each edge stays whole."""
        kept = ~dropped
        kept[self.tips] = True
        return self.taken(np.flatnonzero(kept), self.per_edge(kept).astype(np.int64))

    def with_tips(self, xy: Array, ids: Array | None = None) -> "Graph":
        moved = replace(self, xy=self.xy.copy(), ids=self.ids.copy())
        moved.xy[self.tips] = xy
        if ids is not None:
            moved.ids[self.tips] = ids
        return moved

    def merged(self, pinned: Array | None = None) -> "Graph":
        """With edges joined wherever just two meet, but for at `pinned` vertices."""
        return self._chained(self.tips, pinned)

    def _chained(self, runs: Array, pinned: Array | None = None) -> "Graph":
        """The graph of these (first, last) runs of vertices, joined wherever just two meet."""
        if not len(runs):
            return self.taken(np.empty(0, int), np.empty(0, int))
        nodes = np.unique(self.ids[runs], return_inverse=True)[1].reshape(-1, 2)
        steps, begins = order_chains(nodes, None if pinned is None else pinned[runs])
        if begins.all():
            steps = 2 * np.arange(len(runs))
        # Each step but a chain's first skips the vertex that the step before ended on.
        counts = (runs[:, 1] - runs[:, 0] + 1)[steps // 2] - ~begins
        direction = 1 - 2 * (steps % 2)
        origins = runs.ravel()[steps] + direction * ~begins
        # The vertices as a running sum of moves, which takes one array of their number, not four.
        vertices = np.repeat(direction, counts)
        lasts = origins + direction * (counts - 1)
        vertices[np.cumsum(counts) - counts] = origins - np.append(0, lasts[:-1])
        np.cumsum(vertices, out=vertices)
        return self.taken(vertices, np.add.reduceat(counts, np.flatnonzero(begins)))

    def lines(self) -> Array:
        if not len(self.sizes):
            return np.empty(0, object)
        return shapely.linestrings(self.xy, indices=self.edge_of)


def shortest_at_both_ends(pairs: Array, lengths: Array) -> Array:
    """The numbers of those (links, 2) pairs of nodes whose nodes have no shorter link."""
    order = np.argsort(lengths.round(6), kind="stable")
    rank, first = np.arange(len(pairs))[:, None], np.full(pairs.max(initial=0) + 1, len(pairs))
    np.minimum.at(first, pairs[order], rank)
    return order[(first[pairs[order]] == rank).all(axis=1)]
