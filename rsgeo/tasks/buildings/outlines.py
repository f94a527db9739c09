"""Outlines with their scores, as they are kept in a temporary file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.engine.blocks import piece_from_bytes, piece_to_bytes
from rsgeo.engine.spill_file import SpillFile


@dataclass(frozen=True)
class Outlines:
    polygons: Array
    scores: Array

    def __len__(self) -> int:
        return len(self.scores)

    def where(self, chosen: Array) -> "Outlines":
        return Outlines(self.polygons[chosen], self.scores[chosen])

    def encoded(self) -> Array:
        shapes = np.frombuffer(shapely.GeometryCollection(list(self.polygons)).wkb, np.uint8)
        return np.frombuffer(piece_to_bytes({"shapes": shapes, "scores": self.scores}), np.uint8)

    @staticmethod
    def decoded(content: bytes) -> "Outlines":
        arrays = piece_from_bytes(content)
        polygons = shapely.get_parts(shapely.from_wkb(arrays["shapes"].tobytes()))
        return Outlines(polygons, arrays["scores"])

    @staticmethod
    def concatenated(parts: Iterable["Outlines"]) -> "Outlines":
        every = [Outlines(np.empty(0, object), np.empty(0)), *parts]
        polygons = np.concatenate([part.polygons for part in every])
        return Outlines(polygons, np.concatenate([part.scores for part in every]))


def stored_outlines(store: SpillFile) -> Iterator[Outlines]:
    return (Outlines.decoded(store.content(box)) for box in store.boxes)
