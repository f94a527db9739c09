"""The cards of new counting models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from rsgeo.labels.classes import kind_of
from rsgeo.models.card import Card
from rsgeo.nets.layouts import LARGE_LAYOUTS

_FINEST = 0.02

_LAYOUTS: dict[str, dict[str, Any]] = {
    "compact": {
        "settings": {"widths": [48, 64, 96], "dilations": [[], [1], [2, 4]]},
        "window": 768,
        "overlap": 64,
        "size_multiple": 16,
        "stride": 2,
    },
    "swincounter": {
        "settings": {"depths": [2, 2, 6], "attention_window": 7, "fusion": "msff", "width": 64},
        "window": 448,
        "overlap": 32,
        "size_multiple": 448,
        "stride": 1,
    },
}


def new_card(
    classes: Sequence[str], network: str, settings: Mapping[str, Any], gsd: float | None
) -> Card:
    """`network` is an architecture, or one of the large backbones."""
    if network in LARGE_LAYOUTS:
        layout = _LAYOUTS["compact"] | LARGE_LAYOUTS[network]
    else:
        layout = _LAYOUTS[network] | {"architecture": network}
    card = Card(
        name="a counting model",
        task="count",
        classes=[],
        gsd=_FINEST,
        gsd_range=[_FINEST, _FINEST],
        thresholds={},
        **layout | {"settings": layout["settings"] | dict(settings)},
    )
    return adapted_card(card, classes, gsd or min(kind_of(name).gsd for name in classes))


def adapted_card(card: Card, classes: Sequence[str], gsd: float | None = None) -> Card:
    """The card for other classes. At the same pixel size, known ones keep their settings."""
    if gsd and gsd != card.gsd:
        coarsest = max(min(kind_of(name, gsd).coarsest for name in classes), 1.5 * gsd)
        card = replace(card, gsd=gsd, gsd_range=[min(_FINEST, gsd), coarsest], class_settings={})
    settings = {}
    for name in classes:
        kind = kind_of(name, card.gsd)
        sigma_m = max(kind.sigma_m, 2.5 * card.gsd)
        fresh = {"sigma_m": sigma_m, "density_gain": 1.0}
        settings[name] = card.class_settings.get(name, fresh)
    first = next(iter(card.thresholds.values()), 0.4)  # a new class starts as the first known one
    thresholds = {name: card.thresholds.get(name, first) for name in classes}
    return replace(card, classes=list(classes), thresholds=thresholds, class_settings=settings)
