"""One training run: pack the data, train or resume, and write the model and its curve."""

import hashlib
import logging
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import torch

from rsgeo.data.pack import Chip, Pack, write_pack
from rsgeo.errors import ModelError
from rsgeo.messages import option
from rsgeo.models.card import Card
from rsgeo.models.credits import Credits
from rsgeo.nets.factory import Network, adapt_network, inherit_backbone
from rsgeo.training.curve import draw_curve
from rsgeo.training.finish import Outcome, finish
from rsgeo.training.history import History
from rsgeo.training.label_check import check_against_start, describe
from rsgeo.training.loop import fit, validate
from rsgeo.training.plan import Run
from rsgeo.training.state import TrainingState
from rsgeo.training.validation import LiveRuntime

log = logging.getLogger(__name__)


def train(
    run: Run,
    data: Path | Iterator[Chip],
    output: Path,
    curve: Path,
    report: Callable[[float, History], None],
) -> Outcome | None:
    """Train on a pack, or on chips, which are only cut if no earlier attempt has packed them.

    Of several processes, only the first has an outcome.
    """
    models = [model.sha256 for model in (run.parent, *run.teachers) if model]
    identity = f"{run.identity} {models}".encode()
    work = output.with_name(f"{output.name}.training") / hashlib.sha256(identity).hexdigest()[:12]
    checkpoint = run.checkpoint or work / "checkpoint.safetensors"
    with (
        _own_torch_settings(run),
        run.processes.process_group(run.device),
        ThreadPoolExecutor(run.threads) as pool,
    ):
        if not run.processes.is_main:
            run.processes.broadcast()  # waits for the pack and the pretrained weights
            state = _start(run, checkpoint)
            with _open_pack(run.card, data, work) as pack:
                fit(state, pack, run.schedule, checkpoint, report, run.processes, pool)
            return None
        with _work_folder(work, checkpoint):
            state = _start(run, checkpoint)
            history = state.history
            with _open_pack(run.card, data, work) as pack:
                describe(pack)
                if run.parent and not history.step:
                    history.known_classes = check_against_start(run, pack, LiveRuntime(state.ema))
                    history.can_keep_start = len(history.known_classes) == len(run.card.classes)
                run.objective.known_classes = history.known_classes
                run.processes.broadcast()
                if history.validation_data != pack.digest("val"):
                    history.validation_data, history.validations = pack.digest("val"), []
                if run.parent and not history.step:
                    validate(state, pack, None)  # so that the result is never worse than the parent
                fit(state, pack, run.schedule, checkpoint, report, run.processes, pool)
                outcome = finish(run, state, pack, output)
                draw_curve(history, run.objective.score_name, curve)
        if not run.checkpoint:
            checkpoint.unlink()
        _remove(work)
    return outcome


@contextmanager
def _own_torch_settings(run: Run) -> Iterator[None]:
    """A program that calls this gets its threads and its random numbers back."""
    threads = torch.get_num_threads()
    torch.set_num_threads(run.threads)
    try:
        with torch.random.fork_rng([]):
            torch.manual_seed(run.schedule.seed)
            yield
    finally:
        torch.set_num_threads(threads)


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
    network = Network(run.card) if checkpoint.exists() else _initial_network(run)
    is_spared = run.device == "cpu" and (run.parent or run.pretrained)
    for name in network.body.frozen_on_cpu if is_spared else ():
        network.body.get_submodule(name).requires_grad_(False)
    if run.pretrained and not run.parent:
        network.body.backbone_rate *= network.body.pretrained_damping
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
            f"model with {option('model')}, which needs none."
        ) from error
