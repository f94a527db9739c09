"""What a road network is trained towards: its label codes, loss and validation score."""

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rsgeo.arrays import Array

# Stored in chip packs: never renumber.
UNLABELLED, BACKGROUND, ROAD, CENTRE = range(4)

SCORE_NAME = "relaxed F1"
_CENTRE_RECALL_WEIGHT = 0.3
_SLACK_PIXELS = 3


def road_loss(logits: Tensor, codes: Tensor) -> Tensor:
    """Cross-entropy and Dice, plus recall of the centreline, where a miss cuts the network."""
    planes = torch.stack([codes != UNLABELLED, codes >= ROAD, codes == CENTRE], dim=1).float()
    stride = codes.shape[-1] // logits.shape[-1]
    known, road, centre = functional.avg_pool2d(planes, stride).unbind(1)
    logits = logits[:, 0]
    entropy = functional.binary_cross_entropy_with_logits(
        logits, road / known.clamp(min=1e-6), weight=known, reduction="sum"
    ) / known.sum().clamp(min=1)
    probability = logits.sigmoid()
    dice = (2 * (probability * road).sum() + 1) / ((probability * known).sum() + road.sum() + 1)
    recall = ((probability * centre).sum() + 1) / (centre.sum() + 1)
    return 2 * entropy + (1 - dice) + _CENTRE_RECALL_WEIGHT * (1 - recall)


def tally(probability: Array, codes: Array) -> Array:
    """Counts for `score`: predicted pixels near a road, and centre pixels near a prediction."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * _SLACK_PIXELS + 1,) * 2)
    predicted = (probability[0] > 0.5) & (codes != UNLABELLED)
    centre = codes == CENTRE
    near_road = cv2.dilate((codes >= ROAD).view(np.uint8), disc) > 0
    near_predicted = cv2.dilate(predicted.view(np.uint8), disc) > 0
    masks = (predicted & near_road, predicted, centre & near_predicted, centre)
    return np.array([np.count_nonzero(mask) for mask in masks])


def score(counts: Array) -> float:
    precision, recall = counts[0] / max(counts[1], 1), counts[2] / max(counts[3], 1)
    return float(2 * precision * recall / max(precision + recall, 1e-9))
