"""Precision, recall, F1 and IoU, from amounts that add up over images."""

from dataclasses import dataclass

import numpy as np

from rsgeo.arrays import Array


@dataclass(frozen=True)
class Overlap:
    """How much of the prediction is right, and how much of the truth was found."""

    right: float = 0
    predicted: float = 0
    found: float = 0
    true: float = 0

    def __add__(self, other: "Overlap") -> "Overlap":
        return Overlap(
            self.right + other.right,
            self.predicted + other.predicted,
            self.found + other.found,
            self.true + other.true,
        )

    @property
    def precision(self) -> float:
        return self._share(self.right, self.predicted)

    @property
    def recall(self) -> float:
        return self._share(self.found, self.true)

    @property
    def f1(self) -> float:
        return harmonic_mean(self.precision, self.recall)

    @property
    def iou(self) -> float:
        return self._share(self.right, self.predicted + self.true - self.right)

    def _share(self, part: float, whole: float) -> float:
        """Finding nothing is perfect only where there is nothing."""
        return part / whole if whole else float(not self.predicted and not self.true)


def harmonic_mean(one: float, other: float) -> float:
    return 2 * one * other / (one + other) if one + other else 0.0


def pixel_overlap(predicted: Array, true: Array) -> Overlap:
    both, predicted_count, true_count = (
        int(np.count_nonzero(mask)) for mask in (predicted & true, predicted, true)
    )
    return Overlap(both, predicted_count, both, true_count)
