"""One training run: pack the data, train or resume, and write the model and its curve."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from rsgeo.errors import DataError, ModelError
from rsgeo.models.card import Card
from rsgeo.models.file import Model
from rsgeo.nets.factory import Network, adapt_network, inherit_backbone, load_network
from rsgeo.training.batches import typical_windows
from rsgeo.training.curve import draw_curve
from rsgeo.training.export import export_model
from rsgeo.training.loop import Schedule, fit, validate
from rsgeo.training.objective import Objective
from rsgeo.training.pack import Chip, Pack, write_pack
from rsgeo.training.state import History, TrainingState
from rsgeo.training.team import Team

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    card: Card
    objective: Objective
    schedule: Schedule
    parent: Model | None  # the model to fine-tune
    teacher: Model | None  # a model whose answers are learned beside the labels
    pretrained: bool  # without a parent: ImageNet weights, or random ones
    identity: str  # changes whenever a checkpoint would no longer belong to this run
    device: str
    threads: int
    team: Team


def train(
    run: Run,
    data: Path | Iterator[Chip],
    output: Path,
    curve: Path,
    report: Callable[[float, History], None],
) -> History:
    """Train on a pack, or on chips, which are only cut if no earlier attempt has packed them."""
    models = [model.sha256 for model in (run.parent, run.teacher) if model]
    identity = f"{run.identity} {models}".encode()
    work = output.with_name(f"{output.name}.training") / hashlib.sha256(identity).hexdigest()[:12]
    checkpoint = work / "checkpoint.safetensors"
    with run.team.assembled(run.device), ThreadPoolExecutor(run.threads) as pool:
        if not run.team.leads:
            run.team.leaders()  # until the leader has packed the data and fetched the weights
            state = _start(run, checkpoint)
            with _open_pack(run.card, data, work) as pack:
                fit(state, pack, run.schedule, checkpoint, report, run.team, pool)
            return state.history
        with _work_folder(work, checkpoint):
            state = _start(run, checkpoint)
            with _open_pack(run.card, data, work) as pack:
                run.team.leaders()
                if run.parent and not state.history.validations:
                    validate(state, pack, None)  # so that the result is never worse than the parent
                fit(state, pack, run.schedule, checkpoint, report, run.team, pool)
                _export(run, state, pack, output, curve)
            checkpoint.unlink()
    return state.history


def _export(run: Run, state: TrainingState, pack: Pack, output: Path, curve: Path) -> None:
    history, name = state.history, run.objective.score_name
    scores = {
        f"{key.removeprefix('score/')} val": {name: round(value, 4)}
        for key, value in history.best.items()
        if key.startswith("score/")
    }
    card = replace(run.card, scores=scores, **history.calibration)
    export_model(state.best, card, output, typical_windows(pack, run.objective))
    draw_curve(history, name, curve)


@contextmanager
def _work_folder(work: Path, checkpoint: Path) -> Iterator[None]:
    """It stays only while it holds a checkpoint."""
    work.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        if not checkpoint.exists():
            shutil.rmtree(work)
            with suppress(OSError):  # another run's checkpoint may still be in it
                work.parent.rmdir()


def _open_pack(card: Card, data: Path | Iterator[Chip], work: Path) -> Pack:
    path = data if isinstance(data, Path) else work / "chips.zip"
    if not isinstance(data, Path) and not path.exists():
        log.info("Cutting the imagery into chips")
        write_pack(path, card, data)
    pack = Pack(path)
    if (pack.task, pack.gsd, pack.classes) != (card.task, card.gsd, card.classes):
        raise DataError(
            f"{path} holds {pack.task} chips at {pack.gsd:g} m, but the model needs {card.task} "
            f"at {card.gsd:g} m. Pack the imagery again."
        )
    return pack


def _start(run: Run, checkpoint: Path) -> TrainingState:
    torch.set_num_threads(run.threads)
    torch.manual_seed(run.schedule.seed)
    network = Network(run.card) if checkpoint.exists() else _initial_network(run)
    for name in network.body.settled if run.parent or run.pretrained else ():
        network.body.get_submodule(name).requires_grad_(False)
    teacher = load_network(run.teacher) if run.teacher else None
    state = TrainingState(network, run.objective, run.device, teacher)
    if checkpoint.exists():
        state.restore(checkpoint)
        log.info("Resuming after %.1f minutes of training", state.history.seconds / 60)
    return state


def _initial_network(run: Run) -> Network:
    if run.parent:
        return adapt_network(run.parent, run.card)
    if run.pretrained and run.teacher and (heir := inherit_backbone(run.teacher, run.card)):
        return heir
    if run.pretrained:
        log.info("Downloading ImageNet weights from Hugging Face, unless they are cached")
    try:
        return Network(run.card, run.pretrained)
    except (OSError, RuntimeError) as error:
        raise ModelError(
            "Can't download the ImageNet weights. Check the connection, or fine-tune a shipped "
            "model with --model, which needs none."
        ) from error
