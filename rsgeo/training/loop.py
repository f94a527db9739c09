"""The training loop."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from rsgeo.errors import RsgeoError
from rsgeo.training.batches import Batches
from rsgeo.training.pack import Chip, Pack
from rsgeo.training.state import History, TrainingState
from rsgeo.training.team import Team

_WARM_UP_STEPS = 100
_VALIDATIONS = 10
_MAX_VALIDATION_SHARE = 0.05
_VALIDATION_BATCH_PIXELS = 500_000
_TAUGHT_ONE_IN = 4  # crops, since a teacher's answer costs several of the student's steps
_CHECKPOINT_SECONDS = 60
# A longer step was a sleeping laptop or a stopped process, and is not charged to the budget.
_LONGEST_STEP_SECONDS = 20


@dataclass(frozen=True)
class Schedule:
    minutes: float
    steps: int | None  # in place of `minutes`, for a run that repeats exactly
    learning_rate: float
    batch_size: int
    seed: int
    weights: Mapping[str, float] = field(default_factory=dict)

    def share_done(self, history: History) -> float:
        return history.step / self.steps if self.steps else history.seconds / (60 * self.minutes)


def fit(
    state: TrainingState,
    pack: Pack,
    schedule: Schedule,
    checkpoint: Path,
    report: Callable[[float, History], None],
    team: Team,
    pool: Executor,
) -> None:
    """Train until the schedule ends, leaving the best validated weights in `state.best`."""
    history = state.history
    batches = Batches(pack, state.objective, schedule.batch_size, schedule.seed, schedule.weights)
    loss_of = team.sharing_gradients(_Loss(state))
    losses: list[float] = []
    saved_at = validated_at = history.seconds
    validation_seconds = 0.0
    validation_chips = len(_validation_numbers(state, pack))
    while (done := team.leaders(schedule.share_done(history))) < 1:
        started = time.monotonic()
        warm_up = min(1, max((history.step + 1) / _WARM_UP_STEPS, done * 10))
        state.set_rate(schedule.learning_rate * warm_up * (1 + math.cos(math.pi * done)) / 2)
        state.objective.share_done = done
        losses.append(_step(state, loss_of, *batches.at(history.step, team.rank, pool)))
        if not team.leads:
            continue
        history.seconds += min(time.monotonic() - started, _LONGEST_STEP_SECONDS)
        now_done = schedule.share_done(history)
        is_due = int(now_done * _VALIDATIONS) > int(done * _VALIDATIONS)
        if schedule.steps:  # counted in crops, since the clock would not repeat
            steps_since = history.step - (history.validations or [{"step": 0}])[-1]["step"]
            is_cheap = steps_since * schedule.batch_size > 20 * validation_chips
        else:
            is_cheap = validation_seconds < _MAX_VALIDATION_SHARE * (history.seconds - validated_at)
        if now_done < 1 and is_due and is_cheap:
            started = time.monotonic()
            validate(state, pack, float(np.mean(losses)))
            losses.clear()
            validation_seconds = time.monotonic() - started
            history.seconds += validation_seconds
            validated_at = history.seconds
        if history.seconds - saved_at > _CHECKPOINT_SECONDS:
            state.save(checkpoint)
            saved_at = history.seconds
        report(min(now_done, 1), history)
    if not team.leads:
        return
    if not history.validations or history.validations[-1]["step"] < history.step:
        validate(state, pack, float(np.mean(losses)) if losses else None)
    state.save(checkpoint)


@torch.inference_mode()
def validate(state: TrainingState, pack: Pack, loss: float | None) -> None:
    """Score the averaged weights in each place, and keep them if they are the best so far."""
    history, objective = state.history, state.objective
    device, multiple = state.network.pixel_mean.device, state.network.body.size_multiple
    tallies: dict[str, list[Any]] = defaultdict(list)
    for chips in _alike_together(map(pack.chip, _validation_numbers(state, pack))):
        padding = [(0, -side % multiple) for side in chips[0].labels.shape]
        images = np.pad([chip.image for chip in chips], [(0, 0), *padding, (0, 0)])
        with mixed_precision(device):
            outputs = state.average(torch.from_numpy(images).permute(0, 3, 1, 2).to(device))
        for chip, output in zip(chips, outputs.contiguous().cpu().numpy(), strict=True):
            tallies[chip.place].append(objective.tally(output, chip))
    scores = {f"score/{place}": objective.score(of_place) for place, of_place in tallies.items()}
    row = {"step": history.step, "minutes": history.seconds / 60}
    row |= {} if loss is None else {"loss": loss}
    history.validations.append(row | {"score": float(np.mean(list(scores.values())))} | scores)
    if history.best is history.validations[-1]:
        state.best.load_state_dict(state.average.state_dict())
        history.calibration = objective.calibration(tallies)


def _validation_numbers(state: TrainingState, pack: Pack) -> list[int]:
    numbers = pack.numbers("val")
    return numbers[
        :: math.ceil(len(numbers) / (state.objective.max_validation_chips or math.inf)) or 1
    ]


def _alike_together(chips: Iterable[Chip]) -> Iterator[list[Chip]]:
    for shape, alike in groupby(chips, lambda chip: chip.labels.shape):
        while batch := list(islice(alike, max(1, _VALIDATION_BATCH_PIXELS // math.prod(shape)))):
            yield batch


class _Loss(nn.Module):
    """From a batch to its loss. It holds every weight that learns, as DDP requires."""

    def __init__(self, state: TrainingState) -> None:
        super().__init__()
        self.network, self.objective = state.network, state.objective
        self._teach = state.teacher.raw if state.teacher else None

    def forward(self, images: Tensor, targets: Tensor) -> Tensor:
        with mixed_precision(images.device):
            raw = self.network.raw(images)
        loss: Tensor = self.objective(raw, targets)
        if not self._teach:
            return loss
        with torch.no_grad(), mixed_precision(images.device):
            taught = self._teach(images[::_TAUGHT_ONE_IN])
        return loss + self.objective.imitation(raw[::_TAUGHT_ONE_IN], taught)


def _step(state: TrainingState, loss_of: nn.Module, images: Tensor, targets: Tensor) -> float:
    device = state.network.pixel_mean.device
    loss = loss_of(images.to(device), targets.to(device))
    if not math.isfinite(value := loss.item()):
        raise RsgeoError("Training diverged. Try a lower --learning-rate.")
    state.optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(state.network.parameters(), 2.0, foreach=device.type != "mps")
    state.optimizer.step()
    state.history.step += 1
    state.update_average()
    return float(value)


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
