"""The training loop."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rsgeo.errors import RsgeoError
from rsgeo.training.batches import Batches
from rsgeo.training.pack import Pack
from rsgeo.training.state import History, TrainingState

_WARM_UP_STEPS = 100
_VALIDATIONS = 10
_MAX_VALIDATION_SHARE = 0.05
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
) -> None:
    """Train until the schedule ends, leaving the best validated weights in `state.best`."""
    history = state.history
    batches = Batches(pack, state.objective, schedule.batch_size, schedule.seed, schedule.weights)
    losses: list[float] = []
    saved_at = validated_at = history.seconds
    validation_seconds = 0.0
    while (done := schedule.share_done(history)) < 1:
        started = time.monotonic()
        warm_up = min(1, max((history.step + 1) / _WARM_UP_STEPS, done * 10))
        state.set_rate(schedule.learning_rate * warm_up * (1 + math.cos(math.pi * done)) / 2)
        losses.append(_step(state, *batches.at(history.step)))
        history.seconds += min(time.monotonic() - started, _LONGEST_STEP_SECONDS)
        now_done = schedule.share_done(history)
        is_due = int(now_done * _VALIDATIONS) > int(done * _VALIDATIONS)
        if schedule.steps:  # counted in crops, since the clock would not repeat
            steps_since = history.step - (history.validations or [{"step": 0}])[-1]["step"]
            is_cheap = steps_since * schedule.batch_size > 20 * len(pack.numbers("val"))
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
    if not history.validations or history.validations[-1]["step"] < history.step:
        validate(state, pack, float(np.mean(losses)) if losses else None)
    state.save(checkpoint)


@torch.inference_mode()
def validate(state: TrainingState, pack: Pack, loss: float | None) -> None:
    """Score the averaged weights in each place, and keep them if they are the best so far."""
    history, objective = state.history, state.objective
    device, multiple = state.network.mean.device, state.network.body.size_multiple
    tallies: dict[str, list[Any]] = defaultdict(list)
    for number in pack.numbers("val"):
        chip = pack.chip(number)
        padding = [(0, -side % multiple) for side in chip.labels.shape]
        image = torch.from_numpy(np.pad(chip.image, [*padding, (0, 0)])[None]).permute(0, 3, 1, 2)
        with _mixed_precision(device):
            output = state.average(image.to(device))
        tallies[chip.place].append(objective.tally(output[0].contiguous().cpu().numpy(), chip))
    scores = {f"score/{place}": objective.score(of_place) for place, of_place in tallies.items()}
    row = {"step": history.step, "minutes": history.seconds / 60}
    row |= {} if loss is None else {"loss": loss}
    history.validations.append(row | {"score": float(np.mean(list(scores.values())))} | scores)
    if history.best is history.validations[-1]:
        state.best.load_state_dict(state.average.state_dict())
        history.calibration = objective.calibration(tallies)


def _step(state: TrainingState, images: Tensor, targets: Tensor) -> float:
    device = state.network.mean.device
    with _mixed_precision(device):
        raw = state.network.raw(images.to(device))
    loss = state.objective(raw, targets.to(device))
    if not math.isfinite(value := loss.item()):
        raise RsgeoError("Training diverged. Try a lower --learning-rate.")
    state.optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(state.network.parameters(), 2.0, foreach=device.type != "mps")
    state.optimizer.step()
    state.history.step += 1
    state.update_average()
    return float(value)


def _mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
