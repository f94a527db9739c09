"""From the finished graph to the `roads` and `nodes` layers."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.engine.job import Job
from rsgeo.tasks.comparison import STATUSES
from rsgeo.tasks.roads.graph import Graph
from rsgeo.tasks.roads.prune import is_inferred
from rsgeo.tasks.roads.widths import Widths
from rsgeo.vector.fields import with_index_as_field
from rsgeo.vector.lines import components
from rsgeo.vector.zones import FIGURES, unused_field

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from pandas import Series

    from rsgeo.tasks.roads.merge import Network

_SIMPLIFY_M = 0.3


@dataclass(frozen=True)
class RoadLines:
    """One row for each edge: all that is kept of a graph's vertices."""

    lines: Array  # in metres on the grid
    node_ids: Array
    scores: Array
    inferred_m: Array
    widths: Array

    @staticmethod
    def of(graphs: Iterable[tuple[Graph, Widths]], threshold: float) -> "RoadLines":
        parts = [
            (
                simplified(graph.lines()),
                graph.ids[graph.tips],
                graph.mean_scores,
                _inferred_metres(graph, threshold),
                widths.per_edge(graph),
            )
            for graph, widths in graphs
        ]
        return RoadLines(*map(np.concatenate, zip(*parts, strict=True)))


def road_layer(roads: RoadLines, job: Job, verdicts: Array | None = None) -> "GeoDataFrame":
    ends = np.unique(roads.node_ids, return_inverse=True)[1].reshape(-1, 2) + 1
    lines, is_backwards, nodes = roads.lines.copy(), ends[:, 0] > ends[:, 1], np.sort(ends, axis=1)
    lines[is_backwards] = shapely.reverse(lines[is_backwards])
    lengths = shapely.length(lines).round(2)
    order = np.lexsort((lengths, nodes[:, 1], nodes[:, 0]))
    fields = {
        "from_node": nodes[order, 0],
        "to_node": nodes[order, 1],
        "length_m": lengths[order],
        "score": roads.scores[order].round(3),
        "inferred_m": np.minimum(roads.inferred_m, lengths)[order].round(2),
        "width_m": roads.widths[order].round(1),
        "component": components(nodes, lengths)[order],
    }
    if verdicts is not None:
        fields["status"] = STATUSES[verdicts[order]]
    return job.layer(fields, lines[order])


def _inferred_metres(graph: Graph, threshold: float) -> Array:
    """Each end answers for half of a segment, so that an edge's direction does not matter."""
    halves = is_inferred(graph, threshold) / 2
    return graph.per_edge(graph.steps * (halves + np.roll(halves, 1)))


def simplified(lines: Array) -> Array:
    return shapely.simplify(lines, _SIMPLIFY_M, preserve_topology=False)


def merged_layer(network: "Network", rows: Array, own: "GeoDataFrame", job: Job) -> "GeoDataFrame":
    """Each line with the fields of its row of `own`, or with none if that is -1."""
    fields = with_index_as_field(own).drop(columns=own.geometry.name)
    for name, column in fields.items():
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iub":
            fields[name] = column.convert_dtypes()  # a null would make floats of them
    frame = job.layer(fields.reindex(rows).reset_index(drop=True), network.lines)
    lengths = shapely.length(network.lines).round(2)
    added = {
        "status": np.where(rows < 0, "new", "known"),
        "from_node": network.nodes[:, 0] + 1,
        "to_node": network.nodes[:, 1] + 1,
        "length_m": lengths,
        "component": components(network.nodes, lengths),
    }
    frame.attrs = {}
    for name, values in added.items():
        frame[unused_field(name, frame)] = values
    return frame


def node_layer(roads: "GeoDataFrame") -> "GeoDataFrame":
    from geopandas import GeoDataFrame

    ends = roads[["from_node", "to_node"]].to_numpy().ravel()
    nodes, first, degrees = np.unique(ends, return_index=True, return_counts=True)
    points = shapely.get_point(np.asarray(roads.geometry)[first // 2], -(first % 2))
    return GeoDataFrame({"node": nodes, "degree": degrees}, geometry=points, crs=roads.crs)


def junctions(nodes: "GeoDataFrame") -> "GeoDataFrame":
    return nodes[nodes["degree"] > 2]


def missing_metres(missing: "GeoDataFrame") -> "Series":
    """Its field has another name if the user's lines had a `missing_m` already."""
    return missing[missing.attrs[FIGURES][0]]
