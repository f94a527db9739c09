"""Putting junctions where their roads would cross.

Thinning pulls a T junction towards its stem, and splits a crossroads into two forks.
"""

import numpy as np

from rsgeo.arrays import Array
from rsgeo.tasks.roads.graph import Graph, shortest_at_both_ends

# A road's course into a junction is read between these distances from it.
_NEAR_M, _FAR_M = 6.0, 18.0
_ALWAYS_ONE_M = 7.0
_MAYBE_ONE_M = 24.0
_MIN_LINK_M = 3.5  # still 3 m once the line is simplified
_MAX_MISS_M = 2.0
_MAX_MOVE_M = 4.0
# Holds a junction in place along roads that meet at a narrow angle.
_ANCHOR = 0.15


def fuse_crossroads(graph: Graph) -> Graph:
    """Make one node of two junctions that lie close, or whose roads all aim at one point."""
    for longest in (_MAYBE_ONE_M, _ALWAYS_ONE_M):
        links = _links_to_fuse(graph, longest)
        if not len(links):
            break
        graph = _contracted(graph, links)
    return graph


def collapse_short_links(graph: Graph) -> Graph:
    """Make one node of junctions that are all but touching, however many there are."""
    while len(links := _links_under(graph, _MIN_LINK_M)):
        graph = _contracted(graph, links)
        # Two links between the same junctions leave a tiny ring.
        is_ring = graph.nodes[:, 0] == graph.nodes[:, 1]
        graph = graph.without_edges(is_ring & (graph.lengths < _ALWAYS_ONE_M * 2))
    return graph


def place_junctions(graph: Graph) -> Graph:
    if not len(graph.sizes):
        return graph
    at_junction = graph.degrees > 2
    here = graph.xy[graph.tips]
    sums = _sums_by_node(graph, _courses(graph))
    move = _crossing(sums[graph.nodes], here)[0] - here
    # A junction between short edges has little room to move.
    room = np.full(len(sums), _MAX_MOVE_M)
    np.minimum.at(room, graph.nodes, graph.lengths[:, None] / 3)
    distance = np.linalg.norm(move, axis=-1)
    move *= (at_junction * np.minimum(1, room[graph.nodes] / (distance + 1e-9)))[..., None]
    is_bent = graph.near_tips(np.minimum(_NEAR_M, graph.lengths[:, None] / 3) * at_junction)
    return graph.with_tips(here + move).shortcut(is_bent)


def _contracted(graph: Graph, links: Array) -> Graph:
    """With the two ends of each link as one node, half way between them."""
    # Each junction takes part once, in its shortest link, so that no chain of them collapses.
    nodes, tips = graph.nodes, graph.tips
    links = links[shortest_at_both_ends(nodes[links], graph.lengths[links])]
    ids, xy = np.zeros(nodes.max() + 1, np.int64), np.zeros((nodes.max() + 1, 2))
    ids[nodes], xy[nodes] = graph.ids[tips], graph.xy[tips]
    ids[nodes[links]] = ids[nodes[links]].min(axis=1, keepdims=True)
    xy[nodes[links]] = xy[nodes[links]].mean(axis=1, keepdims=True)
    graph = graph.with_tips(xy[nodes], ids[nodes])
    return graph.without_edges(np.isin(np.arange(len(nodes)), links))


def _links_under(graph: Graph, longest: float) -> Array:
    """The short edges that run from one junction to another."""
    is_link = (graph.degrees > 2).all(axis=1) & (graph.nodes[:, 0] != graph.nodes[:, 1])
    return np.flatnonzero(is_link & (graph.lengths < longest))


def _links_to_fuse(graph: Graph, longest: float) -> Array:
    nodes, links = graph.nodes, _links_under(graph, longest)
    if not len(links):
        return links
    courses = _courses(graph)
    others = _sums_by_node(graph, courses)[nodes[links]].sum(axis=1) - courses[links].sum(axis=1)
    middle = graph.xy[graph.tips[links]].mean(axis=1)
    crossing, miss = _crossing(others, middle)
    aim_at_one = (graph.degrees[links] == 3).all(axis=1) & (miss < _MAX_MISS_M)
    aim_at_one &= np.linalg.norm(crossing - middle, axis=1) < _MAX_MOVE_M
    return links[aim_at_one | (graph.lengths[links] < _ALWAYS_ONE_M)]


def _courses(graph: Graph) -> Array:
    """(edges, 2, 3, 3): Q for each end, where (x, y, 1) Q (x, y, 1) is a point's squared distance
    from the line along which that end arrives. Sums of Q measure against several lines."""
    near = graph.points_in(np.minimum(_NEAR_M, graph.lengths[:, None] / 3))
    heading = graph.points_in(np.minimum(_FAR_M, graph.lengths[:, None] * 2 / 3)) - near
    normal = heading[..., ::-1] * (1, -1) / (np.linalg.norm(heading, axis=-1, keepdims=True) + 1e-9)
    line = np.concatenate([normal, -(normal * near).sum(axis=-1, keepdims=True)], axis=-1)
    return line[..., :, None] * line[..., None, :]


def _sums_by_node(graph: Graph, courses: Array) -> Array:
    sums = np.zeros((graph.nodes.max() + 1, 3, 3))
    np.add.at(sums, graph.nodes, courses)
    return sums


def _crossing(courses: Array, near: Array) -> tuple[Array, Array]:
    """The point by `near` that is closest to the summed lines, and their RMS distance from it."""
    matrix = courses[..., :2, :2] + _ANCHOR * np.eye(2)
    point = np.linalg.solve(matrix, (_ANCHOR * near - courses[..., :2, 2])[..., None])[..., 0]
    extended = np.concatenate([point, np.ones_like(point[..., :1])], axis=-1)
    squares = np.einsum("...i,...ij,...j", extended, courses, extended)
    line_count = courses[..., 0, 0] + courses[..., 1, 1]
    return point, np.sqrt(np.maximum(squares, 0) / (line_count + 1e-9))
