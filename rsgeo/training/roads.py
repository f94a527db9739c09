"""The recipe for a new road model."""

from rsgeo.models.card import Card
from rsgeo.training import road_objective
from rsgeo.training.loop import Objective

OBJECTIVE = Objective(
    road_objective.road_loss, road_objective.tally, road_objective.score, road_objective.SCORE_NAME
)

NEW_CARD = Card(
    name="a road model",
    task="roads",
    architecture="compact",
    settings={"widths": [32, 64, 96, 128], "dilations": [[], [1, 2], [2, 4], []]},
    classes=["road"],
    gsd=1.0,
    gsd_range=[0.02, 2.5],
    window=768,
    overlap=64,
    size_multiple=32,
    stride=2,
    mean=[0.485, 0.456, 0.406],
    std=[0.229, 0.224, 0.225],
    thresholds={"road": 0.5},
)
