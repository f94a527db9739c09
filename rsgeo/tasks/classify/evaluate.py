"""Scoring scene models, and scene layers, against labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from types import MappingProxyType

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.data.class_fields import NO_CLASS, read_objects
from rsgeo.data.classes import Renamer, class_key
from rsgeo.data.examples import choose_split
from rsgeo.engine.executors import Threads
from rsgeo.errors import DataError, UsageError
from rsgeo.messages import option
from rsgeo.metrics.classes import calibration_error
from rsgeo.models.card import Card
from rsgeo.output.plots import draw_confusion
from rsgeo.progress import Progress
from rsgeo.raster.box import Pixels
from rsgeo.tasks.classify.labels import ONLY_PLACE, Scene, SceneLabels, draw_fraction
from rsgeo.tasks.classify.legend import Legend, read_legend
from rsgeo.tasks.classify.pictures import picture_logits
from rsgeo.tasks.classify.scores import SceneScores
from rsgeo.tasks.classify.spec import SceneEvalOptions
from rsgeo.tasks.evaluator import Evaluator, Scores, note_if_unsplit


class SceneEvaluator(Evaluator[SceneEvalOptions]):
    rows = MappingProxyType(
        {
            "scenes": ("Scenes", ",.0f"),
            "accuracy": ("Overall accuracy", ".2%"),
            "macro_f1": ("Macro F1", ".4f"),
            "land_use_accuracy": ("Land-use accuracy", ".2%"),
            "calibration_error": ("Calibration error", ".4f"),
        }
    )

    def is_layer(self, path: Path) -> bool:
        return super().is_layer(path) and path.suffix.lower() != ".csv"  # that lists images

    def score_model(self) -> Scores:
        options, model = self.options, self.spec.load_model(self.model)
        card, threads = model.card, self.compute.threads(model)
        labels = SceneLabels(
            self.data,
            options.labels_file,
            options.split_list,
            self.reading,
            options.rename,
            card,
            options.cell,
        )
        scenes = labels.scenes
        if options.train_fraction:
            scenes = not_drawn(scenes, options.train_fraction, options.seed, options.split)
        scenes = choose_split(scenes, options.split)
        is_grid = options.cell or any(scene.box for scene in scenes)
        legend = read_legend(card, (), options.land_use, labels.cell if is_grid else None)
        known = {class_key(name) for name in legend.labels}
        labels.summarise(scenes, {s.name for s in labels.scenes if class_key(s.name) in known})
        note_if_unsplit(scenes[0].split)
        if options.errors and not all(scene.box for scene in scenes):
            raise UsageError(
                f"Chips have no place on a map. {option('errors')} needs polygons on a raster."
            )
        with self.meter("scenes", threads.name) as progress:
            logits, scored, unknown = _classify(labels, scenes, card, legend, threads, progress)
        scores = _scene_scores(logits, scored, legend)
        if options.errors:
            self._map_errors(labels, scored, scores)
        facts = {"model": card.name, "device": threads.name}
        if unknown:
            facts["unscored"] = f"{', '.join(unknown)}, which the model lacks"
        figures, places = {}, np.array([scene.place for scene in scored])
        for place in dict.fromkeys(places.tolist()):
            is_here = places == place
            name = self.data[0].resolve().stem if place == ONLY_PLACE else place
            own = _scene_scores(logits[is_here], list(compress(scored, is_here)), legend)
            figures[f"{name} {scenes[0].split or ''}".strip()] = own.figures()
        return _scores(figures, scores, facts)

    def _map_errors(self, labels: SceneLabels, scenes: list[Scene], scores: SceneScores) -> None:
        names = np.array(scores.names, object)
        for image in dict.fromkeys(scene.image for scene in scenes):
            here = np.array([scene.image == image for scene in scenes])
            boxes = np.array([s.box.outline for s in scenes if s.box and s.image == image])
            with labels.reader(image) as reader:
                errors, gsd = self.error_map(image, reader.source, reader.grid), reader.grid.gsd
            squares = shapely.transform(boxes, partial(np.multiply, gsd))
            found, true = scores.predicted[here], scores.truth[here]
            errors.add_classes(squares, names[found], names[true], found == true)

    def score_layer(self, predicted: Path, truth: Path) -> Scores:
        """Each cell against the true polygon that holds its centre."""
        options, renamed = self.options, Renamer(self.options.rename)
        cells, guesses = read_objects(predicted, None, ("Polygon",))
        polygons, answers = read_objects(truth, options.layer, ("Polygon",), options.class_field)
        squares, drawn, area, errors = self.in_metres(cells, polygons)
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
        true = [renamed(answers[n]) for n in polygon[is_scored][first]]
        renamed.warn_of_unused()
        said = [guesses[number] for number in cell]
        names = {class_key(name): name for name in sorted({*true, *said})}
        numbers = {key: number for number, key in enumerate(names)}
        coded = (np.array([numbers[class_key(name)] for name in column]) for column in (true, said))
        truths, answered = coded
        errors.add_classes(squares[cell], np.array(said), np.array(true), truths == answered)
        scores = SceneScores(list(names.values()), truths, answered, {})
        return _scores({predicted.name: scores.figures()}, scores, {})


def _scores(
    figures: dict[str, dict[str, float]], scores: SceneScores, facts: dict[str, str]
) -> Scores:
    """`figures` are of each place, and `scores` of them all."""
    draw = partial(draw_confusion, scores.confusion.counts, scores.names)
    return Scores(figures, facts, scores.per_class(), draw)


def not_drawn(
    scenes: Sequence[Scene], fraction: float, seed: int, split: str | None
) -> list[Scene]:
    """The scenes that training on `fraction` left over, or only those of them in `split`."""
    drawn = draw_fraction(scenes, fraction, seed)
    rest = [scene for scene, is_drawn in zip(scenes, drawn, strict=True) if not is_drawn]
    return rest if split else [replace(scene, split="test") for scene in rest]


def _classify(
    labels: SceneLabels,
    scenes: Sequence[Scene],
    card: Card,
    legend: Legend,
    threads: Threads,
    progress: Progress,
) -> tuple[Array, list[Scene], list[str]]:
    """The logits, the scenes behind them, and the classes that the model lacks."""
    keys = set(map(class_key, legend.labels))
    unknown = sorted({scene.name for scene in scenes if class_key(scene.name) not in keys})
    known, scored = [scene for scene in scenes if scene.name not in unknown], []

    def pictures() -> Iterator[Pixels]:
        for scene, pixels in labels.read(known):
            scored.append(scene)
            progress(len(scored), len(known))
            yield pixels

    logits = np.array(list(picture_logits(pictures(), card, threads)))
    if not scored:
        raise DataError(
            f"The labels are of {', '.join(unknown) or 'no imagery'}, but the model knows "
            f"{', '.join(legend.labels)}. Map one to the other with "
            f"{option('rename', {'OLD': 'NEW'})}."
        )
    return logits, scored, unknown


def _scene_scores(logits: Array, scenes: Sequence[Scene], legend: Legend) -> SceneScores:
    numbers = {class_key(name): number for number, name in enumerate(legend.labels)}
    ranks, truth = legend.rank(logits), np.array([numbers[class_key(s.name)] for s in scenes])
    best = ranks["best"][:, 0]
    extras = {
        "land_use_accuracy": float(np.mean(ranks["group"] == legend.group_of[truth])),
        "calibration_error": calibration_error(ranks["scores"][:, 0], best == truth),
    }
    return SceneScores(legend.labels, truth, best, extras)
