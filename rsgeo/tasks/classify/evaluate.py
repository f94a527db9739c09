"""Scoring scene models, and scene layers, against labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.engine.blocks import Progress
from rsgeo.engine.executors import Threads
from rsgeo.errors import DataError
from rsgeo.labels.class_fields import NO_CLASS, read_objects
from rsgeo.labels.classes import scene_key
from rsgeo.labels.options import DataOptions
from rsgeo.labels.scenes import Scene, SceneLabels, draw_fraction
from rsgeo.metrics.classes import Confusion, calibration_error
from rsgeo.models.card import Card
from rsgeo.raster.box import Pixels
from rsgeo.tasks.classify.chips import picture_logits
from rsgeo.tasks.classify.legend import Legend
from rsgeo.tasks.layer_pairs import in_metres


@dataclass(frozen=True)
class SceneScores:
    names: list[str]
    truth: Array
    predicted: Array
    extras: dict[str, float]

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion.of(self.truth, self.predicted, len(self.names))

    def figures(self) -> dict[str, float]:
        scores = {"accuracy": self.confusion.accuracy, "macro_f1": self.confusion.macro_f1}
        return {"scenes": len(self.truth)} | scores | self.extras

    def per_class(self) -> dict[str, dict[str, Any]]:
        of = self.confusion
        columns = {
            "scenes": of.support,
            "precision": of.precision,
            "recall": of.recall,
            "f1": of.f1,
        }
        return {
            self.names[number]: {title: column[number].item() for title, column in columns.items()}
            for number in np.flatnonzero(of.support)
        }


def not_drawn(
    scenes: Sequence[Scene], fraction: float, seed: int, split: str | None
) -> list[Scene]:
    """The scenes that training on `fraction` left over, or only those of them in `split`."""
    drawn = draw_fraction(scenes, fraction, seed)
    rest = [scene for scene, is_drawn in zip(scenes, drawn, strict=True) if not is_drawn]
    return rest if split else [replace(scene, split="test") for scene in rest]


def score_scenes(
    labels: SceneLabels,
    scenes: Sequence[Scene],
    card: Card,
    legend: Legend,
    threads: Threads,
    progress: Progress,
) -> tuple[SceneScores, list[str]]:
    """The scores, and the classes left out of them because the model lacks them."""
    numbers = {scene_key(name): number for number, name in enumerate(legend.labels)}
    unknown = sorted({scene.name for scene in scenes if scene_key(scene.name) not in numbers})
    known, truths = [scene for scene in scenes if scene.name not in unknown], []

    def pictures() -> Iterator[Pixels]:
        for scene, pixels in labels.read(known):
            truths.append(numbers[scene_key(scene.name)])
            progress(len(truths), len(known))
            yield pixels

    logits = np.array(list(picture_logits(pictures(), card, threads)))
    if not truths:
        raise DataError(
            f"The labels are of {', '.join(unknown) or 'no imagery'}, but the model knows "
            f"{', '.join(legend.labels)}. Map one to the other with --rename OLD=NEW."
        )
    ranks, truth = legend.rank(logits), np.array(truths)
    best = ranks["best"][:, 0]
    extras = {
        "land_use_accuracy": float(np.mean(ranks["group"] == legend.group_of[truth])),
        "calibration_error": calibration_error(ranks["scores"][:, 0], best == truth),
    }
    return SceneScores(legend.labels, truth, best, extras), unknown


def score_layers(
    predicted: Path, truth: Path, options: DataOptions, rename: Mapping[str, str]
) -> SceneScores:
    """Each cell against the true polygon that holds its centre."""
    cells, guesses = read_objects(predicted, None, ("Polygon",))
    polygons, answers = read_objects(truth, options.layer, ("Polygon",), options.class_field)
    squares, drawn, area = in_metres(cells, polygons, options)
    centres = shapely.centroid(squares)
    polygon, cell = shapely.STRtree(centres).query(drawn, "intersects")
    is_scored = ~np.isin(np.array(answers, object)[polygon], ["", NO_CLASS])
    if area is not None:
        is_scored &= shapely.intersects(area, centres[cell])
    cell, first = np.unique(cell[is_scored], return_index=True)
    if not len(cell) or not all(guesses):
        raise DataError(
            f"No labelled cell of {predicted} has its centre in a labelled polygon of {truth}."
        )
    new_names = {scene_key(old): new for old, new in rename.items()}
    true = [new_names.get(scene_key(answers[n]), answers[n]) for n in polygon[is_scored][first]]
    said = [guesses[number] for number in cell]
    names = {scene_key(name): name for name in sorted({*true, *said})}
    numbers = {key: number for number, key in enumerate(names)}
    coded = (np.array([numbers[scene_key(name)] for name in column]) for column in (true, said))
    return SceneScores(list(names.values()), next(coded), next(coded), {})
