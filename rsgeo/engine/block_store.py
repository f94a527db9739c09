"""A raster of bytes, kept block by block in a temporary file. It is 0 where it has no block."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.engine.spill_file import SpillFile
from rsgeo.raster.box import Box


def packed(values: Array) -> Array:
    return np.frombuffer(zlib.compress(values.tobytes(), 1), np.uint8)


class BlockStore(SpillFile):
    """Each block is added as `packed` gives it."""

    def __init__(self, bands: int | None = None, blocks: dict[Box, bytes] | None = None) -> None:
        """Without `bands`, its arrays have only rows and columns."""
        super().__init__(blocks)
        self._bands, self._axes = bands, [bands] if bands else []
        self._index: tuple[list[Box], shapely.STRtree] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return BlockStore, (self._bands, self._contents())

    def blocks(self) -> Iterator[tuple[Box, Array]]:
        return ((box, self._block(box)) for box in self.boxes)

    def read(self, box: Box) -> Array:
        if self._index is None:
            self._index = (self.boxes, shapely.STRtree([each.outline for each in self.boxes]))
        (boxes, tree), values = self._index, np.zeros((*self._axes, *box.shape), np.uint8)
        for block in (boxes[number] for number in tree.query(box.outline)):
            if (shared := block & box).area:
                values[..., *shared.within(box)] = self._block(block)[..., *shared.within(block)]
        return values

    def _block(self, box: Box) -> Array:
        values = np.frombuffer(zlib.decompress(self.content(box)), np.uint8)
        return values.reshape(*self._axes, *box.shape)
