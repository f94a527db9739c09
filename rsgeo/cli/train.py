"""`rsgeo train`."""

import logging
import os
import shlex
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rsgeo.cli import options
from rsgeo.cli.console import Console, with_console
from rsgeo.extras import TRAINING_MODULES, require_torch
from rsgeo.files import check_writable

if TYPE_CHECKING:
    from rsgeo.models.card import Card
    from rsgeo.training.loop import Schedule
    from rsgeo.training.pack import Chip
    from rsgeo.training.state import History

log = logging.getLogger(__name__)

_IMAGENET_CREDIT = "Initial weights: MobileNetV4 from timm (Apache-2.0), trained on ImageNet-1k"


@click.group()
def train() -> None:
    """Train a model on your own labels."""


@train.command()
@click.argument("data", nargs=-1, required=True, type=options.PATH)
@options.output("The model to write (.onnx), or a chip pack to train from elsewhere (.zip).")
@options.labels
@options.layer("The layer of --labels, if it has several with lines.")
@options.model("Fine-tune this model.  [default: start from ImageNet weights]")
@click.option("--from-scratch", is_flag=True, help="Start from random weights; downloads nothing.")
@click.option(
    "--minutes", type=options.POSITIVE, default=30, show_default=True, help="Time budget."
)
@click.option("--steps", type=click.IntRange(1), help="A budget in steps instead: repeats exactly.")
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, show_default=True)
@click.option("--learning-rate", type=options.POSITIVE, help="[default: 2e-3; 5e-4 with --model]")
@click.option("--batch-size", type=click.IntRange(1, 1024), default=8, show_default=True)
@click.option(
    "--weight",
    metavar="FOLDER=FACTOR",
    multiple=True,
    callback=options.by_folder,
    help="Draw from this data set more or less often.",
)
@click.option("--credit", multiple=True, help="A data source and its terms, for the model's card.")
@click.option("--terms", help="The terms of the model itself, for its card.")
@options.aoi
@options.bands
@options.crs
@options.gsd_by_folder
@options.device
@options.workers
@options.overwrite
@with_console
def roads(
    console: Console,
    data: tuple[Path, ...],
    output: Path,
    model: str | None,
    from_scratch: bool,
    minutes: float,
    steps: int | None,
    seed: int,
    learning_rate: float | None,
    batch_size: int,
    weight: dict[str, float],
    credit: tuple[str, ...],
    terms: str | None,
    device: str,
    workers: int | None,
    overwrite: bool,
    **reading: Any,
) -> None:
    """Train a road model on DATA: image and mask folders, rasters with lines, or a chip pack.

    After an interruption, the same command carries on from its checkpoint.

    \b
    rsgeo train roads tiles/ --gsd 0.5 -o my.onnx
    rsgeo train roads town.tif --labels streets.gpkg --model roads-fast --minutes 10 -o my.onnx
    """
    if output.suffix.lower() not in (".onnx", ".zip"):
        raise click.BadParameter("name an .onnx model or a .zip chip pack.", param_hint="-o")
    if model and from_scratch:
        raise click.UsageError("--model and --from-scratch exclude each other.")
    require_torch("Training", TRAINING_MODULES)
    check_writable(output, overwrite=overwrite)
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

    from rsgeo.engine.devices import choose_device, core_count
    from rsgeo.models.catalogue import load_model
    from rsgeo.training import run
    from rsgeo.training.loop import Schedule
    from rsgeo.training.pack import write_pack
    from rsgeo.training.roads import NEW_CARD, OBJECTIVE

    parent = load_model(model, "roads") if model else None
    card = (
        parent.card if parent else replace(NEW_CARD, data=[_IMAGENET_CREDIT] * (not from_scratch))
    )
    chips, identity = _road_data(data, card, **reading)
    if output.suffix.lower() == ".zip":
        if isinstance(chips, Path):
            raise click.UsageError(f"{chips} is a chip pack already.")
        write_pack(output, card.task, card.gsd, chips())
        console.result({"output": str(output)}, [f"Output: {output}"])
        return
    curve = run.curve_path(output)
    check_writable(curve, overwrite=overwrite)
    card = replace(
        card,
        name=output.stem,
        data=list(dict.fromkeys([*card.data, *credit])),
        terms=terms or card.terms,
        commands=[*card.commands, _command_line(click.get_current_context())],
    )
    learning_rate = learning_rate or (5e-4 if parent else 2e-3)
    schedule = Schedule(minutes, steps, learning_rate, batch_size, seed, weight)
    device = choose_device(device)
    log.info("Training on %s", device)
    plan = run.Run(
        card,
        OBJECTIVE,
        schedule,
        parent,
        not from_scratch,
        identity,
        device,
        workers or core_count(),
    )
    with console.progress("steps" if steps else "minutes") as progress:
        history = run.train(plan, chips, output, _reporter(schedule, progress))
    first, best = history.validations[0], history.best
    console.result(
        {"output": str(output), "curve": str(curve), "device": device, "steps": history.step}
        | {"best": best, "validations": history.validations},
        [
            f"Kept:   step {best['step']} of {history.step}, validation {OBJECTIVE.score_name} "
            f"{best['score']:.3f} ({first['score']:.3f} at the start)",
            f"Curve:  {curve}",
            f"Output: {output}",
        ],
    )


def _road_data(
    data: tuple[Path, ...], card: "Card", labels: Path | None, **reading: Any
) -> tuple["Path | Callable[[], Iterable[Chip]]", str]:
    """A pack, or a way to cut chips, with a text that changes when they would."""
    if len(data) == 1 and data[0].suffix.lower() == ".zip":
        return data[0], _stamp(data)

    from rsgeo.labels.examples import find_examples
    from rsgeo.labels.options import DataOptions
    from rsgeo.training.road_chips import cut_chips

    examples = find_examples(data, labels)
    files = [file for example in examples for file in (example.image, example.labels)]
    files += [Path(reading["aoi"] or "")]
    settings = DataOptions(**reading)
    return partial(cut_chips, examples, card, settings), f"{settings} {_stamp(files)}"


def _stamp(paths: Iterable[Path]) -> str:
    files = [path for path in paths if path.is_file()]
    return str([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])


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


def _command_line(context: click.Context) -> str:
    """The command for the card. Paths lose their folders, since models are passed around."""
    words = ["rsgeo", "train", str(context.info_name)]
    for parameter in context.command.params:
        name = str(parameter.name)
        given = context.get_parameter_source(name) == click.core.ParameterSource.COMMANDLINE
        if not given or name in ("credit", "terms", "overwrite", "as_json", "quiet", "verbose"):
            continue
        value = context.params[name]
        if name == "data":
            words += [path.resolve().name for path in value]
        elif isinstance(value, dict):
            for folder, number in value.items():
                words += [parameter.opts[0], f"{folder}={number:g}".lstrip("=")]
        elif value is True:
            words.append(parameter.opts[0])
        else:
            text = ",".join(map(str, value)) if isinstance(value, list) else str(value)
            words += [parameter.opts[0], text if name == "crs" else Path(text).name]
    return shlex.join(words)
