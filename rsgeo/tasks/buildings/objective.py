"""What a building network is trained towards: each roof, and its core."""

from collections.abc import Mapping
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from rsgeo.arrays import Array
from rsgeo.data.pack import BACKGROUND, CORE, FOREGROUND, MERGED, Chip
from rsgeo.engine.field import Patch
from rsgeo.metrics.overlap import Overlap
from rsgeo.models.card import Card
from rsgeo.tasks.buildings.clearing import with_cleared_plots
from rsgeo.tasks.buildings.validation import (
    OutlineValStats,
    best_threshold,
    place_scores,
    total_scores,
)
from rsgeo.training.segmentation import SegmentationObjective, cross_entropy

_CROP = 192
_GAP_PIXELS = 5  # of the output; cores that lie nearer together have a gap worth learning
_GAP_WEIGHT = 0.3
_SHARE_WITH_CLEARED_PLOTS = 0.2


class BuildingObjective(SegmentationObjective):
    score_name = "mean of polygon F1 and pixel IoU"
    colour_strengths = (0.25, 0.5, 0.9)
    max_validation_chips = 120

    @property
    def crop_side(self) -> int:
        """A roof needs less context than a road, and small crops put more places in a batch."""
        return self.card.fitting_side(_CROP)

    def augment(self, image: Array, target: Array, random: Generator) -> tuple[Array, Array]:
        if random.random() < _SHARE_WITH_CLEARED_PLOTS:
            image, target = with_cleared_plots(image, target, random)
        return super().augment(image, target, random)

    def forward(self, raw: Tensor, targets: Tensor) -> Tensor:
        codes, *answers = targets.unbind(3)
        roofs = torch.where((codes == CORE) | (codes == MERGED), FOREGROUND, codes)
        cores = torch.where(
            codes == CORE, FOREGROUND, torch.where(codes == FOREGROUND, BACKGROUND, codes)
        )
        loss = self.label_loss(raw[:, 0], roofs) + self.label_loss(raw[:, 1], cores)
        taught = sum(map(self.distillation_loss, raw.unbind(1), answers))
        return loss + _GAP_WEIGHT * self._gap_loss(raw[:, 1], cores) + taught

    def can_learn_from(self, teacher: Card) -> bool:
        return (teacher.classes, teacher.gsd) == (self.card.classes, self.card.gsd)

    def val_stats(self, patch: Patch, chip: Chip) -> OutlineValStats:
        return OutlineValStats(patch, chip, self.card.stride)

    def scores(self, stats: list[OutlineValStats], card: Card) -> dict[str, float]:
        return place_scores(stats, card.thresholds[card.classes[0]])

    def evidence(self, stats: list[OutlineValStats]) -> tuple[float, str]:
        count = total_scores(stats, self._threshold).polygons.true
        return count, f"{count:,} outlines"

    def completeness(self, stats: list[OutlineValStats]) -> dict[str, Overlap]:
        return {self.card.classes[0]: total_scores(stats, self._threshold).polygons}

    def calibration(self, stats: Mapping[str, list[OutlineValStats]]) -> dict[str, Any]:
        return {"thresholds": {self.card.classes[0]: best_threshold(stats, self._threshold)}}

    @property
    def _threshold(self) -> float:
        return self.card.thresholds[self.card.classes[0]]

    def _gap_loss(self, logits: Tensor, cores: Tensor) -> Tensor:
        """A few wrong pixels between two cores make one building of two."""
        core, outside = self.pooled(cores == FOREGROUND, cores == BACKGROUND)

        def widened(planes: Tensor) -> Tensor:
            return functional.max_pool2d(planes, _GAP_PIXELS, 1, _GAP_PIXELS // 2)

        gaps = -widened(-widened(core)) * outside.floor()
        return cross_entropy(logits, torch.zeros_like(gaps), gaps)
