"""Training land-cover models."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from rsgeo.data.pack import Pack
from rsgeo.errors import DataError
from rsgeo.messages import option
from rsgeo.models.card import Card
from rsgeo.tasks.cover.objective import CoverObjective
from rsgeo.tasks.cover.spec import CoverTrainOptions
from rsgeo.tasks.trainer import LabelledChips, Trainer, files_of

CLASSES = ["tree", "low_vegetation", "building", "paved", "bare", "water"]
_FINEST, _COARSEST_PER_OWN = 0.01, 2.4
_CARD_FIELDS = {
    "classes": CLASSES,
    "gsd": 0.5,
    "gsd_range": [_FINEST, 1.2],
    "overlap": 64,
    "stride": 2,
    "mirrors_into_gaps": True,  # black would be taken for water, and so would the ground beside it
    "thresholds": dict.fromkeys(CLASSES, 0.0),
}
_LAYOUTS: dict[str, dict[str, Any]] = {
    "compact": {
        "settings": {"widths": [48, 80, 96, 96], "dilations": [[], [1, 2], [2, 4], [1, 2]]},
        "window": 768,
        "size_multiple": 32,
    }
}


class CoverTrainer(Trainer[CoverTrainOptions]):
    card_fields, layouts = _CARD_FIELDS, _LAYOUTS
    fine_tuning_minutes, stops_early = 2.0, False

    def objective(self, card: Card) -> CoverObjective:
        return CoverObjective(card, is_brief=bool(self.parent and not self.options.checkpoint))

    def new_card(self, network: str, settings: Mapping[str, Any]) -> Card:
        return super().new_card(network, {**settings, "exclusive": True})

    def card_for(self, pack: Pack) -> Card:
        return _adapted(self.starting_card(), pack.classes, pack.gsd)

    def read_labels(self, data: Sequence[Path]) -> LabelledChips:
        from rsgeo.data.chips import chips_of, cut_chips, for_training
        from rsgeo.data.examples import find_examples
        from rsgeo.tasks.cover.labels import CoverLabels
        from rsgeo.tasks.cover.targets import cover_chips, with_every_class, with_patches_held_out

        options, reading, start = self.options, self.reading, self.starting_card()
        examples = find_examples(data, options.labels_file)
        used = for_training(examples)
        labels = CoverLabels(used, reading, options, start.classes)
        if len(labels.classes) < 2:
            raise DataError(
                "Training needs two classes or more, and found "
                f"{', '.join(labels.classes) or 'none'}. Draw what else is there too. In a mask, "
                f"name 0 with {option('rename', {'0': 'other'})}."
            )
        card = _adapted(start, labels.classes, options.pixel_size or start.gsd)
        cut = partial(cover_chips, card=card, labels=labels, reading=reading)
        if any(example.split == "val" for example in used):
            chips = cut_chips(examples, cut, reading)
        else:
            chips = with_patches_held_out(chip for _, chip in chips_of(used, cut))
        return LabelledChips(card, with_every_class(chips, card.classes), files_of(examples))


def _adapted(card: Card, classes: Sequence[str], gsd: float) -> Card:
    if gsd != card.gsd:
        card = replace(card, gsd=gsd, gsd_range=[min(_FINEST, gsd), _COARSEST_PER_OWN * gsd])
    return replace(card, classes=list(classes), thresholds=dict.fromkeys(classes, 0.0))
