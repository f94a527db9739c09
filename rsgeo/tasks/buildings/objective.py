"""What a building network is trained towards: each roof, and its core."""

import cv2
import numpy as np
import shapely
import torch
from numpy.random import Generator
from scipy.ndimage import find_objects
from skimage.segmentation import watershed
from torch import Tensor
from torch.nn import functional

from rsgeo.arrays import Array
from rsgeo.data.pack import BACKGROUND, CORE, FOREGROUND, IGNORED, MERGED, UNLABELLED, Chip
from rsgeo.engine.field import Patch
from rsgeo.metrics.overlap import Overlap
from rsgeo.models.card import Card
from rsgeo.tasks.buildings.clearing import with_cleared_plots
from rsgeo.tasks.buildings.scores import OutlineScores, score_outlines
from rsgeo.tasks.buildings.square import squared
from rsgeo.tasks.buildings.trace import MIN_PIXELS, largest_outline, least_score, trace_buildings
from rsgeo.training.segmentation import SegmentationObjective, cross_entropy
from rsgeo.vector.rings import polygons_of

_CROP = 192
_GAP_PIXELS = 5  # of the output; cores that lie nearer together have a gap worth learning
_GAP_WEIGHT = 0.3
_SHARE_WITH_CLEARED_PLOTS = 0.2


class BuildingObjective(SegmentationObjective):
    score_name = "mean of polygon F1 and pixel IoU"
    colour_strengths = (0.25, 0.5, 0.9)
    max_validation_chips = 120

    @property
    def crop_side(self) -> int:
        """A roof needs less context than a road, and small crops put more places in a batch."""
        return self.card.fitting_side(_CROP)

    def augment(self, image: Array, target: Array, random: Generator) -> tuple[Array, Array]:
        if random.random() < _SHARE_WITH_CLEARED_PLOTS:
            image, target = with_cleared_plots(image, target, random)
        return super().augment(image, target, random)

    def forward(self, raw: Tensor, targets: Tensor) -> Tensor:
        codes, *answers = targets.unbind(3)
        roofs = torch.where((codes == CORE) | (codes == MERGED), FOREGROUND, codes)
        cores = torch.where(
            codes == CORE, FOREGROUND, torch.where(codes == FOREGROUND, BACKGROUND, codes)
        )
        loss = self.label_loss(raw[:, 0], roofs) + self.label_loss(raw[:, 1], cores)
        taught = sum(map(self.distillation_loss, raw.unbind(1), answers))
        return loss + _GAP_WEIGHT * self._gap_loss(raw[:, 1], cores) + taught

    def can_learn_from(self, teacher: Card) -> bool:
        return (teacher.classes, teacher.gsd) == (self.card.classes, self.card.gsd)

    def val_stats(self, patch: Patch, chip: Chip) -> OutlineScores:
        stride, threshold = self.card.stride, self.card.thresholds[self.card.classes[0]]
        roof, core = patch.values * (chip.labels[::stride, ::stride] != UNLABELLED)
        traced = trace_buildings(roof, core, threshold)
        found = squared([each.rings for each in traced if each.score >= least_score(threshold)])
        true, is_box, is_merged = true_outlines(chip.labels, MIN_PIXELS * stride**2)
        found = shapely.transform(found, lambda xy: xy * stride)
        return score_outlines(found, true, is_box, is_merged)

    def scores(self, stats: list[OutlineScores], card: Card) -> dict[str, float]:
        total = sum(stats, OutlineScores())
        if not total.polygons.true:
            return {"left empty": float(np.mean([not each.polygons.predicted for each in stats]))}
        of_area = {"pixel IoU": total.area.iou} if total.area.true else {}
        return {"polygon F1": total.polygons.f1} | of_area

    def evidence(self, stats: list[OutlineScores]) -> tuple[float, str]:
        count = sum(each.polygons.true for each in stats)
        return count, f"{count:,} outlines"

    def completeness(self, stats: list[OutlineScores]) -> dict[str, Overlap]:
        return {self.card.classes[0]: sum(stats, OutlineScores()).polygons}

    def _gap_loss(self, logits: Tensor, cores: Tensor) -> Tensor:
        """A few wrong pixels between two cores make one building of two."""
        core, outside = self.pooled(cores == FOREGROUND, cores == BACKGROUND)

        def widened(planes: Tensor) -> Tensor:
            return functional.max_pool2d(planes, _GAP_PIXELS, 1, _GAP_PIXELS // 2)

        gaps = -widened(-widened(core)) * outside.floor()
        return cross_entropy(logits, torch.zeros_like(gaps), gaps)


def true_outlines(codes: Array, min_pixels: float) -> tuple[Array, Array, Array]:
    """The labelled buildings again: each core, with the part of the roof that is nearest to it.

    With each comes whether it is only a box, and whether it is several that merge.
    """
    is_core = (codes == CORE) | (codes == MERGED)
    markers = cv2.connectedComponents(is_core.view(np.uint8))[1]
    numbers = watershed(np.zeros(codes.shape, np.uint8), markers, 2, mask=codes >= FOREGROUND)
    polygons, kinds = [], []
    for number, (rows, columns) in enumerate(find_objects(numbers), 1):
        is_own = numbers[rows, columns] == number
        if is_own.sum() >= min_pixels and (rings := largest_outline(np.pad(is_own, 1) * 1.0, 0.5)):
            corner = np.array([columns.start, rows.start]) - 1
            polygons.append([ring + corner for ring in rings])
            kinds.append(np.isin((IGNORED, MERGED), codes[rows, columns][is_own]))
    is_box, is_merged = np.reshape(kinds, (-1, 2)).astype(bool).T
    return shapely.make_valid(polygons_of(polygons)), is_box, is_merged
