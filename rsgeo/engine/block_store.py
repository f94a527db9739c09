"""A raster of bytes, kept block by block in a temporary file. It is 0 where it has no block."""

import tempfile
import threading
import weakref
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.raster.box import Box


def packed(values: Array) -> Array:
    return np.frombuffer(zlib.compress(values.tobytes(), 1), np.uint8)


class BlockStore:
    def __init__(self, bands: int | None = None, blocks: dict[Box, bytes] | None = None) -> None:
        """Without `bands`, its arrays have only rows and columns."""
        self._bands, self._axes = bands, [bands] if bands else []
        self._file, self._lock = tempfile.TemporaryFile(), threading.Lock()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._places: dict[Box, tuple[int, int]] = {}
        self._index: tuple[list[Box], shapely.STRtree] | None = None
        for box, content in (blocks or {}).items():
            self.add(box, content)

    def __reduce__(self) -> tuple[Any, ...]:
        return BlockStore, (self._bands, {box: self.content(box) for box in self._places})

    def add(self, box: Box, content: bytes) -> None:
        """A block, as `packed` gives it; or any bytes, which only `content` gives back."""
        self._places[box] = (self._file.seek(0, 2), self._file.write(content))

    @property
    def boxes(self) -> list[Box]:
        """From north-west to south-east."""
        return sorted(self._places, key=lambda box: (box.top, box.left))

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

    def content(self, box: Box) -> bytes:
        start, length = self._places[box]
        with self._lock:
            self._file.seek(start)
            return self._file.read(length)
