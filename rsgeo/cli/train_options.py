"""The options that the `rsgeo train` commands share."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rsgeo.cli import options
from rsgeo.extras import TRAINING_MODULES, require_torch
from rsgeo.files import check_writable

if TYPE_CHECKING:
    from rsgeo.models.file import Model

_FOR_TRAINING = ("minutes", "steps", "learning_rate", "batch_size", "weight", "checkpoint")
_FOR_READING = (
    "labels", "layer", "aoi", "bands", "crs", "gsd", "nodata", "stretch", "class_field",
    "mask_values", "classes", "pixel_size", "rename",
)  # fmt: skip

shared_options = options.together(
    click.argument("data", nargs=-1, required=True, type=options.PATH),
    options.output(
        "The model to write (.onnx), or a chip pack to train from elsewhere (.zip).",
        ".onnx",
        ".zip",
    ),
    options.model("Fine-tune this model.  [default: start from pretrained weights]"),
    click.option("--from-scratch", is_flag=True, help="Start from random weights; no download."),
    click.option(
        "--minutes",
        type=options.POSITIVE,
        help="Time budget.  [default: 30; to fine-tune, up to 4, or 1 for scenes]",
    ),
    click.option("--steps", type=click.IntRange(1), help="A budget in steps, to repeat exactly."),
    click.option(
        "--checkpoint",
        type=options.file_ending(".safetensors"),
        help="Keep the run's state in this file, so that a larger budget can carry on from it.",
    ),
    click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True),
    click.option(
        "--learning-rate", type=options.POSITIVE, help="[default: 2e-3; 5e-4 with --model]"
    ),
    click.option("--batch-size", type=click.IntRange(1, 1024), help="[default: 8; 32 for scenes]"),
    click.option(
        "--weight",
        metavar="FOLDER=FACTOR",
        multiple=True,
        callback=options.by_folder,
        help="Draw from this data set more or less often.",
    ),
    click.option("--credit", multiple=True, help="A data source and its terms, for the card."),
    click.option("--terms", help="The terms of the model itself, for its card."),
    click.option(
        "--non-commercial", is_flag=True, help="Mark that the data forbids commercial use."
    ),
    click.option(
        "--teacher",
        "teachers",
        metavar="NAME|PATH",
        multiple=True,
        help="Also learn this model's answers (distillation); may repeat.",
    ),
    click.option(
        "--unlabelled",
        metavar="DATA",
        type=options.PATH,
        multiple=True,
        help="Imagery without labels, to learn from --teacher's answers to it; may repeat.",
    ),
    options.labelled_data,
    options.device,
    options.workers,
    options.overwrite,
)

complete_option = click.option(
    "--labels-complete",
    is_flag=True,
    help="Fine-tune even if the starting model finds far more than is labelled.",
)


@dataclass(frozen=True)
class Request:
    """The shared options, checked before anything heavy is imported."""

    data: tuple[Path, ...]
    output: Path
    labels: Path | None
    model: str | None
    from_scratch: bool
    minutes: float | None
    steps: int | None
    seed: int
    learning_rate: float | None
    batch_size: int | None
    weight: dict[str, float]
    credit: tuple[str, ...]
    terms: str | None
    non_commercial: bool
    device: str
    workers: int | None
    overwrite: bool
    checkpoint: Path | None
    teachers: tuple[str, ...]
    unlabelled: tuple[Path, ...]
    labels_complete: bool = False

    @staticmethod
    def take(given: dict[str, Any]) -> "Request":
        """Remove the shared options from `given`, leaving those that say how to read the data."""
        names = [field.name for field in fields(Request) if field.name in given]
        request = Request(**{name: given.pop(name) for name in names})
        if request.unlabelled and not request.teachers:
            raise click.UsageError("--unlabelled needs a --teacher, whose answers are learned.")
        if request.model and request.from_scratch:
            raise click.UsageError("--model and --from-scratch exclude each other.")
        if request.pack and request.only_packs and not request.teachers:
            raise click.UsageError(f"{request.pack} is a chip pack already.")
        if request.steps:
            options.ignored("with --steps", "minutes")
        if request.only_packs:
            options.ignored("on a chip pack; give it when you train", *_FOR_TRAINING)
        if request.pack:
            reading = (name for name in _FOR_READING if not request.unlabelled or name == "labels")
            options.ignored("on a chip pack, whose imagery is already read", *reading)
        require_torch("Training", TRAINING_MODULES)
        check_writable(request.output, overwrite=request.overwrite)
        if not request.only_packs:
            check_writable(request.curve, overwrite=request.overwrite)
        if request.checkpoint:
            check_writable(request.checkpoint, overwrite=True)
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        return request

    @property
    def pack(self) -> Path | None:
        return (
            self.data[0] if len(self.data) == 1 and self.data[0].suffix.lower() == ".zip" else None
        )

    @property
    def only_packs(self) -> bool:
        return self.output.suffix.lower() == ".zip"

    @property
    def curve(self) -> Path:
        return self.output.with_suffix(".curve.png")

    def parent(self, task: str, classes: Sequence[str] = ()) -> "Model | None":
        """Of a tier with several models, the one that knows these classes."""
        from rsgeo.models.catalogue import load_model, load_models

        if not self.model:
            return None
        knowing = (m for m in load_models(self.model, task) if set(classes) & set(m.card.classes))
        return next(knowing, None) or load_model(self.model, task)
