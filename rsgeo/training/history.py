"""What a training run has spent, and how it has scored."""

from dataclasses import dataclass, field

# Validation is noisy, and the last weights have learned the most.
_CLEARLY_BETTER = 0.01


@dataclass
class History:
    step: int = 0
    seconds: float = 0.0
    core_seconds: float = 0.0
    megapixels: float = 0.0
    finished_at: int = 0  # the step at which an earlier, smaller budget ran out
    validation_data: str = ""  # a digest of what the scores below were measured on
    # One row per validation: step, minutes, loss, score, and the scores of each place.
    validations: list[dict[str, float]] = field(default_factory=list)

    @property
    def best(self) -> dict[str, float]:
        return max(reversed(self.validations), key=lambda row: row["score"])

    @property
    def kept(self) -> dict[str, float]:
        """The last, unless another is clearly better or the starting model is as good."""
        first, last = self.validations[0], self.validations[-1]
        lost_to_start = first["step"] == 0 and first["score"] > last["score"]
        is_beaten = self.best["score"] > last["score"] + _CLEARLY_BETTER
        return self.best if lost_to_start or is_beaten else last
