"""One model's pass over one raster or mosaic, with its progress and its checkpoint."""

import hashlib
import logging
import pickle
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import shapely

from rsgeo import __version__
from rsgeo.arrays import Array
from rsgeo.engine.blocks import Block, BlockPlan, Piece
from rsgeo.engine.checkpoint import Checkpoint
from rsgeo.engine.compute import Predictor
from rsgeo.engine.coverage import with_coverage_traced
from rsgeo.engine.kept_field import KeptField, with_field_kept
from rsgeo.errors import RasterError
from rsgeo.messages import option
from rsgeo.progress import Progress
from rsgeo.raster.box import Box
from rsgeo.raster.grid import Grid
from rsgeo.raster.mosaic import Imagery
from rsgeo.raster.reader import GridReader
from rsgeo.redaction import without_secrets
from rsgeo.vector.aoi import open_anchored
from rsgeo.vector.shapes import AoiInput

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

log = logging.getLogger(__name__)

MAX_GRID_PIXELS = 4 * 10**11


@dataclass(frozen=True)
class Hooks:
    """What a run reports to, and where it keeps its finished blocks."""

    progress: Progress | None = None
    checkpoint: Checkpoint | None = None


class Job:
    def __init__(
        self,
        source: Imagery,
        predictor: Predictor,
        aoi: AoiInput | None = None,
        reader: GridReader | None = None,
        *,
        with_coverage: bool = True,
        stamp: str = "",
    ) -> None:
        """`reader` replaces the one at the model's own pixel size.

        `stamp` tells other imagery than the run's own apart from it in the checkpoint.
        """
        self.aoi, self._with_coverage, self._stamp = aoi, with_coverage, stamp
        self._field: KeptField | None = None
        self.source, self.predictor, self.card = source, predictor, predictor.model.card
        source.require_pixels_up_to(self.card.gsd_range[1], self.card.name)
        self.reader = reader or open_anchored(source, self.card.gsd, aoi)
        self.grid = self.reader.grid
        if (pixels := self.reader.tiles.pixels) > MAX_GRID_PIXELS:
            km2 = self.grid.gsd**2 / 1e6
            raise RasterError(
                f"{source.name} spans {pixels * km2:,.0f} km²; the limit for one run of "
                f"{self.card.name} is {MAX_GRID_PIXELS * km2:,.0f} km². Narrow it with "
                f"{option('aoi')}."
            )
        log.debug("%s\n%s", source, self.grid)

    def keep_field(self) -> None:
        self._field = KeptField(self.card.channels, self.card.stride)

    @property
    def field(self) -> KeptField:
        assert self._field  # it was asked for before the run
        return self._field

    def run(
        self,
        decode: Callable[[Block], Piece],
        halo_m: float,
        hooks: Hooks,
        spill: Callable[[Box, Piece], None] | None = None,
    ) -> list[Piece]:
        """Each block's piece, from north-west to south-east.

        `spill` sees each piece as it arrives, and may take from it what is too large to keep.
        """
        if self._with_coverage:
            decode = partial(with_coverage_traced, decode, self.grid.gsd)
        if self._field:
            decode = partial(with_field_kept, decode)
        decode = partial(_noting_imagery, decode)
        plan = BlockPlan(self.reader, self.card, decode, halo_m)
        boxes, pieces = plan.boxes(), dict[Box, Piece]()
        checkpoint = hooks.checkpoint if len(boxes) > 1 else None
        name = self._block_identity(decode) if checkpoint else ""
        km2, done, total = self.grid.gsd**2 / 1e6, 0, sum(box.area for box in boxes)
        report = hooks.progress or (lambda done, total: None)

        def take(box: Box, piece: Piece) -> None:
            nonlocal done
            if self._field:
                self._field.take(box, piece)
            if spill:
                spill(box, piece)
            pieces[box] = piece
            done += box.area

        for box, piece in checkpoint.finished(name) if checkpoint else ():
            take(box, piece)
        if pieces:
            log.info("Resuming: %d of %d blocks were already finished.", len(pieces), len(boxes))
        report(done * km2, total * km2)
        to_do = [box for box in boxes if box not in pieces]
        with closing(self.predictor.executor.run(plan, to_do)) as results:
            for box, piece in results:
                if checkpoint:
                    checkpoint.add(name, box, piece)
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
            (self._stamp, pickle.dumps(decode)),
        ]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()

    def layer(self, fields: Mapping[str, Array], geometries: Array) -> "GeoDataFrame":
        return placed_layer(self.source, self.grid, fields, geometries)


def share_progress(jobs: Sequence[Job], hooks: Hooks) -> list[Hooks]:
    """Hooks for each job. Progress runs once through the area, as the jobs' work does."""
    work = np.cumsum([0, *(job.reader.tiles.pixels for job in jobs)])
    km2 = jobs[0].reader.tiles.pixels * jobs[0].grid.gsd ** 2 / 1e6

    def report(number: int, done: float, total: float) -> None:
        share = np.interp(number + done / total, range(len(work)), work / work[-1])
        if hooks.progress:
            hooks.progress(km2 * float(share), km2)

    if len(jobs) == 1:
        return [hooks]
    return [replace(hooks, progress=partial(report, number)) for number in range(len(jobs))]


def placed_layer(
    source: Imagery, grid: Grid, fields: Mapping[str, Array], geometries: Array
) -> "GeoDataFrame":
    """Geometries in metres from the grid's corner, as a layer in the source's CRS."""
    from geopandas import GeoDataFrame

    def place(xy: Array) -> Array:
        return np.column_stack(grid.to_source_crs(source, *(xy / grid.gsd).T))

    crs = source.georeference.crs
    placed = shapely.transform(geometries, place)
    return GeoDataFrame(
        fields, geometry=placed, crs=crs.to_wkt(version="WKT2_2019") if crs else None
    )


def _noting_imagery(decode: Callable[[Block], Piece], block: Block) -> Piece:
    return decode(block) | {"has_imagery": np.array(block.patch.valid.any())}
