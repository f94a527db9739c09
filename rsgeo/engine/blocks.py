"""Running a task's block function over a whole grid, on every core."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

import cv2
import numpy as np

from rsgeo.arrays import Array
from rsgeo.engine.field import Field, Patch
from rsgeo.engine.runtimes import Runtime
from rsgeo.engine.windows import Lattice
from rsgeo.models.card import Card
from rsgeo.raster.grid import Box
from rsgeo.raster.reader import GridReader

Piece = TypeVar("Piece")
Progress: TypeAlias = Callable[[float, float], None]  # km² done, km² in all

_BLOCK_PIXELS = 1400
_MIN_HALO = 4  # field pixels


@dataclass(frozen=True)
class Block:
    """A part of the grid, and the field over it and its halo."""

    box: Box  # in grid pixels
    patch: Patch
    stride: int

    @property
    def core(self) -> Box:
        """The field pixels that this block answers for."""
        return self.box.coarsened(self.stride)

    def on_grid(self, channel: int = 0) -> Array:
        """One channel, interpolated to the grid's own pixels; NaN where there is no imagery."""
        around = self.core.grown(1)
        index = around.within(self.patch.box)
        size = [side * self.stride for side in around.shape[::-1]]
        inside = self.box.within(self.box.grown(self.stride))
        values = cv2.resize(self.patch.values[channel][index], size)[inside]
        valid = self.patch.valid[index].astype(np.float32)
        if valid.all():
            return values
        share = cv2.resize(valid, size)[inside]
        return np.divide(values, share, out=np.full_like(values, np.nan), where=share > 0.5)


def run_blocks(
    reader: GridReader,
    card: Card,
    runtime: Runtime,
    decode: Callable[[Block], Piece],
    *,
    halo_m: float,
    workers: int,
    progress: Progress | None = None,
) -> Iterator[Piece]:
    """Yield `decode(block)` for each block, in a fixed order, holding only a few at a time."""
    grid = reader.grid
    lattice = Lattice(grid.box, card)
    side = lattice.step * max(1, round(_BLOCK_PIXELS / lattice.step))
    halo = card.stride * max(_MIN_HALO, round(halo_m / grid.gsd / card.stride))
    boxes = grid.box.tiles(side, side)
    # Blocks wait for windows and windows for chunks of the file, so each kind has its own threads.
    pools = chunk_pool, window_pool, block_pool = [
        ThreadPoolExecutor(workers + n) for n in (0, 0, 1)
    ]
    reads = (box.grown(halo) for box in boxes)
    field = Field(reader, lattice, runtime, window_pool, chunk_pool, reads)

    def work(box: Box) -> Piece:
        return decode(Block(box, field.read(box.grown(halo)), card.stride))

    km2_per_pixel = grid.gsd**2 / 1e6
    report = progress or (lambda done, total: None)
    done, total = 0, grid.box.area * km2_per_pixel
    waiting = deque(boxes)
    running: deque[Future[Piece]] = deque()
    try:
        report(0, total)
        for box in boxes:
            while waiting and len(running) < workers + 2:
                running.append(block_pool.submit(work, waiting.popleft()))
            yield running.popleft().result()
            done += box.area
            report(done * km2_per_pixel, total)
    finally:
        for pool in pools:
            pool.shutdown(cancel_futures=True)
