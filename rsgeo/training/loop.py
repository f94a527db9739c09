"""The training loop."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from rsgeo.arrays import Array
from rsgeo.errors import RsgeoError
from rsgeo.models.card import Card
from rsgeo.training.batches import Batches
from rsgeo.training.pack import Pack
from rsgeo.training.state import History, TrainingState

_WARM_UP_STEPS = 100
_VALIDATIONS = 20
_CHECKPOINT_SECONDS = 60
# A longer step was a sleeping laptop or a stopped process, and is not charged to the budget.
_LONGEST_STEP_SECONDS = 20


@dataclass(frozen=True)
class Objective:
    """What is particular to a task."""

    loss: Callable[[Tensor, Tensor], Tensor]
    tally: Callable[[Array, Array], Array]
    score: Callable[[Array], float]
    score_name: str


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
    card: Card,
    pack: Pack,
    objective: Objective,
    schedule: Schedule,
    checkpoint: Path,
    report: Callable[[float, History], None],
) -> None:
    """Train until the schedule ends, leaving the best validated weights in `state.best`."""
    history = state.history
    batches = Batches(pack, schedule.batch_size, schedule.seed, schedule.weights)
    losses: list[float] = []

    def validate() -> None:
        places = _validate(state, card, pack, objective)
        row = {"step": history.step, "minutes": history.seconds / 60}
        row |= {"loss": float(np.mean(losses))} if losses else {}
        row |= {"score": float(np.mean(list(places.values())))}
        history.validations.append(row | {f"score/{name}": value for name, value in places.items()})
        losses.clear()
        if history.best is history.validations[-1]:
            state.best.load_state_dict(state.average.state_dict())

    if not history.validations:
        validate()  # so that fine-tuning never returns a model worse than it was given
    saved_at = validated_at = history.seconds
    validation_seconds = 0.0
    while (done := schedule.share_done(history)) < 1:
        started = time.monotonic()
        warm_up = min(1, max((history.step + 1) / _WARM_UP_STEPS, done * 10))
        for group in state.optimizer.param_groups:
            group["lr"] = schedule.learning_rate * warm_up * (1 + math.cos(math.pi * done)) / 2
        losses.append(_step(state, objective, *batches.at(history.step)))
        history.seconds += min(time.monotonic() - started, _LONGEST_STEP_SECONDS)
        now_done = schedule.share_done(history)
        is_due = int(now_done * _VALIDATIONS) > int(done * _VALIDATIONS)
        is_cheap = schedule.steps or history.seconds - validated_at > 10 * validation_seconds
        if now_done < 1 and is_due and is_cheap:
            started = time.monotonic()
            validate()
            validation_seconds = time.monotonic() - started
            history.seconds += validation_seconds
            validated_at = history.seconds
        if history.seconds - saved_at > _CHECKPOINT_SECONDS:
            state.save(checkpoint)
            saved_at = history.seconds
        report(min(now_done, 1), history)
    if losses:
        validate()
    state.save(checkpoint)


def _step(state: TrainingState, objective: Objective, images: Tensor, labels: Tensor) -> float:
    device = state.network.mean.device
    with _mixed_precision(device):
        logits = state.network.logits(images.to(device))
    loss = objective.loss(logits, labels.to(device))
    if not math.isfinite(loss.item()):
        raise RsgeoError("Training diverged. Try a lower --learning-rate.")
    state.optimizer.zero_grad()
    loss.backward()
    torch.nn.utils.clip_grad_norm_(state.network.parameters(), 2.0, foreach=device.type != "mps")
    state.optimizer.step()
    state.history.step += 1
    state.update_average()
    return loss.item()


@torch.inference_mode()
def _validate(
    state: TrainingState, card: Card, pack: Pack, objective: Objective
) -> dict[str, float]:
    """The averaged weights' score in each place."""
    device = state.network.mean.device
    tallies = defaultdict(list)
    for number in pack.numbers("val"):
        chip = pack.chip(number)
        height, width = chip.labels.shape
        padding = ((0, -height % card.size_multiple), (0, -width % card.size_multiple), (0, 0))
        image = torch.from_numpy(np.pad(chip.image, padding)[None]).permute(0, 3, 1, 2)
        with _mixed_precision(device):
            coarse = state.average(image.to(device))
        fine = functional.interpolate(coarse, scale_factor=card.stride, mode="bilinear")
        prediction = fine[0, :, :height, :width].cpu().numpy()
        tallies[chip.place].append(objective.tally(prediction, chip.labels))
    return {place: objective.score(np.sum(rows, axis=0)) for place, rows in tallies.items()}


def _mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 where the hardware has it; emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native)
