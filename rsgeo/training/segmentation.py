"""Training a network to mark the pixels of one class."""

from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from rsgeo.arrays import Array
from rsgeo.data.pack import BACKGROUND, CENTRE, FOREGROUND, UNLABELLED, Chip
from rsgeo.engine.field import Patch
from rsgeo.metrics.overlap import Overlap, pixel_overlap
from rsgeo.models.card import Card
from rsgeo.training.augment import RandomAffine
from rsgeo.training.objective import Objective

# The last two are whole numbers of DINOv2's tiles and of Swin's windows.
_CROPS = {"compact": 288, "pyramid": 256, "dbswint": 224}
_MAX_ZOOM = 1.4
_DISTILLATION_WEIGHT = 4.0
_CASE_PIXELS = 400  # of foreground, which is found or missed much as one object is


class SegmentationObjective(Objective):
    """A target holds the label codes, and then the teachers' answer in each channel."""

    score_name = "pixel IoU"
    colour_strengths = (0.3, 0.6, 1.0)

    @property
    def crop_side(self) -> int:
        return _CROPS[self.card.architecture]

    def crop(self, chip: Chip, random: Generator) -> tuple[Array, Array] | None:
        affine = RandomAffine.at_random(chip, self.crop_side, _MAX_ZOOM, random)
        codes = affine.labels(chip.labels, cv2.BORDER_REFLECT)
        answers = [np.zeros_like(codes)] * self.card.channels
        if chip.answer is not None:
            planes = np.split(chip.answer, len(answers))
            answers = [affine.labels(plane, cv2.BORDER_REFLECT) for plane in planes]
        # Empty ground teaches little, so most of it is drawn again.
        if random.random() > 0.3 + np.mean((codes >= FOREGROUND) | (answers[0] > 128)) / 0.1:
            return None
        return affine.image(chip.image, cv2.BORDER_REFLECT), np.dstack([codes, *answers])

    def forward(self, raw: Tensor, targets: Tensor) -> Tensor:
        codes, answers = targets.unbind(3)
        return self.label_loss(raw[:, 0], codes) + self.distillation_loss(raw[:, 0], answers)

    def label_loss(self, logits: Tensor, codes: Tensor) -> Tensor:
        """Cross-entropy and Dice."""
        is_class = (codes == FOREGROUND) | (codes == CENTRE)
        known, wanted = self.pooled(is_class | (codes == BACKGROUND), is_class)
        guess = logits.sigmoid()
        dice = (2 * (guess * wanted).sum() + 1) / ((guess * known).sum() + wanted.sum() + 1)
        return 2 * cross_entropy(logits, wanted, known) + (1 - dice)

    def answer(self, patch: Patch, chip: Chip, teacher: Card) -> Array:
        return planes_as_answer(patch, chip, self.card.stride)

    def val_stats(self, patch: Patch, chip: Chip) -> Any:
        threshold = self.card.thresholds[self.card.classes[0]]
        found = _on_chip(patch.values[0], chip, self.card.stride) >= threshold
        return pixel_overlap(found & (chip.labels != UNLABELLED), chip.labels >= FOREGROUND)

    def scores(self, stats: list[Any], card: Card) -> dict[str, float]:
        return {self.score_name: sum(stats, Overlap()).iou}

    def evidence(self, stats: list[Any]) -> tuple[float, str]:
        pixels = sum(each.true for each in stats)
        return pixels / _CASE_PIXELS, f"{pixels * self.card.gsd**2:,.0f} m²"

    def pooled(self, *planes: Tensor) -> tuple[Tensor, ...]:
        """Each plane's mean within the network's output pixels."""
        stacked = torch.stack([plane.float() for plane in planes], dim=1)
        return functional.avg_pool2d(stacked, self.card.stride).unbind(1)

    def distillation_loss(self, logits: Tensor, answers: Tensor) -> Tensor:
        answered, wanted = self.pooled(answers > 0, (answers.clamp(min=1) - 1) / 254)
        return _DISTILLATION_WEIGHT * answered.mean() * cross_entropy(logits, wanted, answered)


def planes_as_answer(patch: Patch, chip: Chip, stride: int) -> Array:
    """Probabilities from 1 to 255, one channel below another."""
    shown = chip.shown()
    return np.vstack([(1 + 254 * _on_chip(plane, chip, stride)) * shown for plane in patch.values])


def _on_chip(plane: Array, chip: Chip, stride: int) -> Array:
    rows, columns = chip.labels.shape
    return cv2.resize(plane, None, fx=stride, fy=stride)[:rows, :columns]


def cross_entropy(logits: Tensor, wanted: Tensor, known: Tensor) -> Tensor:
    """`wanted` and `known` are shares of each output pixel."""
    total = functional.binary_cross_entropy_with_logits(
        logits, wanted / known.clamp(min=1e-6), weight=known, reduction="sum"
    )
    return total / known.sum().clamp(min=1)
