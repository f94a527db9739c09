"""A teacher's stored answers teach where there are no labels, in every task."""

from pathlib import Path

import numpy as np
import pytest

from rsgeo.tasks.count.peaks import find_peaks

torch = pytest.importorskip("torch")

from rsgeo import count_objects
from rsgeo.data.pack import Chip, Pack
from rsgeo.models.catalogue import load_model
from rsgeo.tasks.classify.objective import SceneObjective
from rsgeo.tasks.classify.train import adapted_card
from rsgeo.tasks.count.objective import CountObjective
from rsgeo.tasks.count.train import adapted_card as counting_card
from rsgeo.tasks.roads.objective import RoadObjective
from rsgeo.training.batches import Batches
from rsgeo.training.distillation import with_answers
from tests.support import EXAMPLES, TOWN, new_card, rsgeo, town_pixels, write_raster


def test_a_road_answer_pulls_the_student_towards_it():
    targets = torch.zeros(1, 8, 8, 2, dtype=torch.uint8)
    targets[:, :2, :, 1], targets[:, 2:4, :, 1] = 250, 1
    raw = torch.zeros(1, 1, 4, 4, requires_grad=True)
    RoadObjective(load_model("roads-fast").card)(raw, targets).backward()
    assert raw.grad[0, 0].mean(dim=1).sign().tolist() == [-1, 1, 0, 0]


def test_a_counting_teacher_at_another_pixel_size_marks_its_own_classes_alone():
    more = write_raster("more/a.tif", town_pixels()[:, :560, :560], gsd=0.4)
    words = [
        "--labels",
        EXAMPLES / "town_objects.geojson",
        "--class",
        "tree",
        "--class",
        "building",
    ]
    words += ["--pixel-size", 0.4, "--teacher", "trees-fast", "--unlabelled", "more"]
    rsgeo("train", "count", TOWN, *words, "-o", "chips.zip")
    objective = CountObjective(
        counting_card(new_card("count", "compact"), ["tree", "building"], 0.4), "entropy-dice"
    )
    with Pack(Path("chips.zip")) as pack:
        (chip,) = (chip for chip in pack.chips() if chip.place == "more")
        targets = Batches(pack, objective, 8, 0, {"more": 1e9}).at(0)[1]
    trees, buildings = np.split(chip.answer, 2)
    of_trees = counting_card(objective.card, ["tree"])
    peaks = find_peaks((trees[None] - np.float32(1)) / 254, of_trees, 0.4, [0.4])
    assert len(peaks.xy) == pytest.approx(len(count_objects(more, classes="tree")), rel=0.15)
    assert not buildings.any() and not targets[..., 1].any() and targets[..., 0].max() > 1.6


def test_an_unlabelled_scene_teaches_the_teachers_label():
    teacher = load_model("scenes-fast")
    objective = SceneObjective(adapted_card(teacher.card, teacher.card.classes, 1.0), False)
    chip = Chip(
        town_pixels()[:, :224, :224].transpose(1, 2, 0).copy(), np.zeros((224, 224), np.uint8)
    )
    (chip,) = with_answers([chip], [teacher], objective, "cpu", 1)
    target = objective.crop(chip, np.random.default_rng(0))[1]
    raw = torch.zeros(1, len(teacher.card.classes), 7, 7, requires_grad=True)
    objective(raw, torch.from_numpy(target[None])).backward()
    assert raw.grad.sum((2, 3)).argmin() == chip.answer.argmax()
