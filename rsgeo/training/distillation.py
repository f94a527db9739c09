"""Distillation: the teachers' answers are computed once, from the clean picture, and packed."""

import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import numpy as np

from rsgeo.data.pack import Chip
from rsgeo.models.file import Model
from rsgeo.training.objective import Objective
from rsgeo.training.validation import predict_chip, runtime_for

log = logging.getLogger(__name__)

_REPORT_SECONDS = 30


def with_answers(
    chips: Iterable[Chip],
    teachers: Sequence[Model],
    objective: Objective,
    device: str,
    workers: int,
) -> Iterator[Chip]:
    """Each training chip with the mean of the teachers' answers to it."""
    runtimes = [(teacher.card, runtime_for(teacher, device)) for teacher in teachers]
    waiting, megapixels, reported_at = iter(chips), 0.0, time.monotonic()
    with ThreadPoolExecutor(workers) as windows, ThreadPoolExecutor(workers) as pool:

        def answered(chip: Chip) -> Chip:
            if chip.split != "train":
                return chip
            answers = [
                objective.answer(
                    predict_chip(objective.shown_to(card, chip), card, runtime, windows), chip, card
                )
                for card, runtime in runtimes
            ]
            mean = np.sum(answers, axis=0) / np.count_nonzero(answers, axis=0).clip(min=1)
            return replace(chip, answer=mean.round().astype(np.uint8))

        while some := list(islice(waiting, 8 * workers)):
            yield from pool.map(answered, some)
            megapixels += sum(chip.labels.size for chip in some) / 1e6
            if time.monotonic() - reported_at > _REPORT_SECONDS:
                log.info("The teachers have answered %.0f megapixels.", megapixels)
                reported_at = time.monotonic()
