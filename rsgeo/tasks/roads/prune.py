"""Removing from the joined graph what is no road: doubtful lines, spurs, loops and specks."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from rsgeo.arrays import Array
from rsgeo.tasks.roads.graph import Graph

_UNSEEN = 0.5  # of the threshold: a line that is fainter than this is inferred
_MAX_DOUBT_M = 30.0
_MIN_SPUR_M = 15.0
_MIN_SPUR_TO_EDGE_M = 6.0
_DEAD_END_MARGIN = 0.25  # of the way from the threshold to certainty
_FAINTEST_LINK = 0.55  # of the threshold
_MIN_LOOP_M = 45.0
_MIN_ISLAND_M = 60.0
_MIN_ISLAND_AT_EDGE_M = 20.0


def without_stray_edges(graph: Graph, threshold: float) -> Graph:
    stray = spurs(graph, _MIN_SPUR_M) | _small_loops(graph) | _doubtful(graph, threshold)
    return graph.without_edges(stray)


def without_faint_runs(graph: Graph, threshold: float, max_gap: float) -> Graph:
    unseen = is_inferred(graph, threshold)
    is_too_long = unseen & (_sum_over_run(graph, unseen, graph.steps) >= max_gap)
    # The fainter the stretch, the shorter the gap that it may bridge.
    faint = graph.score < threshold
    doubt = _sum_over_run(graph, faint, graph.steps * (1 - graph.score / threshold))
    return graph.cut_at(is_too_long | (faint & (doubt > max(_MAX_DOUBT_M, max_gap / 2))))


def is_inferred(graph: Graph, threshold: float) -> Array:
    """Per vertex: whether it only closes a gap, in which the model saw no road."""
    return graph.score < _UNSEEN * threshold


def without_faint_tails(graph: Graph, threshold: float) -> Graph:
    return graph.cut_at(_faint_tails(graph, threshold))


def without_specks(graph: Graph, threshold: float) -> Graph:
    return graph.without_edges(_specks(graph, threshold))


def spurs(graph: Graph, shortest_m: float) -> Array:
    """Short dead ends. Of several at one junction the longest waits: it may be the road's end."""
    is_dead = graph.degrees == 1
    reaches_edge = (is_dead & graph.at_edge[graph.tips]).any(axis=1)
    limit = np.where(reaches_edge, _MIN_SPUR_TO_EDGE_M, shortest_m)
    short = np.flatnonzero((is_dead.sum(axis=1) == 1) & (graph.lengths < limit))
    short = short[np.argsort(graph.lengths[short].round(6), kind="stable")]
    _, shortest = np.unique(graph.nodes[short][~is_dead[short]], return_index=True)
    return _marked(graph, short[shortest])


def _sum_over_run(graph: Graph, marked: Array, values: Array) -> Array:
    """Per marked vertex: the sum of `values` over its unbroken run of marked vertices."""
    begins = ~marked
    begins[graph.tips[:, 0]] = True
    run = np.cumsum(begins)
    return np.bincount(run, values * marked)[run]


def _faint_tails(graph: Graph, threshold: float) -> Array:
    is_sure = graph.score >= threshold
    seen = np.cumsum(is_sure)
    first, last = graph.tips.T
    is_before_sure = seen == np.repeat(seen[first] - is_sure[first], graph.sizes)
    is_after_sure = ~is_sure & (seen == np.repeat(seen[last], graph.sizes))
    is_dead = graph.degrees == 1
    # A road that fades on its last metres to the edge of the imagery still gets there.
    is_dead &= ~(graph.at_edge[graph.tips] & (graph.mean_scores >= threshold)[:, None])
    is_dead = is_dead[graph.edge_of]
    return (is_dead[:, 0] & is_before_sure) | (is_dead[:, 1] & is_after_sure)


def _doubtful(graph: Graph, threshold: float) -> Array:
    """Faint rungs between two roads, and weak lines that lead nowhere, which are often drives."""
    needed = threshold + _DEAD_END_MARGIN * (1 - threshold)
    leads_nowhere = ((graph.degrees == 1) & ~graph.at_edge[graph.tips]).any(axis=1)
    is_rung = (graph.degrees > 2).all(axis=1) & (graph.mean_scores < _FAINTEST_LINK * threshold)
    return is_rung | (leads_nowhere & (graph.mean_scores < needed))


def _small_loops(graph: Graph) -> Array:
    """Tiny rings, and the fainter of two short edges between the same junctions."""
    low, high = np.sort(graph.nodes, axis=1).T
    order = np.lexsort((-graph.mean_scores, high, low))
    better, worse = order[:-1], order[1:]
    is_twin = (low[better] == low[worse]) & (high[better] == high[worse])
    is_twin &= graph.lengths[better] + graph.lengths[worse] < _MIN_LOOP_M
    return _marked(graph, worse[is_twin]) | ((low == high) & (graph.lengths < _MIN_LOOP_M))


def _specks(graph: Graph, threshold: float) -> Array:
    count = graph.nodes.max(initial=0) + 1
    links = coo_array((np.ones(len(graph.nodes)), graph.nodes.T), shape=(count, count))
    island = connected_components(links, directed=False)[1][graph.nodes[:, 0]]
    sure_length = np.bincount(island, graph.per_edge(graph.steps * (graph.score >= threshold)))
    reaches_edge = np.bincount(island, graph.at_edge[graph.tips].any(axis=1)) > 0
    limit = np.where(reaches_edge, _MIN_ISLAND_AT_EDGE_M, _MIN_ISLAND_M)
    return (sure_length < limit)[island]


def _marked(graph: Graph, edges: Array) -> Array:
    marks = np.zeros(len(graph.sizes), bool)
    marks[edges] = True
    return marks
