"""How long a run trains, and at what learning rate."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from rsgeo.training.history import History

_WARM_UP_STEPS = 100
_MAX_WARM_UP_SHARE = 0.1
_DECAY_SHARE = 0.35


@dataclass(frozen=True)
class Schedule:
    """Warm-up, a constant rate, and a linear decay.

    Only the decay depends on the budget, so a finished run can carry on with a larger one.
    """

    minutes: float
    steps: int | None  # in place of `minutes`, for a run that repeats exactly
    learning_rate: float
    batch_size: int
    seed: int
    weights: Mapping[str, float] = field(default_factory=dict)
    stops_early: bool = False

    def share_done(self, history: History) -> float:
        if self.stops_early and history.has_stalled:
            return 1.0
        return history.step / self.steps if self.steps else history.seconds / (60 * self.minutes)

    def rate(self, history: History, share_done: float) -> float:
        warm_up = (history.step - history.finished_at + 1) / _WARM_UP_STEPS
        if not history.finished_at:
            warm_up = max(warm_up, share_done / _MAX_WARM_UP_SHARE)
        return self.learning_rate * min(1, warm_up, (1 - share_done) / _DECAY_SHARE)
