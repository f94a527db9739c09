"""One training run: pack the data, train or resume, and write the model and its curve."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from rsgeo.errors import DataError, ModelError
from rsgeo.models.card import Card
from rsgeo.models.file import Model
from rsgeo.nets.factory import Network, load_network
from rsgeo.training.curve import draw_curve
from rsgeo.training.export import export_model
from rsgeo.training.loop import Objective, Schedule, fit
from rsgeo.training.pack import Chip, Pack, write_pack
from rsgeo.training.state import History, TrainingState

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    card: Card
    objective: Objective
    schedule: Schedule
    parent: Model | None  # the model to fine-tune
    pretrained: bool  # without a parent: ImageNet weights, or random ones
    data_identity: str  # changes whenever the data or the way it is read does
    device: str
    threads: int


def curve_path(output: Path) -> Path:
    return output.with_suffix(".curve.png")


def train(
    run: Run,
    data: Path | Callable[[], Iterable[Chip]],
    output: Path,
    report: Callable[[float, History], None],
) -> History:
    """Train on a pack, or on the chips that `data` cuts."""
    work = output.with_name(f"{output.name}.training") / _identity(run)
    checkpoint = work / "checkpoint.safetensors"
    work.mkdir(parents=True, exist_ok=True)
    try:
        with closing(_open_pack(run.card, data, work)) as pack:
            state = _start(run, checkpoint)
            fit(state, run.card, pack, run.objective, run.schedule, checkpoint, report)
        best = state.history.best
        name = run.objective.score_name
        scores = {
            f"{key.removeprefix('score/')} val": {name: round(value, 4)}
            for key, value in best.items()
            if key.startswith("score/")
        }
        export_model(state.best, replace(run.card, scores=scores), output)
        draw_curve(state.history, name, curve_path(output))
        checkpoint.unlink()
    finally:
        if not checkpoint.exists():
            shutil.rmtree(work)
            with suppress(OSError):  # another run's checkpoint may still be in it
                work.parent.rmdir()
    return state.history


def _identity(run: Run) -> str:
    """Runs that differ only in their budget or device continue from one checkpoint."""
    start = run.parent.sha256 if run.parent else (run.pretrained, run.card.settings)
    schedule = replace(run.schedule, minutes=0, steps=None)
    return hashlib.sha256(repr((start, schedule, run.data_identity)).encode()).hexdigest()[:12]


def _open_pack(card: Card, data: Path | Callable[[], Iterable[Chip]], work: Path) -> Pack:
    path = data if isinstance(data, Path) else work / "chips.zip"
    if not isinstance(data, Path) and not path.exists():
        log.info("Cutting the imagery into chips")
        write_pack(path, card.task, card.gsd, data())
    pack = Pack(path)
    if (pack.task, pack.gsd) != (card.task, card.gsd):
        raise DataError(
            f"{path} holds {pack.task} chips at {pack.gsd:g} m, but the model needs {card.task} "
            f"at {card.gsd:g} m. Pack the imagery again."
        )
    return pack


def _start(run: Run, checkpoint: Path) -> TrainingState:
    torch.set_num_threads(run.threads)
    torch.manual_seed(run.schedule.seed)
    if checkpoint.exists():
        state = TrainingState(Network(run.card), run.device)
        state.restore(checkpoint)
        log.info("Resuming after %.1f minutes of training", state.history.seconds / 60)
        return state
    if run.parent:
        return TrainingState(load_network(run.parent), run.device)
    if run.pretrained:
        log.info("Downloading ImageNet weights from Hugging Face, unless they are cached")
    try:
        return TrainingState(Network(run.card, run.pretrained), run.device)
    except (OSError, RuntimeError) as error:
        raise ModelError(
            "Can't download the ImageNet weights. Check the connection, or fine-tune a shipped "
            "model with --model, which needs none."
        ) from error
