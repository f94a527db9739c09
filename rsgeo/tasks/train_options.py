"""The options that all tasks share when they train."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from rsgeo.errors import UsageError
from rsgeo.messages import option
from rsgeo.nets.layouts import BACKBONE_NAMES, LARGE_LAYOUTS
from rsgeo.options import kinds
from rsgeo.options.base import declare
from rsgeo.tasks.options import MODEL, LabelledDataOptions, overwrite_option

_FOR_TRAINING = ("minutes", "steps", "learning_rate", "batch_size", "weight", "checkpoint")


def architecture_option(*others: str) -> Any:
    return declare(kinds.choice("compact", *others), "[default: compact]")


def labels_complete_option() -> Any:
    return declare(
        kinds.Flag(),
        "Fine-tune even if the starting model finds far more than is labelled.",
        label="Everything within the extent is labelled",
        advanced=True,
    )


def seed_option(help_text: str) -> Any:
    return declare(kinds.whole_number(0, 2**32), help_text, 0)


@dataclass(frozen=True)
class TrainOptions(LabelledDataOptions):
    settings_are_for: ClassVar[str] = ""  # the architecture that takes `settings`

    output: Path | None = declare(
        kinds.Output((".onnx", ".zip")),
        "The model to write (.onnx), or a chip pack to train from elsewhere (.zip).",
    )
    overwrite: bool = overwrite_option()
    model: str | None = declare(
        MODEL, "Fine-tune this model.  [default: start from pretrained weights]"
    )
    from_scratch: bool = declare(kinds.Flag(), "Start from random weights; no download.")
    architecture: str | None = architecture_option()
    backbone: str | None = declare(
        kinds.choice(*BACKBONE_NAMES),
        "The pretrained network; the later are slower and better.  [default: mobilenet]",
    )
    minutes: float | None = declare(
        kinds.Number(metavar="NUMBER"),
        "Time budget.  [default: 30, or a few to fine-tune]",
        label="Minutes to train; a few if left empty",
    )
    steps: int | None = declare(
        kinds.whole_number(1, 10**9), "A budget in steps, to repeat exactly."
    )
    checkpoint: Path | None = declare(
        kinds.Output((".safetensors",)),
        "Keep the run's state in this file, so that a larger budget can carry on from it.",
    )
    seed: int = seed_option("The seed of all that is random.")
    learning_rate: float | None = declare(
        kinds.Number(metavar="NUMBER"), "[default: 2e-3; 5e-4 with --model]"
    )
    batch_size: int = declare(
        kinds.whole_number(1, 1024),
        "Crops in each step.",
        8,
        label="Crops in each step; fewer need less memory",
        advanced=True,
    )
    weight: dict[str, float] = declare(
        kinds.NumberByFolder(metavar="FOLDER=FACTOR"), "Draw from this data set more or less often."
    )
    teacher: tuple[str, ...] = declare(
        kinds.Several(MODEL, metavar="NAME|PATH"),
        "Also learn this model's answers (distillation); may repeat.",
    )
    unlabelled: tuple[Path, ...] = declare(
        kinds.Several(kinds.File(), metavar="DATA"),
        "Imagery without labels, to learn from --teacher's answers to it; may repeat.",
    )
    credit: tuple[str, ...] = declare(
        kinds.Several(kinds.Text()), "A data source and its terms, for the card; may repeat."
    )
    terms: str | None = declare(kinds.Text(), "The terms of the model itself, for its card.")
    non_commercial: bool = declare(kinds.Flag(), "Mark that the data forbids commercial use.")

    @property
    def settings(self) -> dict[str, Any]:
        """Of the architecture `settings_are_for`. None or 0 leaves a setting as it is."""
        return {}

    @property
    def network(self) -> str:
        """The name of a new model's layout: an architecture, or one of the large backbones."""
        return str(
            self.backbone if self.backbone in LARGE_LAYOUTS else self.architecture or "compact"
        )

    @property
    def only_packs(self) -> bool:
        return bool(self.output and self.output.suffix.lower() == ".zip")

    def check(self) -> None:
        super().check()
        self._check_network()
        if not self.output:
            raise UsageError(f"Name the model to write with {option('output')}.")
        if self.unlabelled and not self.teacher:
            raise UsageError(
                f"{option('unlabelled')} needs a {option('teacher')}, whose answers are learned."
            )
        if self.model and self.from_scratch:
            raise UsageError(f"{option('model')} and {option('from_scratch')} exclude each other.")
        if self.steps:
            self.warn_if_given(f"with {option('steps')}", "minutes")
        if self.only_packs:
            self.warn_if_given("on a chip pack; give it when you train", *_FOR_TRAINING)

    def check_for_pack(self) -> None:
        """When DATA is a chip pack."""
        reading = [each.name for each in LabelledDataOptions.declared()]
        names = {*reading, "class_field", "mask_values", "rename"} - {"device", "workers"}
        self.warn_if_given(
            "on a chip pack, whose imagery is already read",
            *(["labels"] if self.unlabelled else names),
        )

    def _check_network(self) -> None:
        has_settings, is_convolutional = (
            any(self.settings.values()),
            self.backbone in BACKBONE_NAMES,
        )
        if self.model and (has_settings or self.architecture):
            raise UsageError(f"{option('model')} fixes the architecture and its settings.")
        if has_settings and self.architecture != self.settings_are_for:
            raise UsageError(
                f"Those settings are for {option('architecture', self.settings_are_for)}."
            )
        if self.model and is_convolutional and self.backbone != "dinov2":
            raise UsageError(
                f"{option('model')} fixes the backbone. Only dinov2 can be added beside it."
            )
        if is_convolutional and self.architecture not in (None, "compact"):
            raise UsageError(
                f"{option('architecture', self.architecture)} has a Swin backbone of its own."
            )
