"""What a road network is trained towards."""

from collections.abc import Mapping
from dataclasses import astuple
from typing import Any

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from rsgeo.arrays import Array
from rsgeo.engine.field import Patch
from rsgeo.metrics.overlap import Overlap
from rsgeo.models.card import Card
from rsgeo.training.augment import Turn, overgrown
from rsgeo.training.objective import Objective
from rsgeo.training.pack import BACKGROUND, CENTRE, ROAD, Chip
from rsgeo.training.roads.validation import RoadTally, best_threshold, place_scores

# The last two are whole numbers of DINOv2's tiles and of Swin's windows.
_CROPS = {"compact": 288, "pyramid": 256, "dbswint": 224}
_MAX_ZOOM = 1.4
_SHARE_OVERGROWN = 0.25
_CENTRE_RECALL_WEIGHT = 0.3
_CASE_M = 50.0  # of road, which is found or missed much as one object is
_DISTILLATION_WEIGHT = 4.0


class RoadObjective(Objective):
    """A target has two planes: the label codes, and the teachers' answer."""

    score_name = "line F1 and APLS"
    colour_strengths = (0.3, 0.6, 1.0)

    def crop(self, chip: Chip, random: Generator) -> tuple[Array, Array] | None:
        turn = Turn.at_random(chip, _CROPS[self.card.architecture], _MAX_ZOOM, random)
        codes = turn.labels(chip.labels, cv2.BORDER_REFLECT)
        answer = np.zeros_like(codes)
        if chip.answer is not None:
            answer = turn.labels(chip.answer, cv2.BORDER_REFLECT)
        # Empty ground teaches little, so most of it is drawn again.
        if random.random() > 0.3 + np.mean((codes >= ROAD) | (answer > 128)) / 0.1:
            return None
        image = turn.image(chip.image, cv2.BORDER_REFLECT)
        if random.random() < _SHARE_OVERGROWN:
            image = overgrown(image, (codes == CENTRE) | (answer > 200), random)
        return image, np.dstack([codes, answer])

    def forward(self, raw: Tensor, targets: Tensor) -> Tensor:
        codes, answers = targets.unbind(3)
        return self._label_loss(raw[:, 0], codes) + self._distillation_loss(raw[:, 0], answers)

    def answer(self, patch: Patch, chip: Chip, teacher: Card) -> Array:
        stride, (rows, columns) = self.card.stride, chip.labels.shape
        probability = cv2.resize(patch.values[0], None, fx=stride, fy=stride)[:rows, :columns]
        return (1 + 254 * probability) * chip.shown()

    def tally(self, patch: Patch, chip: Chip) -> RoadTally:
        return RoadTally.of(patch, chip, self.card)

    def scores(self, tallies: list[RoadTally], card: Card) -> dict[str, float]:
        return place_scores(tallies, card, card.thresholds["road"])

    def evidence(self, tallies: list[RoadTally]) -> tuple[float, str]:
        metres = sum(tally.true_m for tally in tallies)
        return metres / _CASE_M, f"{metres:,.0f} m of road"

    def completeness(self, tallies: list[RoadTally]) -> dict[str, Overlap]:
        scored = (tally.scored(self.card, self.card.thresholds["road"]) for tally in tallies)
        lines = sum((each.lines for each in scored), Overlap())
        return {"road": Overlap(*(metres / _CASE_M for metres in astuple(lines)))}

    def calibration(self, tallies: Mapping[str, list[RoadTally]]) -> dict[str, Any]:
        return {"thresholds": {"road": best_threshold(tallies, self.card)}}

    def _label_loss(self, logits: Tensor, codes: Tensor) -> Tensor:
        """Cross-entropy and Dice, plus recall of the centreline, where a miss cuts the network."""
        is_road = (codes == ROAD) | (codes == CENTRE)
        known, road, centre = self._pooled(
            is_road | (codes == BACKGROUND), is_road, codes == CENTRE
        )
        guess = logits.sigmoid()
        dice = (2 * (guess * road).sum() + 1) / ((guess * known).sum() + road.sum() + 1)
        recall = ((guess * centre).sum() + 1) / (centre.sum() + 1)
        entropy = _cross_entropy(logits, road, known)
        return 2 * entropy + (1 - dice) + _CENTRE_RECALL_WEIGHT * (1 - recall)

    def _distillation_loss(self, logits: Tensor, answers: Tensor) -> Tensor:
        answered, road = self._pooled(answers > 0, (answers.clamp(min=1) - 1) / 254)
        return _DISTILLATION_WEIGHT * answered.mean() * _cross_entropy(logits, road, answered)

    def _pooled(self, *planes: Tensor) -> tuple[Tensor, ...]:
        stacked = torch.stack([plane.float() for plane in planes], dim=1)
        return functional.avg_pool2d(stacked, self.card.stride).unbind(1)


def _cross_entropy(logits: Tensor, road: Tensor, known: Tensor) -> Tensor:
    """`road` and `known` are shares of each output pixel."""
    total = functional.binary_cross_entropy_with_logits(
        logits, road / known.clamp(min=1e-6), weight=known, reduction="sum"
    )
    return total / known.sum().clamp(min=1)
