"""What `rsgeo train` prints as it goes, and at its end."""

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING

from rsgeo.cli.console import Console

if TYPE_CHECKING:
    from rsgeo.training.finish import Outcome
    from rsgeo.training.history import History
    from rsgeo.training.plan import Run
    from rsgeo.training.schedule import Schedule

log = logging.getLogger(__name__)

_POOR_SCORE = 0.15


def report_outcome(console: Console, run: "Run", outcome: "Outcome", paths: dict[str, str]) -> None:
    history, rows = outcome.history, [["Held-out ground", "Before" * bool(outcome.before), "After"]]
    for place, scores in outcome.after.items():
        for name, value in scores.items():
            before = f"{outcome.before[place][name]:.3f}" if outcome.before else ""
            rows.append([f"{place}: {name}", before, f"{value:.3f}"])
    kept = history.validations[0] if outcome.is_unchanged else history.kept
    if outcome.is_unchanged:
        verdict = (
            f"Nothing improved by more than chance could explain on {outcome.evidence}, so the "
            "output is the starting model. Label more ground."
        )
    elif not kept["step"]:
        verdict = f"Training did not help; only the thresholds changed, on {outcome.evidence}."
    else:
        verdict = f"Kept step {kept['step']} of {history.step}, scored on {outcome.evidence}."
    if max(value for scores in outcome.after.values() for value in scores.values()) < _POOR_SCORE:
        verdict += " The model has learned next to nothing: give it more labels or more time."
    record = {
        "device": run.device,
        "processes": run.team.size,
        "steps": history.step,
        "best": kept,
        "validations": history.validations,
        "before": outcome.before,
        "scores": outcome.after,
        "thresholds": outcome.card.thresholds,
        "improved": not outcome.is_unchanged,
        "summary": verdict,
    }
    console.result(record | paths, [*console.facts(paths), "", *console.table(rows), "", verdict])


def progress_reporter(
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
