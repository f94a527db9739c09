"""Reading a label mask, by what its values mean, as if it were an image."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from rasterio.io import DatasetReader

from rsgeo.arrays import Array
from rsgeo.errors import DataError
from rsgeo.labels.frames import orientation
from rsgeo.raster.bands import Bands
from rsgeo.raster.georeference import locate
from rsgeo.raster.opening import opened
from rsgeo.raster.reader import GridReader
from rsgeo.raster.source import Source
from rsgeo.raster.stretch import Stretch
from rsgeo.raster.validity import Validity

_SAMPLE_SIDE = 2048
_USUAL_IGNORE = 255
_MOST_CLASSES = 16  # more values than this are the soft edges of one class, or numbered objects
_MOST_COVERED = 0.9
_LISTED = 8
_VALUE = re.compile(r"(ignore=)?(\d+)(?:-(\d+))?|#([0-9a-f]{6})")


class MaskReader(GridReader):
    min_hole = 1  # in a mask even a speck of nodata is meant, and its value is no label


@dataclass(frozen=True)
class MaskValues(Stretch):
    """Shows the class as 255 and all else as 0."""

    ranges: tuple[tuple[float, float], ...] = ()  # of grey values, or of colours as 0xRRGGBB
    read_as: Literal["grey", "colour", "brightness"] = "grey"

    def apply(self, values: Array) -> Array:
        codes = _codes(values, self.read_as)
        is_class = np.zeros(codes.shape, bool)
        for low, high in self.ranges:
            is_class |= (codes >= low) & (codes <= high)
        return np.repeat(is_class[None] * np.uint8(255), len(values), axis=0)


def mask_source(path: Path, image: Source, asked: str | None = None) -> Source:
    """The mask as a source that reads 255 on what is labelled. `asked` is --mask-values."""
    with opened(path) as dataset:
        if dataset.crs and image.georeference.crs and not dataset.transform.is_identity:
            place = locate(dataset, None, None)
        else:
            _require_same_frame(path, dataset, image)
            place = image.georeference
        meaning, ignored = _parsed(asked, dataset) if asked else _evident(path, dataset)
        return replace(
            image,
            name=str(path),
            origin=path,
            width=dataset.width,
            height=dataset.height,
            georeference=place,
            bands=Bands(_indexes(dataset)),
            validity=Validity(nodata=ignored),
            stretch=meaning,
        )


def class_value(path: Path) -> str | None:
    """The one exact value that marks the class in this mask, in words, if there is one."""
    with opened(path) as dataset:
        meaning = _evident(path, dataset)[0]
    if meaning.read_as == "brightness" or not meaning.ranges:
        return None
    return _in_words(meaning.ranges[0][0], meaning.read_as)


def _require_same_frame(path: Path, dataset: DatasetReader, image: Source) -> None:
    if orientation(Path(image.name)) != orientation(path):
        raise DataError(
            f"{image.name} is marked to be shown turned (EXIF orientation), so its mask "
            f"{path.name} may be drawn either way up. Save the image again without that mark."
        )
    if dataset.shape != (image.height, image.width):
        raise DataError(
            f"The mask {path} is {dataset.width} by {dataset.height} pixels, but its image is "
            f"{image.width} by {image.height}. Make them the same size, or georeference both."
        )


def _evident(path: Path, dataset: DatasetReader) -> tuple[MaskValues, float | None]:
    """Only 0 for background and one other value for the class can be read without being told."""
    shape = (len(_indexes(dataset)), *(min(side, _SAMPLE_SIDE) for side in dataset.shape))
    sample = dataset.read(_indexes(dataset), out_shape=shape)
    read_as: Literal["grey", "colour"] = "colour" if (sample != sample[0]).any() else "grey"
    values, counts = np.unique(_codes(sample, read_as), return_counts=True)
    # Masks are often saved with their background, or their class, declared as nodata.
    has_others = ((values != dataset.nodata) & (values != 0)).any()
    ignored = dataset.nodata if dataset.nodata and (has_others or dataset.nodata != 255) else None
    is_marked = (values != 0) & (values != ignored) & ~np.isnan(values)
    marks = values[is_marked].tolist()
    meaning = None
    if dataset.driver == "JPEG" or len(marks) > _MOST_CLASSES:
        brightness = sample.max(axis=0)
        lit = brightness[brightness > 50]
        is_soft = np.mean(lit > 200) > 0.35 if lit.size else dataset.driver == "JPEG"
        if is_soft and brightness.max() <= 255:
            meaning = MaskValues(ranges=((128, 255),), read_as="brightness")
    elif len(marks) <= 1:
        meaning = MaskValues(ranges=tuple((m, m) for m in marks), read_as=read_as)
    # With a white background, it is the black that marks the class.
    if meaning and (len(values) == 1 or meaning.apply(sample).mean() < 255 * _MOST_COVERED):
        return meaning, ignored
    common = np.argsort(-counts)[:_LISTED]
    found = [f"{_in_words(values[n], read_as)} ({counts[n] / counts.sum():.0%})" for n in common]
    raise DataError(
        f"The mask {path} holds several classes, or an unusual background: {', '.join(found)}"
        f"{' and more' * (len(values) > _LISTED)}. Name the values of the class with --mask-values."
    )


def _parsed(text: str, dataset: DatasetReader) -> tuple[MaskValues, float | None]:
    ranges, ignored = [], dataset.nodata or _USUAL_IGNORE
    words = re.sub(r"\s", "", text.lower()).split(",")
    if dataset.count >= 3 and len(words) == 3 and all(w.isdigit() and int(w) < 256 for w in words):
        words = ["#" + bytes(map(int, words)).hex()]
    for word in words:
        if not (match := _VALUE.fullmatch(word)):
            raise DataError(
                f"--mask-values takes values such as 1, 1-99, #ff0000 or ignore=9, not {word!r}."
            )
        if match[1]:
            ignored = int(match[2])
        elif match[4]:
            if dataset.count < 3:
                raise DataError(f"{dataset.name} has numbers, not colours such as {word}.")
            ranges.append((int(match[4], 16),) * 2)
        else:
            ranges.append((int(match[2]), int(match[3] or match[2])))
    if "#" in "".join(words):
        return MaskValues(ranges=tuple(ranges), read_as="colour"), None
    # If black marks the class, then white is the background.
    is_class = any(low <= ignored <= high or (low, ignored) == (0, 255) for low, high in ranges)
    return MaskValues(ranges=tuple(ranges)), None if is_class else ignored


def _indexes(dataset: DatasetReader) -> tuple[int, ...]:
    return (1, 2, 3) if dataset.count >= 3 else (1,)


def _codes(values: Array, read_as: str) -> Array:
    if read_as == "colour":
        return np.tensordot([2**16, 2**8, 1], values.astype(np.int64), 1)
    return values.max(axis=0) if read_as == "brightness" else values[0]


def _in_words(code: float, read_as: str) -> str:
    return f"#{int(code):06x}" if read_as == "colour" else f"{code:g}"
