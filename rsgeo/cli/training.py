"""The run that the `rsgeo train` commands share."""

import logging
import shlex
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rsgeo.cli.console import Console
from rsgeo.cli.train_options import Request
from rsgeo.cli.train_report import progress_reporter, report_outcome
from rsgeo.errors import ModelError
from rsgeo.files import stamp

if TYPE_CHECKING:
    from rsgeo.models.file import Model
    from rsgeo.training.objective import Objective
    from rsgeo.training.pack import Chip

log = logging.getLogger(__name__)

_FINE_TUNING_MINUTES = 4
_NOT_RECORDED = ("credit", "terms", "non_commercial", "overwrite", "as_json", "quiet", "verbose")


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
    from rsgeo.training.label_check import describe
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
        describe(context.with_resource(Pack(output)))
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
        outcome = train(run, data, output, request.curve, progress_reporter(schedule, progress))
    if outcome:
        report_outcome(console, run, outcome, {"curve": str(request.curve), "output": str(output)})


def _teachers(name: str, objective: "Objective") -> "list[Model]":
    from rsgeo.models.catalogue import load_models

    models = load_models(name, objective.card.task)
    if teachers := [model for model in models if objective.can_learn_from(model.card)]:
        return teachers
    raise ModelError(f"--teacher {name} knows other classes than those in the labels.")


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
