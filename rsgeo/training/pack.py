"""The chip pack: a zip of JPEG chips, PNG labels and an index. Reading it needs no GDAL."""

import json
import zipfile
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from rsgeo.arrays import Array
from rsgeo.errors import DataError
from rsgeo.files import staged

FORMAT_VERSION = 1
_INDEX = "index.json"
_JPEG = [
    cv2.IMWRITE_JPEG_QUALITY, 96,
    cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444,
]  # fmt: skip
_DECODED_CHIPS = 1024


@dataclass(frozen=True)
class Chip:
    place: str
    split: str
    image: Array  # (rows, columns, 3) uint8 RGB
    labels: Array  # (rows, columns) uint8, in the task's own codes; 0 is unlabelled


@dataclass(frozen=True)
class Entry:
    place: str
    split: str
    labelled_pixels: int


def write_pack(path: Path, task: str, gsd: float, chips: Iterable[Chip]) -> None:
    entries: list[Entry] = []
    with staged(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        for number, chip in enumerate(chips):
            image = cv2.cvtColor(chip.image, cv2.COLOR_RGB2BGR)
            archive.writestr(f"{number}.jpg", cv2.imencode(".jpg", image, _JPEG)[1].tobytes())
            archive.writestr(f"{number}.png", cv2.imencode(".png", chip.labels)[1].tobytes())
            entries.append(Entry(chip.place, chip.split, int(np.count_nonzero(chip.labels))))
        index = {"format_version": FORMAT_VERSION, "task": task, "gsd": gsd}
        archive.writestr(_INDEX, json.dumps(index | {"chips": [asdict(e) for e in entries]}))


class Pack:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            self._archive = zipfile.ZipFile(path)
            index = json.loads(self._archive.read(_INDEX))
            if index["format_version"] > FORMAT_VERSION:
                raise DataError(f"{path} was packed by a later rsgeo. Upgrade rsgeo.")
            self.task: str = index["task"]
            self.gsd: float = index["gsd"]
            self.entries = [Entry(**entry) for entry in index["chips"]]
        except (OSError, zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
            raise DataError(f"{path} is not an rsgeo chip pack ({error}).") from error
        self.chip = lru_cache(_DECODED_CHIPS)(self._decode)

    def numbers(self, split: str) -> list[int]:
        return [number for number, entry in enumerate(self.entries) if entry.split == split]

    def close(self) -> None:
        self._archive.close()

    def _decode(self, number: int) -> Chip:
        entry = self.entries[number]
        image = cv2.cvtColor(self._picture(f"{number}.jpg"), cv2.COLOR_BGR2RGB)
        return Chip(entry.place, entry.split, image, self._picture(f"{number}.png"))

    def _picture(self, name: str) -> Array:
        try:
            content = np.frombuffer(self._archive.read(name), np.uint8)
        except (zipfile.BadZipFile, KeyError) as error:
            raise DataError(f"{self.path} is damaged ({error}).") from error
        picture = cv2.imdecode(content, cv2.IMREAD_UNCHANGED)
        if picture is None:
            raise DataError(f"{self.path} is damaged: {name} is no picture.")
        return picture
