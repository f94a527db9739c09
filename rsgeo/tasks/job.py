"""What every task starts from: a raster and a model, checked and ready to run."""

import logging
from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np
import shapely

from rsgeo import __version__
from rsgeo.arrays import Array
from rsgeo.engine.blocks import Block, Piece, Progress, run_blocks
from rsgeo.engine.devices import choose_device, core_count
from rsgeo.engine.runtimes import Runtime, start_runtime
from rsgeo.errors import RasterError, RsgeoError
from rsgeo.models.file import Model
from rsgeo.raster.aoi import AoiInput, open_reader
from rsgeo.raster.source import Source, reading

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

log = logging.getLogger(__name__)

MAX_GRID_PIXELS = 4 * 10**11


@dataclass(frozen=True)
class Predictor:
    """A model on its device. One serves any number of rasters."""

    model: Model
    runtime: Runtime
    workers: int

    @staticmethod
    def start(model: Model, device: str = "auto", workers: int | None = None) -> "Predictor":
        if workers is not None and workers < 1:
            raise RsgeoError(f"workers must be 1 or more, not {workers}.")
        runtime = start_runtime(model, choose_device(device))
        return Predictor(model, runtime, workers or core_count())

    def threshold(self, name: str, asked: float | None) -> float:
        threshold = self.model.card.thresholds[name] if asked is None else asked
        if not 0 < threshold < 1:
            raise RsgeoError(f"The threshold must lie between 0 and 1, not {threshold}.")
        return threshold


class Job:
    def __init__(self, source: Source, predictor: Predictor, aoi: AoiInput | None = None) -> None:
        self.source, self.predictor, self.card = source, predictor, predictor.model.card
        source.require_pixels_up_to(self.card.gsd_range[1], self.card.name)
        self.reader = open_reader(source, self.card.gsd, aoi)
        self.grid = self.reader.grid
        if self.grid.box.area > MAX_GRID_PIXELS:
            km2 = self.grid.gsd**2 / 1e6
            raise RasterError(
                f"{source.name} spans {self.grid.box.area * km2:,.0f} km²; the limit for one run "
                f"of {self.card.name} is {MAX_GRID_PIXELS * km2:,.0f} km². Narrow it with --aoi."
            )
        log.debug("%s\n%s", source, self.grid)

    def run(
        self, decode: Callable[[Block], Piece], halo_m: float, progress: Progress | None = None
    ) -> Generator[Piece]:
        # Held throughout, or the threads would each set and restore the size of GDAL's one cache.
        with reading(self.source.name), self.reader:
            yield from run_blocks(
                self.reader,
                self.card,
                self.predictor.runtime,
                decode,
                halo_m=halo_m,
                workers=self.predictor.workers,
                progress=progress,
            )

    def layer(self, fields: Mapping[str, Array], geometries: Array) -> "GeoDataFrame":
        """Geometries in metres from the grid's corner, as a layer in the source's CRS."""
        from geopandas import GeoDataFrame

        def place(xy: Array) -> Array:
            return np.column_stack(self.grid.to_source_crs(self.source, *(xy / self.grid.gsd).T))

        crs = self.source.georeference.crs
        placed = shapely.transform(geometries, place)
        return GeoDataFrame(
            fields, geometry=placed, crs=crs.to_wkt(version="WKT2_2019") if crs else None
        )


def provenance(jobs: Sequence[Job], **settings: object) -> dict[str, str]:
    """What an output records of how it was made: no folder, and no URL's token."""
    source = jobs[0].source
    facts = {
        "version": __version__,
        "input": PurePath(source.name.partition("?")[0]).name,
        "bands": ",".join(map(str, source.bands.indexes)),
        "model": ",".join(job.card.name for job in jobs),
        "model_sha256": ",".join(job.predictor.model.sha256 for job in jobs),
        "model_terms": " ".join(
            f"{job.card.name}: {job.card.terms or 'none stated.'}" for job in jobs
        ),
        **settings,
    }
    return {f"rsgeo_{key}": str(value) for key, value in facts.items()}
