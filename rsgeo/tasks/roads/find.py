"""One model's road graph in one raster."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from rsgeo.arrays import Array
from rsgeo.engine.blocks import Block, Piece
from rsgeo.engine.coverage import coverage_of
from rsgeo.engine.job import Hooks, Job
from rsgeo.raster.box import Box
from rsgeo.tasks.roads.graph import Graph
from rsgeo.tasks.roads.regions import Regions
from rsgeo.tasks.roads.ridges import HALO_M, trace_block
from rsgeo.tasks.roads.spec import DEFAULT_MAX_GAP_M
from rsgeo.tasks.roads.widths import Widths, measure_widths

_LEVELS = 254  # of a block's probability; the next value is for no imagery


@dataclass(frozen=True)
class RoadGraph:
    regions: Regions
    coverage: Array

    @property
    def graph(self) -> Graph:
        return self._whole[0]

    @property
    def widths(self) -> Widths:
        return self._whole[1]

    @cached_property
    def _whole(self) -> tuple[Graph, Widths]:
        """With every vertex, which takes far more memory than the lines do."""
        parts = [graph.columns() | widths.columns() for graph, widths in self.regions.graphs()]
        return Graph.concatenated(parts), Widths.joined(parts)


def find_roads(
    job: Job,
    threshold: float,
    hooks: Hooks | None = None,
    on_probability: Callable[[Box, Array], None] | None = None,
    max_gap: float = DEFAULT_MAX_GAP_M,
) -> RoadGraph:
    """`on_probability` is handed each block's probability on the grid."""
    levels = np.append(np.linspace(0, 1, _LEVELS + 1), np.nan).astype(np.float32)
    regions = Regions(job.grid, threshold, max_gap)

    def spill(box: Box, piece: Piece) -> None:
        regions.take(box, piece)
        if on_probability:
            on_probability(box, levels.take(piece.pop("probability")))

    decode = partial(_decode, job.grid.gsd, threshold, bool(on_probability))
    return RoadGraph(regions, coverage_of(job.run(decode, HALO_M, hooks or Hooks(), spill)))


def _decode(gsd: float, threshold: float, with_probability: bool, block: Block) -> Piece:
    graph = trace_block(block.patch, block.core, gsd * block.stride, threshold)
    piece = graph.columns() | measure_widths(graph, block.patch, gsd * block.stride, threshold)
    if with_probability:
        # Rounding leaves plain zeros off the roads, which a mask file compresses to nothing.
        level = block.on_grid() * _LEVELS + 0.5
        piece["probability"] = np.fmin(level, _LEVELS + 1).astype(np.uint8)
    return piece
