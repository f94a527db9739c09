"""The fixed lattice of overlapping windows, and the weights that blend them."""

from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from rsgeo.arrays import Array
from rsgeo.models.card import Card
from rsgeo.raster.box import Box

if TYPE_CHECKING:
    from rsgeo.raster.grid import Grid


@dataclass(frozen=True)
class Lattice:
    """Windows in grid pixels. They may reach beyond the extent, on any side."""

    extent: Box
    card: Card
    offsets: tuple[int, int] = (0, 0)  # rows and columns by which the first starts before it

    @staticmethod
    def on(grid: "Grid", card: Card) -> "Lattice":
        """Fixed to the map, so that the same ground is seen alike in every raster of it.

        Not so for windows that can't shrink: a small raster would pay for four in place of one.
        """
        if card.size_multiple == card.window:
            return Lattice(grid.box, card)
        step, unit = card.window - card.overlap, card.stride * grid.transform.a
        rows, columns = (
            round(at / unit) * card.stride % step for at in (-grid.transform.f, grid.transform.c)
        )
        return Lattice(grid.box, card, (rows, columns))

    @property
    def step(self) -> int:
        return self.card.window - self.card.overlap

    def covering(self, box: Box) -> list[Box]:
        """Every window that has a say in `box`."""
        box &= self.extent
        tops = self._starts(box.top, box.bottom, self.extent.bottom, self.offsets[0])
        lefts = self._starts(box.left, box.right, self.extent.right, self.offsets[1])
        side = self.card.window
        return [Box(top, left, top + side, left + side) for top, left in product(tops, lefts)]

    def _starts(self, start: int, stop: int, size: int, offset: int) -> range:
        first = max(0, (start + offset - self.card.window) // self.step + 1) * self.step - offset
        return range(first, min(stop, max(1, size - self.card.overlap)), self.step)


@cache
def blend_weights(size: int, overlap: int) -> Array:
    """Strictly positive, and least at the rim, where a window sees least."""
    ramp = np.minimum((np.arange(size) + 0.5) / max(overlap, 0.5), 1)
    rising = np.sin(ramp * np.pi / 2) ** 2
    profile = np.minimum(rising, rising[::-1]).astype(np.float32)
    return np.outer(profile, profile)
