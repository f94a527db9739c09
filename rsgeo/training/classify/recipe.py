"""The cards of new scene models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from rsgeo.models.card import Card

_SIDE = 224
_USUAL_CELL_M = 150.0
_FINEST, _COARSEST = 0.02, 30.0

_LAYOUTS: dict[str, dict[str, Any]] = {
    "compact": {"architecture": "compact-scenes", "settings": {"depths": [2, 2, 4]}, "stride": 32},
    "stmsf": {
        "architecture": "stmsf",
        "settings": {"depths": [2, 2, 6, 2], "pyramid": "sapn", "width": 64},
        "stride": 16,
    },
}


def new_card(architecture: str, settings: Mapping[str, Any]) -> Card:
    layout = _LAYOUTS[architecture]
    return Card(
        name="a scene model",
        task="classify",
        classes=[],
        gsd=_USUAL_CELL_M / _SIDE,
        gsd_range=[_FINEST, _COARSEST],
        window=_SIDE,
        overlap=0,
        size_multiple=_SIDE,
        thresholds={},
        **layout | {"settings": layout["settings"] | dict(settings)},
    )


def adapted_card(card: Card, classes: Sequence[str], gsd: float) -> Card:
    return replace(
        card,
        classes=list(classes),
        gsd=gsd,
        gsd_range=[min(_FINEST, gsd), max(_COARSEST, gsd)],
        thresholds=dict.fromkeys(classes, 0.0),  # the best label is written however low its score
        class_settings={},
    )
