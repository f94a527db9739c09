"""Looking at a pack's labels before anything is learned from them."""

import logging

import numpy as np

from rsgeo.data.pack import Pack
from rsgeo.errors import DataError
from rsgeo.messages import option
from rsgeo.training.plan import Run
from rsgeo.training.validation import LiveRuntime, collect_val_stats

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
        if metres := sum(entry.line_m for entry in entries):
            found.append(f"about {metres / 1000:,.1f} km of {pack.classes[0]}")
        labels = f", with {', '.join(found)}" * bool(found)
        log.info("%s %.3g km² of labelled ground%s.", purpose, km2, labels)


def check_against_start(run: Run, pack: Pack, start: LiveRuntime) -> list[str]:
    """The classes that the starting model already finds, under whatever name.

    Whatever is not labelled would be taught as absent, so labels that look incomplete are refused.
    """
    known = list(run.objective.known_classes)
    numbers = [number for number, entry in enumerate(pack.entries) if entry.labelled_pixels]
    some = numbers[:: 1 + len(numbers) // _CHECKED_CHIPS]
    stats = collect_val_stats(pack, run.objective, start, numbers=some).values()
    for name, found in run.objective.completeness([t for place in stats for t in place]).items():
        if not found.true or found.recall < _MIN_RECALL:
            continue
        most = max(_MOST_FOUND_PER_LABEL * found.true, found.true + _MIN_UNLABELLED)
        if found.predicted > most and not run.trusts_labels:
            doubt = (
                f"The labels of {name} look incomplete: the starting model finds "
                f"{found.recall:.0%} of them, and {found.predicted / found.true:.1f} times as "
                "much in all on the same ground. Label everything within an area, however small."
            )
            if name in known:
                raise DataError(
                    f"{doubt} If its other finds are all wrong, add "
                    f"{option('labels_complete', True)}."
                )
            log.warning(
                "%s Its other finds will be taught as not %s.", doubt, name
            )  # one kind of tree
        known += [name] * (name not in known)
    return known
