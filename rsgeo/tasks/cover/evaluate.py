"""Scoring land-cover models, and cover layers, against labels."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType

import numpy as np
import shapely
from affine import Affine

from rsgeo.arrays import Array
from rsgeo.data.class_fields import read_objects
from rsgeo.data.classes import class_key
from rsgeo.data.examples import Example, choose_split, find_examples, is_vector
from rsgeo.data.pack import FIRST_CLASS
from rsgeo.engine.job import Job
from rsgeo.errors import DataError
from rsgeo.messages import option, warn
from rsgeo.output.plots import draw_confusion
from rsgeo.raster.box import Box
from rsgeo.raster.opening import opened
from rsgeo.tasks.cover.codes import accuracy, class_sets, confusion, tally
from rsgeo.tasks.cover.find import find_cover
from rsgeo.tasks.cover.labels import CoverLabels
from rsgeo.tasks.cover.spec import CoverEvalOptions
from rsgeo.tasks.error_map import ErrorMap
from rsgeo.tasks.evaluator import Evaluator, Scores, model_facts, require_truth
from rsgeo.vector.overlay import numbered_polygons, overlaps

log = logging.getLogger(__name__)


class CoverEvaluator(Evaluator[CoverEvalOptions]):
    rows = MappingProxyType(
        {
            **Evaluator.rows,
            "accuracy": ("Pixels right", ".1%"),
            "mean_iou": ("Mean IoU", ".3f"),
        }
    )

    def score_model(self) -> Scores:
        options, model = self.options, self.spec.load_model(self.model)
        examples = choose_split(find_examples(self.data, options.labels_file), options.split)
        names = model.card.classes
        labels = CoverLabels(examples, self.reading, options, names)
        _require_known(labels.classes, names)
        predictor = self.compute.start(model)

        def score(example: Example) -> Array:
            _refuse_a_finished_map(example.image)
            source = self.reading.open(example.image)
            job = Job(source, predictor, options.aoi, with_coverage=False)
            codes_in = labels.on_grid(example, source, job.grid, names)
            errors, pixels = self.error_map(example.image, source, job.grid), []
            for box, found in find_cover(job, options.min_area).classes.blocks():
                pixels.append(tally(codes := codes_in(box), found, len(names)))
                if errors.is_wanted:
                    _map_errors(errors, *_patches(codes, found, box, job.grid.gsd), names)
            shapes = labels.layer(example.labels)[0].geometries if is_vector(example.labels) else ()
            are_points = len(shapes) and not shapely.get_dimensions(shapes).any()
            return np.asarray(np.sum(pixels, axis=0) * (1.0 if are_points else job.grid.gsd**2))

        return _scores(self.score_each(examples, score), names, model_facts([predictor]))

    def score_layer(self, predicted: Path, truth: Path) -> Scores:
        """By the area that the polygons share. A labelled point counts as a square metre."""
        found, said = read_objects(predicted, None, ("Polygon",))
        if not all(said):
            raise DataError(f"{predicted} has no field `class`.")
        if not is_vector(truth):
            raise DataError(f"A layer is scored against a layer. For {truth}, give the imagery.")
        own = {class_key(name): name for name in sorted(set(said))}
        example = Example(predicted, truth, predicted.parent, None)
        labels = CoverLabels([example], self.reading, self.options, list(own.values()), "layer")
        if strangers := [name for name in labels.classes if class_key(name) not in own]:
            warn(
                log,
                f"{predicted.name} has no {', '.join(strangers)}. If it has another name there, "
                f"give {option('rename', {'OLD': 'NEW'})}.",
            )
        names, (shapes, answers) = [*own.values(), *strangers], labels.layer(truth)
        polygons, drawn, area, errors = self.in_metres(found, shapes)
        drawn, feature = shapely.get_parts(shapely.make_valid(drawn), return_index=True)
        drawn = _uncovered(drawn if area is None else shapely.intersection(drawn, area))
        label, polygon, shared = overlaps(drawn, shapely.make_valid(polygons))
        codes = labels.layer_codes(answers, names)[feature]
        amounts = np.where(shapely.get_dimensions(drawn[label]) == 0, 1, shapely.area(shared))
        if (whole := shapely.area(drawn).sum()) and (share := amounts.sum() / whole) < 0.99:
            log.warning(
                "Only %.0f%% of the labelled area lies under a polygon, and is scored.", 100 * share
            )
        numbers = np.array([list(own).index(class_key(name)) + 1 for name in said], int)[polygon]
        is_point = shapely.get_dimensions(drawn[label]) == 0
        shapes = np.where(
            is_point, shapely.buffer(shared, 0.5, cap_style="square"), shapely.buffer(shared, 0)
        )
        _map_errors(errors, shapes, codes[label], numbers, names)
        return _scores(
            {predicted.name: [tally(codes[label], numbers, len(names), amounts)]}, names, {}
        )


def _patches(codes: Array, found: Array, box: Box, gsd: float) -> tuple[Array, Array, Array]:
    """The polygons of one label code and one found class, in metres, with those two."""
    pairs = (codes.astype(np.int32) * 256 + found) * (found > 0) * (codes >= FIRST_CLASS)
    transform = Affine.scale(gsd) @ Affine.translation(box.left, box.top)
    polygons, pair = numbered_polygons(pairs, transform)
    return polygons, *np.divmod(pair, 256)


def _map_errors(
    errors: ErrorMap, polygons: Array, codes: Array, found: Array, names: Sequence[str]
) -> None:
    """`found` counts from 1."""
    sets, titles = class_sets(len(names)), np.array(names, object)
    is_scored = sets[codes].any(axis=1) & (shapely.area(polygons) > 0)
    codes, found = codes[is_scored], found[is_scored] - 1
    true = np.array(["|".join(titles[members]) for members in sets], object)
    errors.add_classes(polygons[is_scored], titles[found], true[codes], sets[codes, found])


def _uncovered(labels: Array) -> Array:
    """Each label less the smaller ones that are drawn on it."""
    rank = np.argsort(np.argsort(-shapely.area(labels), kind="stable"))
    lower, upper = shapely.STRtree(labels).query(labels, "intersects")
    is_over, uncovered = (
        (rank[upper] > rank[lower]) & (shapely.area(labels[upper]) > 0),
        labels.copy(),
    )
    for below, above in zip(lower[is_over], upper[is_over], strict=True):
        uncovered[below] -= labels[above]
    return uncovered


def _refuse_a_finished_map(image: Path) -> None:
    with opened(image) as dataset:
        if "CLASS_1" in dataset.tags(1):
            raise DataError(
                f"{image} is a map of classes. Give its imagery, or the map as polygons."
            )


def _require_known(labelled: Sequence[str], known: Sequence[str]) -> None:
    if unknown := [name for name in labelled if name not in known]:
        raise DataError(
            f"The labels have {', '.join(unknown)}, but the model knows {', '.join(known)}. Map "
            f"each with {option('rename', {'OLD': 'NEW'})}, where NEW may be ignore."
        )


def _scores(
    places: Mapping[str, list[Array]], names: Sequence[str], facts: Mapping[str, str]
) -> Scores:
    """The tallies are in m²."""
    totals = {place: np.sum(images, axis=0) for place, images in places.items()}
    whole = np.sum(list(totals.values()), axis=0)
    require_truth(whole[1:].sum(), "pixel")
    columns = {}
    for place, tallied in totals.items():
        of, m2 = confusion(tallied), float(tallied[1:].sum())
        columns[place] = {"images": len(places[place]), "km2": m2 / 1e6}
        if m2:
            columns[place]["accuracy"] = accuracy(tallied)
        if of.support.any():
            columns[place]["mean_iou"] = float(of.iou[of.support > 0].mean())
    of = confusion(whole)
    figures = {
        "m2": of.support.round().astype(int),
        "precision": of.precision,
        "recall": of.recall,
        "iou": of.iou,
    }
    per_class = {
        names[number]: {title: column[number].item() for title, column in figures.items()}
        for number in np.flatnonzero(of.support).tolist()
    }
    return Scores(
        columns, facts, per_class, partial(draw_confusion, of.counts.round().astype(int), names)
    )
