"""A rectangle of pixels, and what it shows. Training uses these on hosts without GDAL."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rsgeo.arrays import Array

if TYPE_CHECKING:
    import shapely

_DRAWS = 200


@dataclass(frozen=True)
class Box:
    """A rectangle of pixels; `bottom` and `right` lie just outside it."""

    top: int
    left: int
    bottom: int
    right: int

    @staticmethod
    def around(mask: Array) -> "Box":
        """The least box that holds every pixel that is not zero."""
        rows, columns = (np.flatnonzero(mask.any(axis=axis)).tolist() for axis in (1, 0))
        return Box(rows[0], columns[0], rows[-1] + 1, columns[-1] + 1)

    @property
    def shape(self) -> tuple[int, int]:
        return max(0, self.bottom - self.top), max(0, self.right - self.left)

    @property
    def area(self) -> int:
        return math.prod(self.shape)

    @property
    def outline(self) -> "shapely.Polygon":
        import shapely

        return shapely.box(self.left, self.top, self.right, self.bottom)

    def grown(self, margin: int) -> "Box":
        return Box(self.top - margin, self.left - margin, self.bottom + margin, self.right + margin)

    def coarsened(self, factor: int) -> "Box":
        """The box that covers this one in pixels `factor` times as large."""
        bottom, right = -(-self.bottom // factor), -(-self.right // factor)
        return Box(self.top // factor, self.left // factor, bottom, right)

    def moved(self, down: int, right: int) -> "Box":
        return Box(self.top + down, self.left + right, self.bottom + down, self.right + right)

    def scaled(self, factor: int) -> "Box":
        return Box(self.top * factor, self.left * factor, self.bottom * factor, self.right * factor)

    def __and__(self, other: "Box") -> "Box":
        top, left = max(self.top, other.top), max(self.left, other.left)
        bottom, right = min(self.bottom, other.bottom), min(self.right, other.right)
        return Box(top, left, max(top, bottom), max(left, right))

    def within(self, outer: "Box") -> tuple[slice, slice]:
        """This box as an index into an array that covers `outer`."""
        return (
            slice(self.top - outer.top, self.bottom - outer.top),
            slice(self.left - outer.left, self.right - outer.left),
        )

    def tiles(self, height: int, width: int) -> list["Box"]:
        return [
            Box(top, left, top + height, left + width) & self
            for top in range(self.top, self.bottom, height)
            for left in range(self.left, self.right, width)
        ]


@dataclass(frozen=True)
class Pixels:
    rgb: Array  # (3, rows, columns) uint8, black where not valid
    valid: Array  # (rows, columns) bool


def random_squares(extents: Sequence[Box], side: int) -> list[Box]:
    """In random order, none twice, and each extent's ground as often as its area merits.

    An extent that is narrower than `side` gives a narrower box.
    """
    areas, random = np.array([box.area for box in extents]), np.random.default_rng(0)
    squares: dict[Box, None] = {}
    for number in random.choice(len(areas), _DRAWS, p=areas / areas.sum()) if extents else ():
        box = extents[int(number)]
        down, right = (random.integers(np.maximum(np.array(box.shape) // side, 1)) * side).tolist()
        squares[Box(0, 0, side, side).moved(box.top + down, box.left + right) & box] = None
    return list(squares)
