"""Average Path Length Similarity (Van Etten et al. 2018): can one route on the network?"""

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from rsgeo.arrays import Array
from rsgeo.metrics.overlap import harmonic_mean

CONTROL_SPACING_M = 50.0
SNAP_M = 4.0
# Past this many control points, routes start from a seeded sample of them.
_MAX_ORIGINS = 500
_ORIGINS_AT_ONCE = 50


def apls(predicted: Array, true: Array) -> float:
    """Lines run from junction to junction, in metres, and meet where their ends are equal."""
    if not len(predicted) or not len(true):
        return float(len(predicted) == len(true))
    return harmonic_mean(_similarity(true, predicted), _similarity(predicted, true))


def _similarity(reference: Array, other: Array) -> float:
    """One minus the mean relative error, in `other`, of routes between control points."""
    lines, distances = _control_points(reference)
    points = shapely.line_interpolate_point(reference[lines], distances)
    snapped, nearest = shapely.STRtree(other).query_nearest(points, SNAP_M, all_matches=False)
    positions = shapely.line_locate_point(other[nearest], points[snapped])
    graph, nodes = _graph_with_stops(reference, lines, distances)
    other_graph, stops = _graph_with_stops(other, nearest, positions)
    other_nodes = np.full(len(nodes), -1)
    other_nodes[snapped] = stops

    origins = np.random.default_rng(0).permutation(len(nodes))[:_MAX_ORIGINS]
    error, routes = 0.0, 0
    for some in np.array_split(origins, -(-len(origins) // _ORIGINS_AT_ONCE)):
        expected = dijkstra(graph, directed=False, indices=nodes[some])[:, nodes]
        found = dijkstra(other_graph, directed=False, indices=other_nodes[some].clip(0))
        found = found[:, other_nodes]
        found[other_nodes[some] < 0] = found[:, other_nodes < 0] = np.inf
        exists = (expected > 0) & (expected < np.inf)
        error += np.minimum(1, np.abs(found[exists] / expected[exists] - 1)).sum()
        routes += int(exists.sum())
    return float(1 - error / routes) if routes else 0.0


def _end_nodes(lines: Array) -> Array:
    ends = shapely.get_coordinates(shapely.get_point(lines[:, None], [0, -1]).ravel())
    return np.unique(ends, axis=0, return_inverse=True)[1].reshape(-1, 2)


def _control_points(lines: Array) -> tuple[Array, Array]:
    """Each node once, and points at most 50 m apart between, as (line, metres along it)."""
    lengths = shapely.length(lines)
    tips = np.unique(_end_nodes(lines), return_index=True)[1]
    parts = np.maximum(1, np.ceil(lengths / CONTROL_SPACING_M)).astype(int)
    line = np.repeat(np.arange(len(lines)), parts - 1)
    ordinal = np.arange(len(line)) - np.searchsorted(line, line) + 1
    return (
        np.concatenate([tips // 2, line]),
        np.concatenate([lengths[tips // 2] * (tips % 2), lengths[line] * ordinal / parts[line]]),
    )


def _graph_with_stops(lines: Array, line: Array, distance: Array) -> tuple[csr_array, Array]:
    """The lines as a graph with an extra node at each (line, distance), and those nodes."""
    ends, every = _end_nodes(lines), np.arange(len(lines))
    stops = ends.max() + 1 + np.arange(len(line))
    nodes = np.concatenate([ends[:, 0], stops, ends[:, 1]])
    on = np.concatenate([every, line, every])
    at = np.concatenate([np.zeros(len(lines)), distance, shapely.length(lines)])
    order = np.lexsort((at, on))
    nodes, same = nodes[order], np.diff(on[order]) == 0
    pairs = np.sort(np.column_stack([nodes[:-1], nodes[1:]])[same], axis=1)
    lengths = np.diff(at[order])[same]
    # A sparse matrix would add up parallel edges, and drop those of no length.
    by_length = np.argsort(lengths)
    pairs, shortest = np.unique(pairs[by_length], axis=0, return_index=True)
    weights = np.maximum(lengths[by_length][shortest], 1e-9)
    size = nodes.max() + 1
    return csr_array((weights, pairs.T.astype(np.int32)), shape=(size, size)), stops
