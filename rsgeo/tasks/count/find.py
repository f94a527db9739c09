"""One model's objects in one raster."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from rsgeo.arrays import Array
from rsgeo.engine.blocks import Block, Progress
from rsgeo.raster.grid import Box, Grid
from rsgeo.tasks.count.peaks import Peaks, density, find_peaks
from rsgeo.tasks.count.regrid import regrid
from rsgeo.tasks.job import Job
from rsgeo.tasks.zones import footprint

_HALO_SIGMAS = 4


@dataclass(frozen=True)
class DensityOutput:
    grid: Grid
    store: Callable[[str, Box, Array], None]  # class, box on the grid, objects per pixel


@dataclass(frozen=True)
class Found:
    job: Job
    thresholds: dict[str, float]  # of the classes that were counted
    peaks: Peaks  # in metres on the job's grid; classes index the card's
    integrals: dict[str, float]
    footprints: list[Array]

    def of_class(self, name: str) -> Array:
        return self.peaks.where(self.peaks.classes == self.job.card.classes.index(name)).xy


def find_objects(
    job: Job,
    thresholds: dict[str, float],
    progress: Progress | None = None,
    output: DensityOutput | None = None,
) -> Found:
    """Count the classes that `thresholds` names."""
    card, grid = job.card, job.grid
    pixel_m = grid.gsd * card.stride
    limits = np.array([thresholds.get(name, np.inf) for name in card.classes])
    corner = np.array([grid.width, grid.height]) * grid.gsd

    def decode(block: Block) -> tuple[Peaks, Array, Array, dict[str, tuple[Box, Array]]]:
        patch, core = block.patch, block.core
        peaks = find_peaks(patch.values, card, pixel_m, limits)
        columns, rows = (peaks.xy // pixel_m).astype(int).T
        is_ours = np.zeros(patch.box.shape, bool)
        is_ours[core.within(patch.box)] = patch.valid[core.within(patch.box)]
        xy = peaks.xy + np.array([patch.box.left, patch.box.top]) * pixel_m
        peaks = replace(peaks, xy=np.minimum(xy, corner - 1e-3)).where(is_ours[rows, columns])
        sums, moved = [], {}
        for name in thresholds:
            heat = patch.values[card.classes.index(name)]
            values = density(heat, card, name, pixel_m, card.thresholds[name])
            sums.append(values[core.within(patch.box)].sum(dtype=np.float64))
            if output:
                moved[name] = regrid(values, block, grid, output.grid)
        return peaks, np.array(sums), footprint(block, grid.gsd), moved

    halo_m = _HALO_SIGMAS * max(settings["sigma_m"] for settings in card.class_settings.values())
    halo_m += output.grid.gsd if output else 0
    pieces, integrals, footprints = [], np.zeros(len(thresholds)), []
    with closing(job.run(decode, halo_m, progress)) as blocks:
        for peaks, sums, outline, moved in blocks:
            pieces.append(peaks)
            integrals += sums
            footprints.append(outline)
            for name, (box, values) in moved.items():
                if output and box.area:
                    output.store(name, box, values)
    by_class = dict(zip(thresholds, integrals.tolist(), strict=True))
    return Found(job, thresholds, Peaks.joined(pieces), by_class, footprints)
