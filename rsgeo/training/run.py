"""One training run: pack the data, train or resume, and write the model and its curve."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from rsgeo.errors import ModelError
from rsgeo.models.card import Card
from rsgeo.models.file import Model, write_model
from rsgeo.nets.factory import Network, adapt_network, inherit_backbone
from rsgeo.training.batches import typical_windows
from rsgeo.training.credits import Credits
from rsgeo.training.curve import draw_curve
from rsgeo.training.export import export_model
from rsgeo.training.history import History
from rsgeo.training.loop import fit, validate
from rsgeo.training.objective import Objective
from rsgeo.training.pack import Chip, Pack, write_pack
from rsgeo.training.schedule import Schedule
from rsgeo.training.state import TrainingState
from rsgeo.training.team import Team
from rsgeo.training.validation import runtime_for, score_places, tally_places

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Run:
    card: Card
    objective: Objective
    schedule: Schedule
    parent: Model | None  # the model to fine-tune
    teachers: Sequence[Model]  # whose answers are learned beside the labels
    pretrained: bool  # whether any layers start from downloaded weights
    identity: str  # changes whenever a checkpoint would no longer belong to this run
    checkpoint: Path | None  # one that the user keeps, to train on from later
    device: str
    threads: int
    team: Team


def train(
    run: Run,
    data: Path | Iterator[Chip],
    output: Path,
    curve: Path,
    report: Callable[[float, History], None],
) -> tuple[History, Card]:
    """Train on a pack, or on chips, which are only cut if no earlier attempt has packed them."""
    models = [model.sha256 for model in (run.parent, *run.teachers) if model]
    identity = f"{run.identity} {models}".encode()
    work = output.with_name(f"{output.name}.training") / hashlib.sha256(identity).hexdigest()[:12]
    checkpoint = run.checkpoint or work / "checkpoint.safetensors"
    with run.team.assembled(run.device), ThreadPoolExecutor(run.threads) as pool:
        if not run.team.leads:
            run.team.leaders()  # until the leader has packed the data and fetched the weights
            state = _start(run, checkpoint)
            with _open_pack(run.card, data, work) as pack:
                fit(state, pack, run.schedule, checkpoint, report, run.team, pool)
            return state.history, run.card
        with _work_folder(work, checkpoint):
            state = _start(run, checkpoint)
            history = state.history
            with _open_pack(run.card, data, work) as pack:
                run.team.leaders()
                if history.validation_data != pack.digest("val"):
                    history.validation_data, history.validations = pack.digest("val"), []
                if run.parent and not history.step:
                    validate(state, pack, None)  # so that the result is never worse than the parent
                fit(state, pack, run.schedule, checkpoint, report, run.team, pool)
                card = _export(run, state, pack, output)
                draw_curve(history, run.objective.score_name, curve)
        if not run.checkpoint:
            checkpoint.unlink()
        _remove(work)
    return history, card


def _export(run: Run, state: TrainingState, pack: Pack, output: Path) -> Card:
    """Thresholds and scores come from the graph that prediction will run, rounding and all."""
    objective = run.objective
    model = export_model(state.kept, run.card, output, typical_windows(pack, objective))
    tallies = tally_places(pack, objective, runtime_for(model, run.device), run.threads)
    card = Credits(state.kept.body.credits * run.pretrained).given_to(run.card)
    is_unchanged = run.parent and not state.history.kept["step"]
    if not (run.parent and is_unchanged and _has_same_outputs(run.parent.card, card)):
        card = replace(card, **objective.calibration(tallies))
    scores = {
        f"{place} val": {name: round(value, 4) for name, value in of_place.items()}
        for place, of_place in score_places(tallies, objective, card).items()
    }
    card = replace(card, scores=scores, compute=_compute(run, state.history))
    write_model(model.graph(), card, output)
    return card


def _has_same_outputs(one: Card, other: Card) -> bool:
    return (one.classes, one.gsd) == (other.classes, other.gsd)


def _compute(run: Run, history: History) -> dict[str, float]:
    """With that of the model that it started from."""
    spent = {"megapixels": history.megapixels}
    if run.device == "cpu":
        spent["core-hours"] = history.core_seconds / 3600
    else:
        spent["GPU-hours"] = history.seconds * run.team.size / 3600
    before = run.card.compute
    return before | {unit: round(before.get(unit, 0) + each, 3) for unit, each in spent.items()}


@contextmanager
def _work_folder(work: Path, checkpoint: Path) -> Iterator[None]:
    """A run that fails leaves it only if there is a checkpoint to carry on from."""
    work.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        if not checkpoint.exists():
            _remove(work)
        raise


def _remove(work: Path) -> None:
    shutil.rmtree(work)
    with suppress(OSError):  # another run's checkpoint may still be in it
        work.parent.rmdir()


def _open_pack(card: Card, data: Path | Iterator[Chip], work: Path) -> Pack:
    path = data if isinstance(data, Path) else work / "chips.zip"
    if not isinstance(data, Path) and not path.exists():
        log.info("Cutting the imagery into chips")
        write_pack(path, card, data, Credits())
    pack = Pack(path)
    pack.require_fit(card)
    return pack


def _start(run: Run, checkpoint: Path) -> TrainingState:
    torch.set_num_threads(run.threads)
    torch.manual_seed(run.schedule.seed)
    network = Network(run.card) if checkpoint.exists() else _initial_network(run)
    for name in network.body.settled if run.parent or run.pretrained else ():
        network.body.get_submodule(name).requires_grad_(False)
    state = TrainingState(network, run.objective, run.device)
    if checkpoint.exists():
        state.restore(checkpoint)
        log.info("Resuming after %.1f minutes of training", state.history.seconds / 60)
    return state


def _initial_network(run: Run) -> Network:
    for teacher in run.teachers if run.pretrained and not run.parent else ():
        if student := inherit_backbone(teacher, run.card):
            return student
    if run.pretrained:
        log.info("Downloading pretrained weights from Hugging Face, unless they are cached")
    try:
        if run.parent:
            return adapt_network(run.parent, run.card)
        return Network(run.card, run.pretrained)
    except (OSError, RuntimeError) as error:
        if not run.pretrained:
            raise
        raise ModelError(
            "Can't download the pretrained weights. Check the connection, or fine-tune a shipped "
            "model with --model, which needs none."
        ) from error
