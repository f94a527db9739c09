"""Blocks: how a grid is divided, and running a task's block function on this machine's cores."""

import io
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import groupby, product

import cv2
import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.engine.field import Field, Patch
from rsgeo.engine.runtime import Runtime
from rsgeo.engine.windows import Lattice
from rsgeo.models.card import Card
from rsgeo.raster.box import Box
from rsgeo.raster.opening import reading
from rsgeo.raster.reader import GridReader

# Plain arrays, so that a piece can be stored and read back without running any code.
type Piece = dict[str, Array]

_BLOCK_PIXELS = 1400
_MIN_HALO = 4  # field pixels
# Windows wait for the next row of blocks. A wide grid is run in lanes, so that few do.
_WAITING_BYTES = 96 * 2**20


def piece_to_bytes(piece: Piece) -> bytes:
    np.savez(content := io.BytesIO(), allow_pickle=False, **piece)
    return content.getvalue()


def piece_from_bytes(content: bytes) -> Piece:
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return dict(arrays)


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

    @property
    def shown(self) -> Array:
        """Which of its grid pixels have imagery."""
        return self.patch.shown[self.box.within(self.patch.box.scaled(self.stride))]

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


@dataclass(frozen=True)
class BlockPlan:
    """With a model, all that a block's piece depends on. It can be sent to another machine."""

    reader: GridReader
    card: Card
    decode: Callable[[Block], Piece]
    halo_m: float

    @property
    def lattice(self) -> Lattice:
        return Lattice.on(self.reader.grid, self.card)

    @property
    def side(self) -> int:
        return self.lattice.step * max(1, round(_BLOCK_PIXELS / self.lattice.step))

    @property
    def halo(self) -> int:
        pixels = round(self.halo_m / self.reader.grid.gsd / self.card.stride)
        return self.card.stride * max(_MIN_HALO, pixels) if self.halo_m else 0

    def lane_of(self, box: Box) -> int:
        card = self.card
        column_bytes = 4 * card.channels * self.side * card.window / card.stride**2
        return box.left // (self.side * max(4, int(_WAITING_BYTES / column_bytes)))

    def boxes(self) -> list[Box]:
        """The blocks that may hold imagery, in the order in which they are best run."""
        extent, side, stride = self.reader.grid.box, self.side, self.card.stride
        # With their borders in the middle of windows, blocks share the fewest.
        middle = self.lattice.step // 2 // stride * stride
        down, across = (middle - offset if self.halo else 0 for offset in self.lattice.offsets)
        extents = self.reader.tiles.extents + np.array([-1, -1, 1, 1]) * self.halo
        limits = np.array(extent.shape * 2)
        extents = extents[
            (extents[:, :2] < limits[:2]).all(axis=1) & (extents[:, 2:] > 0).all(axis=1)
        ]
        spans = np.maximum(
            0, ((extents - (0, 0, 1, 1)).clip(0, limits - 1) - (down, across) * 2) // side
        )
        places: set[tuple[int, int]] = set()
        for top, left, bottom, right in np.unique(spans, axis=0).tolist():
            places.update(product(range(top, bottom + 1), range(left, right + 1)))

        boxes = [
            Box(
                row and row * side + down,
                column and column * side + across,
                (row + 1) * side + down,
                (column + 1) * side + across,
            )
            & extent
            for row, column in places
        ]
        if (area := self.reader.area) is not None:
            shapely.prepare(area)
            boxes = [box for box in boxes if area.intersects(box.grown(self.halo).outline)]
        return sorted(boxes, key=lambda box: (self.lane_of(box), box.top, box.left))


def run_blocks(
    plan: BlockPlan, boxes: Sequence[Box], runtime: Runtime, workers: int
) -> Iterator[tuple[Box, Piece]]:
    """Yield each box with its piece, in order, holding only a few at a time."""
    # Blocks wait for windows and windows for chunks of the file, so each kind has its own threads.
    pools = chunk_pool, window_pool, block_pool = [
        ThreadPoolExecutor(workers + n) for n in (0, 0, 1)
    ]
    running: deque[Future[tuple[Box, Piece]]] = deque()
    read_pixels = partial(plan.reader.read, pool=chunk_pool)

    def run_one(field: Field, box: Box) -> tuple[Box, Piece]:
        return box, plan.decode(Block(box, field.read(box.grown(plan.halo)), plan.card.stride))

    # Held throughout, or the threads would each set and restore the size of GDAL's one cache.
    with reading(plan.reader.source.name), runtime.blending():
        try:
            for _, group in groupby(boxes, plan.lane_of):
                lane = list(group)
                shared_reads = [box.grown(plan.halo) for box in lane if plan.halo]
                field = Field(read_pixels, plan.lattice, runtime, window_pool, shared_reads)
                for box in lane:
                    if len(running) >= workers + 2:
                        yield running.popleft().result()
                    running.append(block_pool.submit(run_one, field, box))
            while running:
                yield running.popleft().result()
        finally:
            for pool in pools:
                pool.shutdown(cancel_futures=True)
