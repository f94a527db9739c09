"""The fixed lattice of overlapping windows, and the weights that blend them."""

from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from rsgeo.arrays import Array
from rsgeo.models.card import Card
from rsgeo.raster.grid import Box


@dataclass(frozen=True)
class Lattice:
    """Windows in grid pixels. Where they lie depends on the grid and the model alone."""

    extent: Box
    card: Card

    @property
    def step(self) -> int:
        return self.card.window - self.card.overlap

    def covering(self, box: Box) -> list[Box]:
        """Every window that has a say in `box`."""
        box &= self.extent
        rows = self._spans(box.top, box.bottom, self.extent.bottom)
        columns = self._spans(box.left, box.right, self.extent.right)
        return [
            Box(top, left, bottom, right) for (top, bottom), (left, right) in product(rows, columns)
        ]

    def _spans(self, start: int, stop: int, size: int) -> list[tuple[int, int]]:
        window, multiple = self.card.window, self.card.size_multiple
        first = max(0, (start - window) // self.step + 1) * self.step
        limit = min(stop, max(1, size - self.card.overlap))
        return [
            (at, at + min(window, -(-(size - at) // multiple) * multiple))
            for at in range(first, limit, self.step)
        ]


@cache
def blend_weights(size: int, overlap: int) -> Array:
    """Strictly positive, and least at the rim, where a window sees least."""
    ramp = np.minimum((np.arange(size) + 0.5) / max(overlap, 0.5), 1)
    rising = np.sin(ramp * np.pi / 2) ** 2
    profile = np.minimum(rising, rising[::-1]).astype(np.float32)
    return np.outer(profile, profile)
