"""What a road network is trained towards."""

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from rsgeo.arrays import Array
from rsgeo.metrics.overlap import Overlap
from rsgeo.training.augment import Turn, overgrown
from rsgeo.training.objective import Objective
from rsgeo.training.pack import CENTRE, ROAD, UNLABELLED, Chip

_CROPS = {"compact": 288, "dbswint": 224}  # the second is a whole number of Swin's windows
_MAX_ZOOM = 1.4
_SHARE_OVERGROWN = 0.25
_CENTRE_RECALL_WEIGHT = 0.3
_SLACK_PIXELS = 3


class RoadObjective(Objective):
    score_name = "relaxed F1"
    colour_strengths = (0.3, 0.6, 1.0)

    def crop(self, chip: Chip, random: Generator) -> tuple[Array, Array] | None:
        turn = Turn.at_random(chip, _CROPS[self.card.architecture], _MAX_ZOOM, random)
        codes = turn.labels(chip.labels, cv2.BORDER_REFLECT)
        # Empty ground teaches little, so most of it is drawn again.
        if random.random() > 0.3 + np.mean(codes >= ROAD) / 0.1:
            return None
        image = turn.image(chip.image, cv2.BORDER_REFLECT)
        if random.random() < _SHARE_OVERGROWN:
            image = overgrown(image, codes == CENTRE, random)
        return image, codes

    def forward(self, raw: Tensor, targets: Tensor) -> Tensor:
        """Cross-entropy and Dice, plus recall of the centreline, where a miss cuts the network."""
        planes = torch.stack([targets != UNLABELLED, targets >= ROAD, targets == CENTRE], dim=1)
        known, road, centre = functional.avg_pool2d(planes.float(), self.card.stride).unbind(1)
        logits = raw[:, 0]
        entropy = functional.binary_cross_entropy_with_logits(
            logits, road / known.clamp(min=1e-6), weight=known, reduction="sum"
        ) / known.sum().clamp(min=1)
        guess = logits.sigmoid()
        dice = (2 * (guess * road).sum() + 1) / ((guess * known).sum() + road.sum() + 1)
        recall = ((guess * centre).sum() + 1) / (centre.sum() + 1)
        return 2 * entropy + (1 - dice) + _CENTRE_RECALL_WEIGHT * (1 - recall)

    def tally(self, field: Array, chip: Chip) -> Overlap:
        """Predicted pixels near a road, and centre pixels near a prediction."""
        codes, stride = chip.labels, self.card.stride
        probability = cv2.resize(field[0], None, fx=stride, fy=stride)[
            : len(codes), : codes.shape[1]
        ]
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _SLACK_PIXELS + 1,) * 2)
        predicted = (probability > 0.5) & (codes != UNLABELLED)
        centre = codes == CENTRE
        near_road = cv2.dilate((codes >= ROAD).view(np.uint8), disc) > 0
        near_predicted = cv2.dilate(predicted.view(np.uint8), disc) > 0
        masks = (predicted & near_road, predicted, centre & near_predicted, centre)
        return Overlap(*(int(np.count_nonzero(mask)) for mask in masks))

    def score(self, tallies: list[Overlap]) -> float:
        return sum(tallies, Overlap()).f1
