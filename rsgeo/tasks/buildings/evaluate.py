"""Scoring building models, and polygon layers, against labels."""

import logging
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType

import numpy as np
import shapely

from rsgeo.arrays import Array
from rsgeo.data.class_fields import NO_CLASS, read_objects
from rsgeo.data.classes import Renamer, class_name
from rsgeo.data.examples import Example, choose_split, find_examples
from rsgeo.engine.compute import Predictor
from rsgeo.engine.job import Job
from rsgeo.errors import DataError
from rsgeo.messages import option
from rsgeo.metrics.polygons import match_polygons
from rsgeo.tasks.buildings.find import find_buildings
from rsgeo.tasks.buildings.labels import BUILDING, OutlineLabels, chosen_class
from rsgeo.tasks.buildings.scores import OutlineScores, countable, score_outlines
from rsgeo.tasks.buildings.spec import BuildingEvalOptions
from rsgeo.tasks.error_map import ErrorMap
from rsgeo.tasks.evaluator import (
    Evaluator,
    Scores,
    model_facts,
    require_truth,
    warn_if_partly_labelled,
)
from rsgeo.vector.shapes import read_shapes

log = logging.getLogger(__name__)

_SLIVER_M2 = 4.0  # of a building that the edge of the scored ground cuts off


class BuildingEvaluator(Evaluator[BuildingEvalOptions]):
    rows = MappingProxyType(
        {
            **Evaluator.rows,
            "true": ("True", ",.0f"),
            "counted": ("Found", ",.0f"),
            "count_error": ("Count's error", "+.1%"),
            "polygon_precision": ("Polygon precision", ".3f"),
            "polygon_recall": ("Polygon recall", ".3f"),
            "polygon_f1": ("Polygon F1 (IoU 0.5)", ".3f"),
            "pixel_iou": ("Pixel IoU", ".3f"),
        }
    )

    def score_model(self) -> Scores:
        options, model = self.options, self.spec.load_model(self.model)
        found = find_examples(self.data, options.labels_file, of_objects=True)
        examples = choose_split(found, options.split)
        labels = OutlineLabels(examples, self.reading, options, model.card.classes[0])
        if labels.name != model.card.classes[0]:
            log.warning(
                "The model outlines %s, and is scored against %s.", *model.card.classes, labels.name
            )
        predictor = self.compute.start(model)
        labelled = [each for each in examples if labels.name in labels.classes_of[each.place]]
        places = self.score_each(labelled, lambda each: self._score(each, labels, predictor))
        totals = {place: sum(images, OutlineScores()) for place, images in places.items()}
        return Scores(_figures(totals), model_facts([predictor]))

    def score_layer(self, predicted: Path, truth: Path) -> Scores:
        options, renamed = self.options, Renamer(self.options.rename)
        asked = [class_name(name) for name in options.classes] or [BUILDING]
        shapes, names = read_objects(truth, options.layer, ("Polygon",), options.class_field, asked)
        classes = np.array([class_name(renamed(name)) if name else asked[0] for name in names])
        renamed.warn_of_unused()
        present = sorted(set(classes) - {class_name(NO_CLASS)})
        name = asked[0] if options.classes else chosen_class(present)
        if present and name not in present:
            raise DataError(f"{truth} has no {name!r}. Its classes are: {', '.join(present)}.")
        found, true, area, errors = self.in_metres(read_shapes(predicted, "Polygon"), shapes)
        true = shapely.get_parts(shapely.get_parts(true[classes == name]))
        found, true = (_within(each, area)[0] for each in (found, true))
        if area is None and len(found) and len(true):
            _warn_if_partly_labelled(found, true)
        _map_errors(errors, found, true)
        neither = np.zeros(len(true), bool)
        return Scores(_figures({predicted.name: score_outlines(found, true, neither, neither)}))

    def _score(
        self, example: Example, labels: OutlineLabels, predictor: Predictor
    ) -> OutlineScores:
        source = labels.open(example)
        job = Job(source, predictor, self.options.aoi)
        objects = labels.outlines(example, source, job.grid)
        if objects.drawn_by_area:
            warn_if_partly_labelled(example, objects.shapes, job)
        found = find_buildings(
            job, predictor.threshold(job.card.classes[0], self.options.threshold)
        )
        true, ignored = (
            shapely.transform(each, lambda xy: xy * job.grid.gsd)
            for each in (objects.shapes, objects.ignored)
        )
        ground = shapely.union_all(found.coverage) - shapely.union_all(ignored)
        true, kept = _within(true, ground)
        polygons = _within(found.whole().polygons, ground)[0]
        scored = (polygons, true, objects.is_box[kept], objects.is_merged[kept])
        _map_errors(self.error_map(example.image, source, job.grid), *countable(*scored))
        scores = score_outlines(*scored)
        return replace(scores, km2=ground.area / 1e6)


def _map_errors(errors: ErrorMap, found: Array, true: Array, is_box: Array | None = None) -> None:
    if errors.is_wanted:
        errors.add_matches(found, true, match_polygons(found, true, is_box))


def _within(polygons: Array, ground: shapely.Geometry | None) -> tuple[Array, Array]:
    """Their parts on the ground, and which of them have one."""
    polygons = shapely.make_valid(polygons, method="structure", keep_collapsed=False)
    whole = shapely.area(polygons)
    if ground is not None:
        shapely.prepare(ground)
        is_cut = ~shapely.contains(ground, polygons)
        polygons[is_cut] = shapely.buffer(shapely.intersection(polygons[is_cut], ground), 0)
    kept = shapely.area(polygons) > np.minimum(_SLIVER_M2, whole / 2)
    return polygons[kept], kept


def _warn_if_partly_labelled(found: Array, true: Array) -> None:
    share = shapely.intersects(shapely.geometrycollections(true).convex_hull, found).mean()
    if share < 0.5:
        log.warning(
            "Only %.0f%% of the outlines lie among the labels, and all are scored. If the rest "
            "is not labelled, give the labelled ground as %s.",
            100 * share,
            option("aoi"),
        )


def _figures(places: dict[str, OutlineScores]) -> dict[str, dict[str, float]]:
    require_truth(sum(each.polygons.true for each in places.values()), "outline")
    return {place: each.figures() for place, each in places.items()}
