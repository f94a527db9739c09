"""Drawing batches of crops from a pack."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from rsgeo.arrays import Array
from rsgeo.errors import DataError
from rsgeo.training.augment import restyled, turned_crop
from rsgeo.training.pack import Pack

CROP = 256


class Batches:
    """A batch depends on the seed and its step alone, so a resumed run sees the same ones."""

    def __init__(self, pack: Pack, size: int, seed: int, weights: Mapping[str, float]) -> None:
        self._pack, self._size, self._seed = pack, size, seed
        self._numbers = pack.numbers("train")
        entries = [pack.entries[number] for number in self._numbers]
        areas: Counter[str] = Counter()
        for entry in entries:
            areas[entry.place] += entry.labelled_pixels
        if unknown := sorted(set(weights) - set(areas)):
            raise DataError(f"--weight names {unknown[0]!r}; the places are {', '.join(areas)}.")
        # A place's share grows with the root of its area, so that small places are heard.
        chances = np.array(
            [e.labelled_pixels * weights.get(e.place, 1) / areas[e.place] ** 0.5 for e in entries]
        )
        self._chances = chances / chances.sum()

    def at(self, step: int) -> tuple[Tensor, Tensor]:
        random = np.random.default_rng([self._seed, step])
        crops = [restyled(*self._crop(random), random) for _ in range(self._size)]
        images, labels = (torch.from_numpy(np.stack(part)) for part in zip(*crops, strict=True))
        return images.permute(0, 3, 1, 2), labels

    def _crop(self, random: Generator) -> tuple[Array, Array]:
        """Empty ground teaches little, so most of it is drawn again."""
        for number in random.choice(self._numbers, 3, p=self._chances).tolist():
            image, labels = turned_crop(self._pack.chip(number), CROP, random)
            if random.random() < 0.25 + np.mean(labels > 1) / 0.1:
                break
        return image, labels
