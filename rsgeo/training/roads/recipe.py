"""The cards of new road models."""

from collections.abc import Mapping
from typing import Any

from rsgeo.models.card import Card
from rsgeo.nets.layouts import LARGE_LAYOUTS

_LAYOUTS: dict[str, dict[str, Any]] = {
    "compact": {
        "settings": {
            "widths": [32, 96, 128, 128],
            "dilations": [[1], [1, 2, 4], [2, 4, 1, 3], [1, 2]],
        },
        "window": 768,
        "size_multiple": 32,
    },
    "dbswint": {
        "settings": {"patch_sizes": [4, 8], "fusion": "aff"},
        "window": 448,
        "size_multiple": 448,
    },
}


def new_card(network: str, settings: Mapping[str, Any]) -> Card:
    """`network` is an architecture, or one of the large backbones."""
    layout = LARGE_LAYOUTS.get(network) or _LAYOUTS[network] | {"architecture": network}
    return Card(
        name="a road model",
        task="roads",
        classes=["road"],
        gsd=1.0,
        gsd_range=[0.02, 2.5],
        overlap=64,
        stride=2,
        thresholds={"road": 0.45},
        **layout | {"settings": layout["settings"] | dict(settings)},
    )
