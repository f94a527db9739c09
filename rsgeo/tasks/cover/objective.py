"""What a land-cover network is trained towards."""

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from rsgeo.arrays import Array
from rsgeo.data.pack import Chip, Entry
from rsgeo.engine.field import Patch
from rsgeo.models.card import Card
from rsgeo.tasks.cover.codes import accuracy, class_sets, confusion, tally
from rsgeo.tasks.cover.decode import likeliest
from rsgeo.training.augment import RandomAffine
from rsgeo.training.objective import Objective
from rsgeo.training.segmentation import planes_as_answer

_CROP, _FINE_TUNING_CROP = 192, 160
_MAX_ZOOM = 1.35
_SHARE_BY_CLASS = 0.5
_DICE_WEIGHT = 0.5
_CASE_M2 = 36  # a patch is right or wrong much as a whole
_OFTEN_ENOUGH = 0.002  # of the labels, for a class's IoU to count


class CoverObjective(Objective):
    """A target holds the label codes, and then the teachers' answer for each class."""

    score_name = "mean of accuracy and IoU"
    colour_strengths = (0.2, 0.4, 0.7)
    max_validation_chips = 200
    sets: Tensor

    def __init__(self, card: Card, *, is_brief: bool) -> None:
        """A brief run takes more steps of smaller crops, and keeps nearer to its own colours."""
        super().__init__(card)
        self._crop = card.fitting_side(_FINE_TUNING_CROP if is_brief else _CROP)
        if is_brief:
            self.colour_strengths = (0.1, 0.25, 0.4)
        self.register_buffer("sets", torch.tensor(class_sets(len(card.classes))).float(), False)

    def can_learn_from(self, teacher: Card) -> bool:
        return (teacher.classes, teacher.gsd) == (self.card.classes, self.card.gsd)

    def chances(self, entries: list[Entry]) -> Array:
        return super().chances(entries) ** 0.75

    def crop(self, chip: Chip, random: Generator) -> tuple[Array, Array] | None:
        sample, near = chip.labels[::2, ::2], None
        present = np.flatnonzero(np.bincount(sample.ravel())[1:]) + 1
        if len(present) and (random.random() < _SHARE_BY_CLASS or np.mean(sample > 0) < 0.2):
            spot = random.choice(np.flatnonzero(sample == random.choice(present)))
            near = 2 * np.array(divmod(spot, sample.shape[1]))[::-1]
        affine = RandomAffine.at_random(chip, self._crop, _MAX_ZOOM, random, near)
        planes = [affine.labels(chip.labels, cv2.BORDER_REFLECT)]
        if chip.answer is None:
            planes += [np.zeros_like(planes[0])] * self.card.channels
        else:
            answers = np.split(chip.answer, self.card.channels)
            planes += [affine.labels(plane, cv2.BORDER_REFLECT) for plane in answers]
        return affine.image(chip.image, cv2.BORDER_REFLECT), np.dstack(planes)

    def forward(self, raw: Tensor, targets: Tensor) -> Tensor:
        stride, logs = self.card.stride, raw.log_softmax(1)
        guess = logs.exp()
        # Each output pixel answers for all the labels that it covers.
        codes = functional.pixel_unshuffle(targets[:, None, ..., 0], stride).long()
        allowed = self.sets[codes].permute(1, 0, 4, 2, 3)
        sizes = allowed.sum(2, keepdim=True)
        likelihood = (allowed * guess).sum(2, keepdim=True) + (sizes == 0) + 1e-7
        entropy = -likelihood.log().sum() / (sizes > 0).sum().clamp(min=1)

        wanted, known = (allowed * (sizes == 1)).mean(0), (sizes == 1).float().mean(0)
        shared, true, said = (x.sum((0, 2, 3)) for x in (guess * wanted, wanted, guess * known))
        dice = ((1 - (2 * shared + 50) / (true + said + 50)) * (true > 0)).mean()

        answers = targets[..., 1:].permute(0, 3, 1, 2).clamp(min=1) - 1
        taught = -(functional.avg_pool2d(answers / 254, stride) * logs).sum(1).mean()
        return entropy + _DICE_WEIGHT * dice + taught

    def answer(self, patch: Patch, chip: Chip, teacher: Card) -> Array:
        return planes_as_answer(patch, chip, teacher.stride)

    def val_stats(self, patch: Patch, chip: Chip) -> Array:
        rows, columns = chip.labels.shape
        found = likeliest(patch.values, self.card.stride)[:rows, :columns]
        return tally(chip.labels, found, len(self.card.classes))

    def scores(self, stats: list[Array], card: Card) -> dict[str, float]:
        tallied = np.sum(stats, axis=0)
        of = confusion(tallied)
        ious = of.iou[of.support > _OFTEN_ENOUGH * of.support.sum()]
        return {"accuracy": accuracy(tallied)} | (
            {"mean IoU": float(ious.mean())} if len(ious) else {}
        )

    def evidence(self, stats: list[Array]) -> tuple[float, str]:
        m2 = sum(int(each[1:].sum()) for each in stats) * self.card.gsd**2
        return m2 / _CASE_M2, f"{m2:,.0f} m²"
