"""Outlines with their scores, as they are kept in a temporary file."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.engine.blocks import Piece, piece_from_bytes, piece_to_bytes
from rsgeo.engine.spill_file import SpillFile
from rsgeo.raster.box import Box


@dataclass(frozen=True)
class Outlines:
    polygons: Array
    scores: Array

    def __len__(self) -> int:
        return len(self.scores)

    def where(self, chosen: Array) -> "Outlines":
        return Outlines(self.polygons[chosen], self.scores[chosen])

    def columns(self, name: str = "outline") -> Piece:
        shapes = np.frombuffer(shapely.GeometryCollection(list(self.polygons)).wkb, np.uint8)
        return {f"{name}_shapes": shapes, f"{name}_scores": self.scores}

    @staticmethod
    def taken_from(piece: Piece, name: str = "outline") -> "Outlines":
        shapes = shapely.from_wkb(piece.pop(f"{name}_shapes").tobytes())
        return Outlines(shapely.get_parts(shapes), piece.pop(f"{name}_scores"))

    def spill(self, store: SpillFile, box: Box) -> None:
        store.add(box, piece_to_bytes(self.columns()))

    @staticmethod
    def spilled(store: SpillFile, box: Box) -> "Outlines":
        return Outlines.taken_from(piece_from_bytes(store.content(box)))

    @staticmethod
    def concatenated(parts: Iterable["Outlines"]) -> "Outlines":
        every = [Outlines(np.empty(0, object), np.empty(0)), *parts]
        polygons = np.concatenate([part.polygons for part in every])
        return Outlines(polygons, np.concatenate([part.scores for part in every]))


def stored_outlines(store: SpillFile) -> Iterator[Outlines]:
    return (Outlines.spilled(store, box) for box in store.boxes)
