"""A road graph as flat arrays, so that a country's worth is edited without Python loops."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.tasks.roads.chains import order_chains


@dataclass(frozen=True)
class Graph:
    """Edges are runs of vertices; edges meet where their end vertices have the same id."""

    ids: Array  # per vertex: the pixel it came from
    xy: Array  # per vertex: metres right of and below the grid's corner
    score: Array  # per vertex: road probability
    at_edge: Array  # per vertex: whether the imagery ends here
    sizes: Array  # per edge: its number of vertices, two or more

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

    @cached_property
    def from_tips(self) -> Array:
        """(vertices, 2): metres along the edge to its first and its last vertex."""
        walked = np.cumsum(self.steps)
        return np.abs(walked[:, None] - walked[self.tips][self.edge_of])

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
        return self.taken(np.flatnonzero(~dropped[self.edge_of]), self.sizes[~dropped]).merged()

    def cut_at(self, dropped: Array) -> "Graph":
        """Without these vertices; an edge that loses some in its middle falls in two."""
        if not dropped.any():
            return self
        begins = np.roll(dropped, 1)
        begins[self.tips[:, 0]] = True
        run = np.cumsum(begins)
        kept = ~dropped & (np.bincount(run, ~dropped)[run] > 1)
        sizes = np.bincount(run[kept])
        return self.taken(np.flatnonzero(kept), sizes[sizes > 0]).merged()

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
        steps, begins = order_chains(self.nodes, None if pinned is None else pinned[self.tips])
        if begins.all():
            return self
        # Each step but a chain's first skips the vertex that the step before ended on.
        counts = self.sizes[steps // 2] - ~begins
        direction = 1 - 2 * (steps % 2)
        origins = self.tips.ravel()[steps] + direction * ~begins
        within = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        vertices = np.repeat(origins, counts) + np.repeat(direction, counts) * within
        return self.taken(vertices, np.add.reduceat(counts, np.flatnonzero(begins)))

    def lines(self) -> Array:
        if not len(self.sizes):
            return np.empty(0, object)
        return shapely.linestrings(self.xy, indices=self.edge_of)
