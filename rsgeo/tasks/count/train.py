"""Training counting models."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rsgeo.data.pack import Pack
from rsgeo.errors import UsageError
from rsgeo.messages import option
from rsgeo.models.card import Card
from rsgeo.tasks.count.objective import CountObjective
from rsgeo.tasks.count.peaks import WIDEST_SIGMAS
from rsgeo.tasks.count.sizes import KNOWN_CLASSES, size_of
from rsgeo.tasks.count.spec import CountTrainOptions
from rsgeo.tasks.trainer import LabelledChips, Trainer, files_of

_FINEST = 0.02

_LAYOUTS: dict[str, dict[str, Any]] = {
    "compact": {
        "settings": {"widths": [48, 80, 96, 96], "dilations": [[], [1], [2, 4], [1]]},
        "window": 768,
        "overlap": 64,
        "size_multiple": 32,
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
_CARD_FIELDS = {"classes": [], "gsd": _FINEST, "gsd_range": [_FINEST, _FINEST], "thresholds": {}}


class CountTrainer(Trainer[CountTrainOptions]):
    card_fields, layouts = _CARD_FIELDS, _LAYOUTS

    def objective(self, card: Card) -> CountObjective:
        loss, is_swin = self.options.loss, card.architecture == "swincounter"
        if loss and not is_swin:
            raise UsageError(f"{option('loss')} is for {option('architecture', 'swincounter')}.")
        gives_logits = card.settings.get("logits", not is_swin)
        if loss and gives_logits != (loss == "entropy-dice"):
            raise UsageError(
                f"{card.name} was trained with another kind of loss. Leave out {option('loss')}."
            )
        return CountObjective(card, loss or ("entropy-dice" if gives_logits else "balanced-mse"))

    def card_for(self, pack: Pack) -> Card:
        return self._card(pack.classes, pack.gsd)

    def known_classes(self, card: Card) -> list[str]:
        is_counter = self.parent and self.parent.card.task == "count"
        return super().known_classes(card) if is_counter else []

    def read_labels(self, data: Sequence[Path]) -> LabelledChips:
        from rsgeo.data.chips import cut_chips, for_training
        from rsgeo.data.examples import find_examples
        from rsgeo.data.objects import ObjectLabels
        from rsgeo.tasks.count.targets import object_chips

        options, reading = self.options, self.reading
        examples = find_examples(data, options.labels_file, of_objects=True)
        used = for_training(examples)
        labels = ObjectLabels(used, reading, options.rename, options.classes, KNOWN_CLASSES)
        labels.review(used, labels.classes)
        card = self._card(labels.classes, options.pixel_size)
        cut = partial(object_chips, card=card, labels=labels, aoi=reading.aoi)
        return LabelledChips(card, cut_chips(examples, cut, reading), files_of(examples))

    def _card(self, classes: Sequence[str], gsd: float | None) -> Card:
        card = self.starting_card(classes)
        if card.task != "count":  # an outline model, of which only the layers are of use
            settings = {name: value for name, value in card.settings.items() if name != "planes"}
            card = replace(card, task="count", settings=settings)
        if not (gsd or self.parent):
            gsd = min(size_of(name).gsd for name in classes)
        return adapted_card(card, classes, gsd)


def adapted_card(card: Card, classes: Sequence[str], gsd: float | None = None) -> Card:
    """The card for other classes. At the same pixel size, known ones keep their settings."""
    if gsd and gsd != card.gsd:
        coarsest = max(min(size_of(name, gsd).coarsest for name in classes), 1.5 * gsd)
        card = replace(card, gsd=gsd, gsd_range=[min(_FINEST, gsd), coarsest], class_settings={})
    settings = {}
    for name in classes:
        sigma_m = max(size_of(name, card.gsd).sigma_m, 2.5 * card.gsd)
        sigma_m = card.class_settings.get(name, {}).get("sigma_m", sigma_m)
        settings[name] = {"sigma_m": sigma_m, "widest_m": round(WIDEST_SIGMAS * sigma_m, 3)}
    first = next(iter(card.thresholds.values()), 0.4)  # a new class starts as the first known one
    thresholds = {name: card.thresholds.get(name, first) for name in classes}
    return replace(card, classes=list(classes), thresholds=thresholds, class_settings=settings)
