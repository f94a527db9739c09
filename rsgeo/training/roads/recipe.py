"""The card of a new road model."""

from rsgeo.models.card import Card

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
    thresholds={"road": 0.55},
)
