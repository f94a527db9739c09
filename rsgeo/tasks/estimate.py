"""What a raster holds, and how long each model would take over it on this machine."""

import time
from dataclasses import dataclass
from functools import cache

import numpy as np

from rsgeo.engine.devices import core_count
from rsgeo.engine.onnx_runtime import OnnxRuntime
from rsgeo.errors import RasterError
from rsgeo.models.card import Card
from rsgeo.models.catalogue import load_model
from rsgeo.models.file import Model
from rsgeo.raster.aoi import open_reader
from rsgeo.raster.box import Box
from rsgeo.raster.mosaic import Imagery
from rsgeo.raster.opening import reading
from rsgeo.raster.vectors import AoiInput
from rsgeo.tasks.classify.cells import default_cell

_SAMPLES, _SAMPLE_SIDE = 100, 96
_WHOLE_UP_TO = 4 * 10**6  # source pixels
_PROBE_SIDE = 384
_START_SECONDS = 1.0
_READ_SECONDS = 1.2e-8  # for a compressed source pixel
# The work per pixel that it sees, against roads-fast's bare network, decoding included.
_COSTS = {
    "compact-scenes": 3.2,
    "stmsf": 13.0,
    "swincounter": 19.0,
    "dbswint": 30.0,
}
_CONVNEXT_COST, _DINO_COST = 15.0, 36.0
_COMPACT_COSTS = {"roads": 2.1, "count": 1.0}


@dataclass(frozen=True)
class Ground:
    spanned_km2: float
    valid_km2: float
    is_sampled: bool
    reading_seconds: float  # on one core, for all of it


@dataclass(frozen=True)
class Outlook:
    model: str
    task: str
    needs_m: float
    seconds: float | None  # None if the imagery is too coarse


def measure_ground(source: Imagery, aoi: AoiInput | None) -> Ground:
    """A small raster is read whole; of a large one, patches all over it."""
    gsd = min(source.georeference.pixel_size)
    with open_reader(source, gsd, aoi) as reader, reading(source.name):
        extents = [Box(*sides) & reader.grid.box for sides in reader.tiles.extents.tolist()]
        extents = [box for box in extents if box.area]
        is_sampled = reader.grid.box.area > _WHOLE_UP_TO
        boxes = _patches(extents) if is_sampled else [reader.grid.box]
        shares = [reader.read(box).valid.mean() for box in boxes]
        spanned = sum(box.area for box in extents) if is_sampled else reader.grid.box.area
        if is_sampled:  # ground where tiles overlap counts once
            shares = [
                s / max(1, len(reader.tiles.under(_middle(b))))
                for s, b in zip(shares, boxes, strict=True)
            ]
        km2 = reader.grid.gsd**2 / 1e6
        valid = spanned * float(np.mean(shares))
        return Ground(
            min(spanned, reader.grid.box.area) * km2, valid * km2, is_sampled, valid * _READ_SECONDS
        )


def outlooks(source: Imagery, ground: Ground, models: list[Model]) -> list[Outlook]:
    found = []
    for card in (model.card for model in models):
        gsd = (
            default_cell(card, source.coarsest_pixel) / card.window
            if card.task == "classify"
            else card.gsd
        )
        seconds: float | None = _START_SECONDS + core_seconds(ground, card, gsd) / core_count()
        try:
            source.require_pixels_up_to(card.gsd_range[1], card.name)
        except RasterError:
            seconds = None
        found.append(Outlook(card.name, card.task, card.gsd_range[1], seconds))
    return found


def core_seconds(ground: Ground, card: Card, gsd: float, passes: int = 1) -> float:
    pixels = ground.valid_km2 * 1e6 / gsd**2
    return pixels * passes * relative_cost(card) * _seconds_per_pixel() + ground.reading_seconds


def relative_cost(card: Card) -> float:
    cost = _COSTS.get(card.architecture) or _COMPACT_COSTS.get(card.task, 1.0)
    is_convnext = card.settings.get("backbone") == "convnext"
    return cost + _CONVNEXT_COST * is_convnext + _DINO_COST * ("dino" in card.settings)


def duration_in_words(seconds: float) -> str:
    for unit, size in (("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} s"


def _patches(extents: list[Box]) -> list[Box]:
    """Evenly spread over the extents, by a low-discrepancy sequence, from north to south."""
    ends = np.cumsum([box.area for box in extents])
    patches = []
    for number in range(_SAMPLES):
        at = (number + 0.5) / _SAMPLES * ends[-1]
        box = extents[index := int(np.searchsorted(ends, at))]
        row = box.bottom - round((ends[index] - at) / box.shape[1])
        column = box.left + round(number * 0.618034 % 1 * box.shape[1])
        patches.append(Box(row, column, row, column).grown(_SAMPLE_SIDE // 2) & box)
    return patches


def _middle(box: Box) -> Box:
    row, column = (box.top + box.bottom) // 2, (box.left + box.right) // 2
    return Box(row, column, row + 1, column + 1)


@cache
def _seconds_per_pixel() -> float:
    runtime = OnnxRuntime(load_model("roads-fast"))
    window, times = np.zeros((1, 3, _PROBE_SIDE, _PROBE_SIDE), np.uint8), []
    for _ in range(4):
        started = time.perf_counter()
        runtime(window)
        times.append(time.perf_counter() - started)
    return min(times) / _PROBE_SIDE**2
