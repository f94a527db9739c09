"""Roads from a raster."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import numpy as np

from rsgeo.arrays import Array
from rsgeo.engine.blocks import Block, Progress
from rsgeo.models.catalogue import load_model
from rsgeo.raster.aoi import AoiInput
from rsgeo.raster.grid import Box
from rsgeo.raster.source import RasterInput, open_source
from rsgeo.tasks.job import Job, Predictor, provenance
from rsgeo.tasks.roads.graph import Graph
from rsgeo.tasks.roads.join import join_pieces
from rsgeo.tasks.roads.layers import road_layer
from rsgeo.tasks.roads.ridges import HALO_M, trace_block

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


def extract_roads(
    raster: RasterInput,
    *,
    model: str | os.PathLike[str] = "roads-fast",
    threshold: float | None = None,
    aoi: AoiInput | None = None,
    bands: Sequence[int] | None = None,
    crs: str | None = None,
    gsd: float | None = None,
    device: str = "auto",
    workers: int | None = None,
    progress: Progress | None = None,
) -> "GeoDataFrame":
    """Extract the road network from a raster.

    Args:
        raster: A path, or an open rasterio dataset.
        model: The name of a shipped model, or the path of a model file.
        threshold: The probability from which a line is road. By default, the model's own.
        aoi: Work only here: a polygon file, or (xmin, ymin, xmax, ymax) in the raster's CRS.
        bands: The red, green and blue bands, or one grey band, counted from 1.
        crs: The CRS of a raster that lacks one.
        gsd: The pixel size in metres of a raster that has no georeferencing.
        device: "auto", "cpu", "cuda", "cuda:N" or "mps".
        workers: The number of threads. By default, one per core.
        progress: Called with the km² done and the km² in all.

    Returns:
        One LineString from junction to junction per row, in the raster's CRS, with the columns
        `from_node`, `to_node`, `length_m` and `score`.

    Raises:
        RsgeoError: The input can't be used. The message names the cause.
    """
    source = open_source(raster, bands=bands, crs=crs, gsd=gsd)
    job = Job(source, Predictor.start(load_model(model, "roads"), device, workers), aoi)
    threshold = job.predictor.threshold("road", threshold)
    roads = road_layer(find_roads(job, threshold, progress), job)
    roads.attrs = provenance([job], threshold=threshold)
    return roads


def find_roads(
    job: Job,
    threshold: float,
    progress: Progress | None = None,
    on_probability: Callable[[Box, Array], None] | None = None,
) -> Graph:
    """The road graph. `on_probability` is handed each block's probability on the grid."""

    def decode(block: Block) -> tuple[Graph, Box, Array | None]:
        # Rounding leaves plain zeros off the roads, which a mask file compresses to nothing.
        probability = np.rint(block.on_grid() * 256) / 256 if on_probability else None
        return trace_block(block, job.grid.gsd, threshold), block.box, probability

    pieces = []
    with closing(job.run(decode, HALO_M, progress)) as blocks:
        for piece, box, probability in blocks:
            pieces.append(piece)
            if on_probability and probability is not None:
                on_probability(box, probability)
    return join_pieces(pieces, job.grid, threshold)
