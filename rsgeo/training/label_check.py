"""Looking at a pack's labels before anything is learned from them."""

import logging

import numpy as np

from rsgeo.errors import DataError
from rsgeo.training.objective import Objective
from rsgeo.training.pack import Pack
from rsgeo.training.validation import LiveRuntime, tally_places

log = logging.getLogger(__name__)

_CHECKED_CHIPS = 24
# A model that finds this share of the labels knows the class, so its other finds are mostly right.
_MIN_RECALL = 0.35
_MOST_FOUND_PER_LABEL = 2.2
_MIN_UNLABELLED = 25


def describe(pack: Pack) -> None:
    for split, purpose in (("train", "Learning from"), ("val", "Validating on")):
        entries = [pack.entries[number] for number in pack.numbers(split)]
        km2 = sum(entry.labelled_pixels for entry in entries) * pack.gsd**2 / 1e6
        counts = np.sum([entry.objects for entry in entries], axis=0, dtype=int).ravel()
        found = [f"{n:,} {name}" for name, n in zip(pack.classes, counts, strict=False) if n]
        if metres := sum(entry.road_m for entry in entries):
            found.append(f"about {metres / 1000:,.1f} km of road")
        log.info(
            "%s %.3g km² of labelled ground, with %s.",
            purpose,
            km2,
            ", ".join(found) or "its labels",
        )


def require_complete(pack: Pack, objective: Objective, start: LiveRuntime) -> None:
    """Whatever is not labelled would be taught as absent."""
    if not objective.known_classes:
        return
    numbers = [number for number, entry in enumerate(pack.entries) if entry.labelled_pixels]
    some = numbers[:: 1 + len(numbers) // _CHECKED_CHIPS]
    tallies = tally_places(pack, objective, start, numbers=some).values()
    found = objective.completeness([tally for place in tallies for tally in place])
    has_many_more = found.predicted > max(
        _MOST_FOUND_PER_LABEL * found.true, found.true + _MIN_UNLABELLED
    )
    if found.true and has_many_more and found.recall >= _MIN_RECALL:
        raise DataError(
            f"The labels look incomplete: the starting model finds {found.recall:.0%} of them, and "
            f"{found.predicted / found.true:.1f} times as much in all on the same ground. Label "
            "everything within an area, however small. If its other finds are all wrong, add "
            "--labels-complete."
        )
