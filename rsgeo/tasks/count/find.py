"""One model's objects in one raster."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from rsgeo.arrays import Array
from rsgeo.engine.blocks import Block, Piece
from rsgeo.engine.coverage import coverage_of
from rsgeo.engine.job import Hooks, Job
from rsgeo.models.card import Card
from rsgeo.raster.grid import Grid
from rsgeo.tasks.buildings.find import find_buildings
from rsgeo.tasks.count.density import faintest, weights
from rsgeo.tasks.count.peaks import WIDEST_SIGMAS, Peaks, find_peaks
from rsgeo.vector.overlay import spots_on

_HALO_SIGMAS = WIDEST_SIGMAS + 2


@dataclass(frozen=True)
class Detections:
    job: Job
    peaks: Peaks  # in metres on the job's grid; classes index the card's
    masses: dict[str, Array]  # of each class that was counted: rows of x, y and weight
    coverage: Array

    @property
    def integrals(self) -> dict[str, float]:
        return {name: float(masses[:, 2].sum()) for name, masses in self.masses.items()}

    def of_class(self, name: str) -> Array:
        return self.peaks.where(self.peaks.classes == self.job.card.classes.index(name)).xy

    def scores_of(self, name: str) -> Array:
        return self.peaks.scores[self.peaks.classes == self.job.card.classes.index(name)]


def point_fields(name: str, scores: Array) -> dict[str, Array]:
    return {"class": np.full(len(scores), name), "score": scores.round(3)}


def find_objects(job: Job, thresholds: dict[str, float], hooks: Hooks | None = None) -> Detections:
    """Count the classes that `thresholds` names."""
    card = job.card
    if card.task != "count":
        return _one_for_each_outline(job, thresholds[card.classes[0]], hooks)
    limits = np.array([thresholds.get(name, np.inf) for name in card.classes])
    faint = [faintest(card.thresholds[n]) if n in thresholds else np.inf for n in card.classes]
    halo_m = _HALO_SIGMAS * max(settings["sigma_m"] for settings in card.class_settings.values())
    decode = partial(_decode, card, job.grid, np.minimum(limits, faint))
    pieces = job.run(decode, halo_m, hooks or Hooks())
    peaks = Peaks(
        *(np.concatenate([p[name] for p in pieces]) for name in ("xy", "classes", "scores"))
    )
    masses = {}
    for name in thresholds:
        own = peaks.where(peaks.classes == card.classes.index(name))
        masses[name] = np.column_stack([own.xy, weights(own.scores, card.thresholds[name])])
    counted = peaks.where(peaks.scores >= limits[peaks.classes])
    return Detections(job, counted, masses, coverage_of(pieces))


def _one_for_each_outline(job: Job, threshold: float, hooks: Hooks | None) -> Detections:
    found = find_buildings(job, threshold, hooks)
    strips = [(spots_on(strip.polygons).round(4), strip.scores) for strip in found.strips()]
    xy, scores = map(np.concatenate, zip(*strips, strict=True))
    peaks = Peaks(xy, np.zeros(len(xy), int), scores)
    masses = {job.card.classes[0]: np.column_stack([xy, np.ones(len(xy))])}
    return Detections(job, peaks, masses, found.coverage)


def _decode(card: Card, grid: Grid, floors: Array, block: Block) -> Piece:
    patch, pixel_m = block.patch, grid.gsd * card.stride
    peaks = find_peaks(patch.values, card, pixel_m, floors)
    columns, rows = (peaks.xy // pixel_m).astype(int).T
    is_ours, core = np.zeros(patch.box.shape, bool), block.core.within(patch.box)
    is_ours[core] = patch.valid[core]
    xy = peaks.xy + np.array([patch.box.left, patch.box.top]) * pixel_m
    return dict(vars(replace(peaks, xy=grid.clipped(xy).round(4)).where(is_ours[rows, columns])))
