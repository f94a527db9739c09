"""What the `rsgeo train` commands share: their options, and the run itself."""

import logging
import os
import shlex
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rsgeo.cli import options
from rsgeo.cli.console import Console
from rsgeo.errors import ModelError
from rsgeo.extras import TRAINING_MODULES, require_torch
from rsgeo.files import check_writable, stamp

if TYPE_CHECKING:
    from rsgeo.models.file import Model
    from rsgeo.training.finish import Outcome
    from rsgeo.training.history import History
    from rsgeo.training.objective import Objective
    from rsgeo.training.pack import Chip
    from rsgeo.training.plan import Run
    from rsgeo.training.schedule import Schedule

log = logging.getLogger(__name__)

_FINE_TUNING_MINUTES = 4
_POOR_SCORE = 0.15
_NOT_RECORDED = ("credit", "terms", "non_commercial", "overwrite", "as_json", "quiet", "verbose")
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


def run_training(
    console: Console,
    request: Request,
    objective: "Objective",
    parent: "Model | None",
    chips: "Iterator[Chip] | None",
    inputs: Sequence[Path],
    reading: dict[str, Any],
) -> None:
    """Train on `chips`, which are cut from `inputs`, or else on the request's pack.

    `reading` holds the options for reading --unlabelled.
    """
    from rsgeo.engine.devices import choose_device, core_count
    from rsgeo.engine.memory import reuse_freed_memory
    from rsgeo.nets.factory import gains_dino
    from rsgeo.training.credits import Credits
    from rsgeo.training.distillation import with_answers
    from rsgeo.training.pack import Pack, write_pack
    from rsgeo.training.plan import Run
    from rsgeo.training.run import train
    from rsgeo.training.schedule import Schedule
    from rsgeo.training.team import Team

    card, output, team = objective.card, request.output, Team.from_environment()
    reuse_freed_memory()
    if not team.leads:
        console = replace(console, quiet=True)
        logging.getLogger("rsgeo").setLevel(logging.WARNING)
    if request.only_packs and not team.leads:
        return
    context = click.get_current_context()
    device = team.own_device(choose_device(request.device))
    threads = request.workers or max(1, core_count() // team.local_size)
    teachers = [model for name in request.teachers for model in _teachers(name, objective)]
    credits = Credits(request.credit, request.terms or "", request.non_commercial)
    credits = sum((Credits.of(teacher.card) for teacher in teachers), credits)
    if request.pack:
        pack = context.with_resource(Pack(request.pack))
        pack.require_fit(card)
        credits += pack.credits
        chips = pack.chips() if teachers else None
    unlabelled: Iterable[Chip] = ()
    if request.unlabelled:  # else, training from a pack must not import GDAL
        from rsgeo.labels.examples import find_unlabelled
        from rsgeo.labels.options import DataOptions
        from rsgeo.training.chips import unlabelled_chips
        from rsgeo.training.classify.chips import unlabelled_scenes

        inputs = [*inputs, *chain(*map(find_unlabelled, request.unlabelled))]
        cut = unlabelled_scenes if card.task == "classify" else unlabelled_chips
        unlabelled = cut(request.unlabelled, card, DataOptions(**reading))
    if chips and teachers:
        chips = with_answers(chain(chips, unlabelled), teachers, objective, device, threads)
    if request.only_packs and chips:
        write_pack(output, card, chips, credits)
        console.result({"output": str(output)}, console.facts({"output": str(output)}))
        return
    commands = [*card.commands, _command_line(context)]
    card = credits.given_to(replace(card, name=output.stem, commands=commands))
    rate = request.learning_rate or (5e-4 if parent else 2e-3)
    schedule = Schedule(
        request.minutes or (_FINE_TUNING_MINUTES if parent else 30),
        request.steps,
        rate,
        request.batch_size or 8,
        request.seed,
        request.weight,
        stops_early=bool(parent) and not (request.minutes or request.steps),
    )
    # Runs that differ only in these continue from one checkpoint.
    free = (*_NOT_RECORDED, "minutes", "steps", "device", "workers")
    identity = (
        f"{_command_line(context, free)} {[stamp(path) for path in (*inputs, *request.data)]}"
    )
    if parent and (card.task == "classify" or parent.card.gsd == card.gsd):
        objective.known_classes = [name for name in card.classes if name in parent.card.classes]
    pretrained = gains_dino(parent, card) if parent else not request.from_scratch
    run = Run(
        card,
        objective,
        schedule,
        parent,
        teachers,
        pretrained,
        identity,
        request.checkpoint,
        request.labels_complete,
        device,
        threads,
        team,
    )
    log.info("Training on %s. If it is interrupted, the same command carries on.", device)
    with console.progress("steps" if request.steps else "minutes") as progress:
        data = chips or request.data[0]
        outcome = train(run, data, output, request.curve, _reporter(schedule, progress))
    if outcome:
        _report(console, run, outcome, {"curve": str(request.curve), "output": str(output)})


def _report(console: Console, run: "Run", outcome: "Outcome", paths: dict[str, str]) -> None:
    history, rows = outcome.history, [["Held-out ground", "Before" * bool(outcome.before), "After"]]
    for place, scores in outcome.after.items():
        for name, value in scores.items():
            before = f"{outcome.before[place][name]:.3f}" if outcome.before else ""
            rows.append([f"{place}: {name}", before, f"{value:.3f}"])
    kept = history.validations[0] if outcome.is_unchanged else history.kept
    if outcome.is_unchanged:
        verdict = (
            f"Nothing improved by more than chance could explain on {outcome.evidence}, so the "
            "output is the starting model. Label more ground."
        )
    elif not kept["step"]:
        verdict = f"Training did not help; only the thresholds changed, on {outcome.evidence}."
    else:
        verdict = f"Kept step {kept['step']} of {history.step}, scored on {outcome.evidence}."
    if max(value for scores in outcome.after.values() for value in scores.values()) < _POOR_SCORE:
        verdict += " The model has learned next to nothing: give it more labels or more time."
    record = {
        "device": run.device,
        "processes": run.team.size,
        "steps": history.step,
        "best": kept,
        "validations": history.validations,
        "before": outcome.before,
        "scores": outcome.after,
        "thresholds": outcome.card.thresholds,
        "improved": not outcome.is_unchanged,
        "summary": verdict,
    }
    console.result(record | paths, [*console.facts(paths), "", *console.table(rows), "", verdict])


def _teachers(name: str, objective: "Objective") -> "list[Model]":
    from rsgeo.models.catalogue import load_models

    models = load_models(name, objective.card.task)
    if teachers := [model for model in models if objective.can_learn_from(model.card)]:
        return teachers
    raise ModelError(f"--teacher {name} knows other classes than those in the labels.")


def _reporter(
    schedule: "Schedule", progress: Callable[[float, float], None]
) -> Callable[[float, "History"], None]:
    total = schedule.steps or schedule.minutes
    logged = 0

    def report(share: float, history: "History") -> None:
        nonlocal logged
        for row in history.validations[logged:]:
            log.info("Step %d: validation score %.3f", row["step"], row["score"])
        logged = len(history.validations)
        progress(share * total, total)

    return report


def _command_line(context: click.Context, left_out: Sequence[str] = _NOT_RECORDED) -> str:
    """The command for the card. Paths lose their folders, since models are passed around."""
    words = ["rsgeo", "train", str(context.info_name)]
    for parameter in context.command.params:
        name = str(parameter.name)
        given = context.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE
        if not given or name in left_out:
            continue
        value = context.params[name]
        if isinstance(value, dict):
            value = tuple(f"{key}={each}".lstrip("=") for key, each in value.items())
        for each in value if isinstance(value, tuple) else (value,):
            words += parameter.opts[:1] if isinstance(parameter, click.Option) else []
            if isinstance(each, Path) or name in ("model", "teachers", "aoi"):
                words.append(Path(each).absolute().name)
            elif each is not True:
                words.append(",".join(map(str, each)) if isinstance(each, list) else str(each))
    return shlex.join(words)
