"""What a counting network is trained towards, and how its thresholds are calibrated."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from rsgeo.arrays import Array
from rsgeo.data.pack import Chip, Entry
from rsgeo.engine.field import Patch
from rsgeo.metrics.overlap import Overlap
from rsgeo.metrics.points import point_overlap
from rsgeo.models.card import Card
from rsgeo.tasks.count.heat import gaussian_widths, gaussians
from rsgeo.tasks.count.losses import LOSSES
from rsgeo.tasks.count.peaks import Peaks, find_peaks
from rsgeo.tasks.count.sizes import size_of
from rsgeo.training.augment import RandomAffine, coarsened
from rsgeo.training.objective import Objective

_CROP = 224
_MAX_ZOOM = 1.3
_SHARE_ON_OBJECTS = 0.6
_SHARE_COARSENED, _MOST_COARSENING = 0.3, 2.6
_THRESHOLDS = np.arange(0.05, 0.96, 0.0125).round(4)
_TEACHERS_THRESHOLD = 0.4  # where it lies in a stored answer
_MISCOUNT_PENALTY = 0.5
_MIN_CALIBRATION_OBJECTS = 100


@dataclass(frozen=True)
class CountValStats:
    peaks: Peaks
    true: Array  # (objects, 3): metres, metres, class
    known_classes: tuple[int, ...]


class CountObjective(Objective):
    score_name = "point F1"
    calibrates_as_it_goes = True
    max_validation_chips = 300
    colour_strengths = (0.25, 0.5, 0.8)

    def __init__(self, card: Card, loss: str) -> None:
        super().__init__(card)
        self.loss = LOSSES[loss]()

    def chances(self, entries: list[Entry]) -> Array:
        """Partly by area, and partly by objects, with the rarer classes counting for more."""
        areas = super().chances(entries)
        counts = np.array([entry.objects for entry in entries])
        interest = (counts / np.maximum(counts.sum(axis=0), 1) ** 0.75).sum(axis=1)
        by_objects = _SHARE_ON_OBJECTS * interest / max(interest.sum(), 1e-9)
        return by_objects + (1 - _SHARE_ON_OBJECTS) * areas / areas.sum()

    def crop(self, chip: Chip, random: Generator) -> tuple[Array, Array]:
        near = None
        if len(chip.points) and random.random() < _SHARE_ON_OBJECTS:
            of_class = chip.points[chip.points[:, 2] == random.choice(np.unique(chip.points[:, 2]))]
            near = random.choice(of_class)[:2]
        affine = RandomAffine.at_random(chip, _CROP, _MAX_ZOOM, random, near)
        known = affine.labels(chip.labels, cv2.BORDER_CONSTANT)
        xy = affine.points(chip.points[:, :2])
        target = np.zeros((_CROP, _CROP, len(self.card.classes)), np.float32)
        for number in chip.known_classes:
            is_own = chip.points[:, 2] == number
            widths = gaussian_widths(
                xy[is_own], chip.sizes[is_own] * affine.zoom, self._sigma(number)
            )
            heat = gaussians(xy[is_own], widths, _CROP)
            target[..., number] = known * (1 + heat)
        if chip.answer is not None:  # it teaches where the labels say nothing
            for number, plane in enumerate(np.split(chip.answer, len(self.card.classes))):
                answer = affine.labels(plane, cv2.BORDER_CONSTANT).astype(np.float32)
                is_open = (answer > 0) & (target[..., number] == 0)
                target[is_open, number] = 1 + (answer[is_open] - 1) / 254
        return affine.image(chip.image, cv2.BORDER_CONSTANT), target

    def augment(self, image: Array, target: Array, random: Generator) -> tuple[Array, Array]:
        """Small objects are the first to fade in coarse, compressed imagery."""
        if random.random() < _SHARE_COARSENED:
            coarsest = min(self.card.gsd_range[1] / self.card.gsd, _MOST_COARSENING)
            quality = int(random.integers(60, 90)) if random.random() < 0.5 else None
            image = coarsened(image, random.uniform(1 + (coarsest - 1) / 3, coarsest), quality)
        return super().augment(image, target, random)

    def forward(self, raw: Tensor, targets: Tensor) -> Tensor:
        targets = targets.permute(0, 3, 1, 2)
        known, heat = (
            functional.avg_pool2d(plane, self.card.stride)
            for plane in ((targets > 0).float(), (targets - 1).clamp(min=0))
        )
        return self.loss(raw, heat, known.floor())

    def can_learn_from(self, teacher: Card) -> bool:
        return teacher.task == "count" and bool(set(teacher.classes) & set(self.card.classes))

    def shown_to(self, teacher: Card, chip: Chip) -> Chip:
        scale = self.card.gsd / teacher.gsd
        kernel = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        image = cv2.resize(chip.image, None, fx=scale, fy=scale, interpolation=kernel)
        return Chip(
            image, cv2.resize(chip.labels, image.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        )

    def answer(self, patch: Patch, chip: Chip, teacher: Card) -> Array:
        """The teacher's heat at the student's pixel size, one class below another."""
        (rows, columns), shown = chip.labels.shape, chip.shown()
        scale = teacher.gsd * teacher.stride / self.card.gsd
        planes = np.zeros((len(self.card.classes), rows, columns), np.float32)
        for number, name in enumerate(self.card.classes):
            if name in teacher.classes:
                heat = cv2.resize(
                    patch.values[teacher.classes.index(name)], None, fx=scale, fy=scale
                )
                heat = np.pad(heat, (0, 2), "edge")[:rows, :columns]  # sizes were rounded twice
                levels = [0, teacher.thresholds[name], 1], [0, _TEACHERS_THRESHOLD, 1]
                planes[number] = (1 + 254 * np.interp(heat, *levels)) * shown
        return planes.reshape(-1, columns)

    def val_stats(self, patch: Patch, chip: Chip) -> CountValStats:
        card = self.card
        known = chip.labels[:: card.stride, :: card.stride] > 0
        heat = patch.values * known
        pixel_m = card.gsd * card.stride
        peaks = find_peaks(heat, card, pixel_m, np.full(len(heat), _THRESHOLDS[0]))
        return CountValStats(
            peaks, chip.points[:, :3] * (card.gsd, card.gsd, 1), chip.known_classes
        )

    def scores(self, stats: list[CountValStats], card: Card) -> dict[str, float]:
        """Each labelled class's point F1."""
        overlaps = {name: self._overlap(stats, name, card) for name in card.classes}
        scores = {f"{name} point F1": each.f1 for name, each in overlaps.items() if each.true}
        if scores:
            return scores
        found = (
            self._matches([chip_stats], n, [card.thresholds[name]])[0].predicted
            for chip_stats in stats
            for n, name in enumerate(card.classes)
        )
        return {"left empty": float(np.mean([not count for count in found]))}

    def evidence(self, stats: list[CountValStats]) -> tuple[float, str]:
        count = sum(len(chip_stats.true) for chip_stats in stats)
        return count, f"{count:,} objects"

    def completeness(self, stats: list[CountValStats]) -> dict[str, Overlap]:
        return {name: self._overlap(stats, name, self.card) for name in self.card.classes}

    def calibration(self, stats: Mapping[str, list[CountValStats]]) -> dict[str, Any]:
        """Thresholds that find much and count true."""
        thresholds = dict(self.card.thresholds)
        for number, name in enumerate(self.card.classes):
            sweeps = [self._matches(of_place, number, _THRESHOLDS) for of_place in stats.values()]
            sweeps = [sweep for sweep in sweeps if sweep[0].true]
            merits = [list(map(_merit, sweep)) for sweep in sweeps]
            is_too_little = sum(sweep[0].true for sweep in sweeps) < _MIN_CALIBRATION_OBJECTS
            if not merits or (is_too_little and name in self.known_classes):
                continue
            # Places count equally, but for one with only a handful of objects.
            says = [min(sweep[0].true, _MIN_CALIBRATION_OBJECTS) for sweep in sweeps]
            thresholds[name] = float(_THRESHOLDS[np.average(merits, 0, says).argmax()])
        return {"thresholds": thresholds}

    def _sigma(self, number: int) -> float:
        return self.card.class_settings[self.card.classes[number]]["sigma_m"] / self.card.gsd

    def _overlap(self, stats: list[CountValStats], name: str, card: Card) -> Overlap:
        return self._matches(stats, card.classes.index(name), [card.thresholds[name]])[0]

    def _matches(
        self, stats: list[CountValStats], number: int, levels: Iterable[float]
    ) -> list[Overlap]:
        """One class's matches at each threshold, with the chips laid out far apart."""
        found, scores, true = [np.empty((0, 2))], [np.empty(0)], [np.empty((0, 2))]
        for position, chip_stats in enumerate(stats):
            if number in chip_stats.known_classes:
                peaks, apart = (
                    chip_stats.peaks.where(chip_stats.peaks.classes == number),
                    (position * 1e5, 0),
                )
                found.append(peaks.xy + apart)
                scores.append(peaks.scores)
                true.append(chip_stats.true[chip_stats.true[:, 2] == number, :2] + apart)
        xy, score, true_xy = np.concatenate(found), np.concatenate(scores), np.concatenate(true)
        radius = size_of(self.card.classes[number], self.card.gsd).match_m
        return [point_overlap(xy[score >= level], true_xy, radius) for level in levels]


def _merit(overlap: Overlap) -> float:
    return overlap.f1 - _MISCOUNT_PENALTY * abs(overlap.predicted / overlap.true - 1)
