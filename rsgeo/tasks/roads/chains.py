"""Ordering the edges of a graph into unbranched chains, without a Python loop over them."""

import numpy as np

from rsgeo.arrays import Array


def order_chains(ends: Array, pinned: Array | None = None) -> tuple[Array, Array]:
    """Walk each chain of edges from junction to junction.

    Args:
        ends: (edges, 2) node numbers, none negative.
        pinned: per end, whether a chain stops there even if exactly two edges meet.

    Returns:
        The steps in walking order, and which of them begin a chain. Step `2 * e` walks edge `e`
        forwards and `2 * e + 1` backwards. A ring begins at its lowest node.
    """
    nodes = ends.ravel()
    steps = np.arange(len(nodes))
    by_node = np.argsort(nodes, kind="stable")
    _, first, degree = np.unique(nodes[by_node], return_index=True, return_counts=True)
    one, other = by_node[first[degree == 2]], by_node[first[degree == 2] + 1]
    if pinned is not None:
        one, other = (side[~pinned.ravel()[one]] for side in (one, other))
    # A step that leaves a through node follows the step that arrives there on the other edge.
    previous = steps.copy()
    previous[one], previous[other] = other ^ 1, one ^ 1
    is_start = np.ones(len(nodes), bool)
    is_start[one] = is_start[other] = False
    start, rank, lowest = _rank(previous, is_start, nodes)
    if (ring_starts := ~is_start[start] & (lowest == nodes)).any():
        previous[ring_starts], is_start[ring_starts] = steps[ring_starts], True
        start, rank, _ = _rank(previous, is_start, nodes)
    # Every chain was found in both directions; keep one.
    kept = np.flatnonzero(start < start[steps ^ 1])
    kept = kept[np.argsort(start[kept] * len(nodes) + rank[kept])]
    return kept, is_start[kept]


def _rank(previous: Array, is_start: Array, nodes: Array) -> tuple[Array, Array, Array]:
    """By pointer doubling: each step's first step, its distance from it, and the lowest node."""
    start, rank, lowest = previous.copy(), (~is_start).astype(np.int64), nodes.copy()
    active = np.flatnonzero(~is_start)
    for _ in range(len(nodes).bit_length()):
        ahead = start[active]
        rank[active] += rank[ahead]
        lowest[active] = np.minimum(lowest[active], lowest[ahead])
        start[active] = start[ahead]
        active = active[~is_start[start[active]]]
    return start, rank, lowest
