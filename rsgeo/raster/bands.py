"""Which bands of a file are its red, green and blue."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from rasterio.enums import ColorInterp
from rasterio.io import DatasetReader

from rsgeo.arrays import Array
from rsgeo.errors import RasterError

_COLOURS = ("red", "green", "blue")
_USUAL_ANSWERS = {
    4: "1,2,3 for NAIP and most aerial cameras, 3,2,1 for most four-band satellites",
    5: "3,2,1 for MicaSense and RapidEye",
    8: "5,3,2 for WorldView, 6,4,2 for PlanetScope",
}


@dataclass(frozen=True)
class Bands:
    """One grey or paletted band, or red, green and blue, counted from 1."""

    indexes: tuple[int, ...]
    palette: Array | None = None  # (4, entries): red, green, blue, alpha


def choose_bands(dataset: DatasetReader, asked: Sequence[int] | None) -> Bands:
    indexes = _checked(dataset, asked) if asked else _from_tags(dataset)
    if dataset.dtypes[indexes[0] - 1].startswith("complex"):
        raise RasterError(f"{dataset.name} holds complex numbers. rsgeo reads optical imagery.")
    if len(indexes) == 1 and dataset.colorinterp[indexes[0] - 1] == ColorInterp.palette:
        palette = np.zeros((4, 256 if dataset.dtypes[0] == "uint8" else 65536), np.uint8)
        for entry, colour in dataset.colormap(indexes[0]).items():
            palette[:, entry] = colour
        return Bands(indexes, palette)
    return Bands(indexes)


def _checked(dataset: DatasetReader, asked: Sequence[int]) -> tuple[int, ...]:
    if len(asked) not in (1, 3) or not all(1 <= index <= dataset.count for index in asked):
        raise RasterError(
            f"--bands takes three band numbers (red,green,blue) or one (grey), from 1 to "
            f"{dataset.count} for {dataset.name}."
        )
    return tuple(asked)


def _from_tags(dataset: DatasetReader) -> tuple[int, ...]:
    tags = [tag.name for tag in dataset.colorinterp]
    descriptions = [(text or "").strip().lower() for text in dataset.descriptions]
    # Descriptions come first: someone wrote them, while GDAL tags any three bytes as RGB.
    for names in (descriptions, tags):
        if all(colour in names for colour in _COLOURS):
            return tuple(names.index(colour) + 1 for colour in _COLOURS)
    pictured = tuple(index for index, tag in enumerate(tags, 1) if tag != "alpha")
    if len(pictured) in (1, 3):
        return pictured
    usual = _USUAL_ANSWERS.get(len(pictured), "3,2,1")
    raise RasterError(
        f"{dataset.name} has {dataset.count} bands and does not say which are red, green and "
        f"blue. Name them with --bands (usually {usual})."
    )
