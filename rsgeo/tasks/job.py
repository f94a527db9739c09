"""What every task starts from: imagery and a model, checked and ready to run."""

import hashlib
import logging
import pickle
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePath
from typing import TYPE_CHECKING

import numpy as np
import shapely

from rsgeo import __version__
from rsgeo.arrays import Array
from rsgeo.engine.blocks import Block, Piece, Progress, Work
from rsgeo.engine.devices import core_count
from rsgeo.engine.executors import Executor, Threads
from rsgeo.engine.journal import Journal
from rsgeo.engine.runtimes import start_runtime
from rsgeo.errors import RasterError, RsgeoError
from rsgeo.extras import require_dask
from rsgeo.models.file import Model
from rsgeo.raster.aoi import open_anchored
from rsgeo.raster.box import Box
from rsgeo.raster.mosaic import Imagery, Mosaic
from rsgeo.raster.reader import GridReader
from rsgeo.raster.vectors import AoiInput
from rsgeo.redaction import without_secrets
from rsgeo.tasks.footprints import with_footprint

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

log = logging.getLogger(__name__)

MAX_GRID_PIXELS = 4 * 10**11


@dataclass(frozen=True)
class Predictor:
    """A model on its device. One serves any number of rasters."""

    model: Model
    executor: Executor
    tta: bool = False

    def threshold(self, name: str, asked: float | None) -> float:
        threshold = self.model.card.thresholds[name] if asked is None else asked
        if not 0 < threshold < 1:
            raise RsgeoError(f"The threshold must lie between 0 and 1, not {threshold}.")
        return threshold


@dataclass(frozen=True)
class Compute:
    """Where and how models run. Each is started once."""

    device: str = "auto"
    workers: int | None = None
    tta: bool = False
    scheduler: str | None = None
    _started: dict[str, Predictor] = field(default_factory=dict, init=False, repr=False)

    def start(self, model: Model) -> Predictor:
        if model.sha256 not in self._started:
            self._started[model.sha256] = Predictor(model, self._executor(model), self.tta)
        return self._started[model.sha256]

    def threads(self, model: Model) -> Threads:
        if self.workers is not None and self.workers < 1:
            raise RsgeoError(f"workers must be 1 or more, not {self.workers}.")
        runtime = start_runtime(model, self.device, self.tta)
        return Threads(runtime, self.workers or core_count())

    def _executor(self, model: Model) -> Executor:
        if not self.scheduler:
            return self.threads(model)
        require_dask()
        from rsgeo.engine.cluster import Cluster

        return Cluster(self.scheduler, model, self.device, self.tta)


@dataclass(frozen=True)
class Watch:
    """Who follows a run."""

    progress: Progress | None = None
    journal: Journal | None = None


class Job:
    def __init__(
        self,
        source: Imagery,
        predictor: Predictor,
        aoi: AoiInput | None = None,
        reader: GridReader | None = None,
        *,
        with_footprints: bool = True,
    ) -> None:
        """`reader` replaces the one at the model's own pixel size."""
        self.aoi, self._with_footprints = aoi, with_footprints
        self.source, self.predictor, self.card = source, predictor, predictor.model.card
        source.require_pixels_up_to(self.card.gsd_range[1], self.card.name)
        self.reader = reader or open_anchored(source, self.card.gsd, aoi)
        self.grid = self.reader.grid
        if (pixels := self.reader.tiles.pixels) > MAX_GRID_PIXELS:
            km2 = self.grid.gsd**2 / 1e6
            raise RasterError(
                f"{source.name} spans {pixels * km2:,.0f} km²; the limit for one run of "
                f"{self.card.name} is {MAX_GRID_PIXELS * km2:,.0f} km². Narrow it with --aoi."
            )
        log.debug("%s\n%s", source, self.grid)

    def run(
        self,
        decode: Callable[[Block], Piece],
        halo_m: float,
        watch: Watch,
        spill: Callable[[Box, Piece], None] | None = None,
    ) -> list[Piece]:
        """Each block's piece, from north-west to south-east.

        `spill` sees each piece as it arrives, and may take from it what is too large to keep.
        """
        if self._with_footprints:
            decode = partial(with_footprint, decode, self.grid.gsd)
        decode = partial(_noting_imagery, decode)
        work = Work(self.reader, self.card, decode, halo_m)
        boxes, pieces = work.boxes(), dict[Box, Piece]()
        journal = watch.journal if len(boxes) > 1 else None
        name = self._block_identity(decode) if journal else ""
        km2, done, total = self.grid.gsd**2 / 1e6, 0, sum(box.area for box in boxes)
        report = watch.progress or (lambda done, total: None)

        def take(box: Box, piece: Piece) -> None:
            nonlocal done
            if spill:
                spill(box, piece)
            pieces[box] = piece
            done += box.area

        for box, piece in journal.finished(name) if journal else ():
            take(box, piece)
        if pieces:
            log.info("Resuming: %d of %d blocks were already finished.", len(pieces), len(boxes))
        report(done * km2, total * km2)
        to_do = [box for box in boxes if box not in pieces]
        with closing(self.predictor.executor.run(work, to_do)) as results:
            for box, piece in results:
                if journal:
                    journal.add(name, box, piece)
                take(box, piece)
                report(done * km2, total * km2)
        if not any(piece["has_imagery"] for piece in pieces.values()):
            where = " within the area of interest" * (self.aoi is not None)
            log.warning(
                "%s has no imagery%s: every pixel is empty.",
                without_secrets(self.source.name),
                where,
            )
        return [pieces[box] for box in sorted(boxes, key=lambda box: (box.top, box.left))]

    def _block_identity(self, decode: Callable[[Block], Piece]) -> str:
        """All that a block's piece depends on, but for the imagery's own content."""
        predictor, area = self.predictor, self.reader.area
        parts = [
            (__version__, predictor.model.sha256, predictor.executor.name, predictor.tta),
            (str(self.grid.crs), self.grid.transform[:6], self.grid.box, self.grid.gsd),
            area and area.wkb,
            [(tile.bands.indexes, tile.asked) for tile in self.source.tiles],
            pickle.dumps(decode),
        ]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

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


def _noting_imagery(decode: Callable[[Block], Piece], block: Block) -> Piece:
    return decode(block) | {"has_imagery": np.array(block.patch.valid.any())}


def provenance(jobs: Sequence[Job], **settings: object) -> dict[str, str]:
    """What an output records of how it was made: no folder, and no URL's token."""
    source = jobs[0].source
    return model_provenance(
        [job.predictor.model for job in jobs],
        input=file_name(source.name),
        tiles=len(source.tiles) if isinstance(source, Mosaic) else None,
        bands=",".join(map(str, source.bands.indexes)),
        nodata=source.asked.nodata is not None and f"{source.asked.nodata:g}",
        stretch=",".join(f"{level:g}" for level in source.asked.stretch or ()),
        input_pixel_m=f"{source.coarsest_pixel:.4g}",
        tta=jobs[0].predictor.tta,
        **settings,
    )


def model_provenance(models: Sequence[Model], **settings: object) -> dict[str, str]:
    facts = {
        "version": __version__,
        "model": ",".join(model.card.name for model in models),
        "model_sha256": ",".join(model.sha256 for model in models),
        "model_terms": " ".join(f"{m.card.name}: {m.card.terms or 'none stated.'}" for m in models),
    }
    return {f"rsgeo_{key}": str(value) for key, value in (facts | settings).items() if value}


def file_name(path: object) -> str | None:
    return None if path is None else PurePath(without_secrets(str(path))).name
