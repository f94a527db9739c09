"""`rsgeo eval`."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rsgeo.cli import options
from rsgeo.cli.console import Console, with_console
from rsgeo.cli.evaluation import (
    checked_plot,
    plot_options,
    report,
    require_truth,
    score_each,
    shared_options,
    truth_of_layer,
    warn_if_unsplit,
)
from rsgeo.errors import DataError
from rsgeo.files import staged
from rsgeo.tasks.classify import DEFAULT_MODEL as DEFAULT_SCENE_MODEL
from rsgeo.tasks.roads import DEFAULT_MODEL as DEFAULT_ROAD_MODEL

if TYPE_CHECKING:
    from rsgeo.labels.examples import Example


@click.group("eval")
def evaluate() -> None:
    """Score a model, or a finished layer, against labels."""


@evaluate.command()
@shared_options
@options.mask_values
@options.model("The model to score.", default=DEFAULT_ROAD_MODEL)
@options.threshold
@with_console
def roads(
    console: Console,
    data: tuple[Path, ...],
    labels: Path | None,
    split: str | None,
    model: str,
    threshold: float | None,
    tta: bool,
    device: str,
    workers: int | None,
    **reading: Any,
) -> None:
    """Print pixel scores, line F1 within 5 m, and APLS.

    DATA is labelled imagery, as for `rsgeo train roads`, or a road layer to compare with --labels.

    \b
    rsgeo eval roads tiles/ --gsd 1
    rsgeo eval roads town.tif --labels streets.gpkg --model my.onnx
    rsgeo eval roads roads.gpkg --labels streets.gpkg
    """
    from rsgeo.labels.examples import choose_split, find_examples
    from rsgeo.labels.options import DataOptions
    from rsgeo.labels.summary import review
    from rsgeo.models.catalogue import load_model
    from rsgeo.tasks.job import Compute
    from rsgeo.tasks.roads.evaluate import score_example, score_layers
    from rsgeo.tasks.roads.scores import RoadScores

    settings = DataOptions(**reading)
    scores: dict[str, RoadScores] = defaultdict(RoadScores)
    used = {}
    if truth := truth_of_layer(data, labels):
        scores[data[0].name] = score_layers(data[0], truth, settings)
    else:
        examples = choose_split(find_examples(data, labels), split)
        review(examples, settings)
        predictor = Compute(device, workers, tta).start(load_model(model, "roads"))
        level = predictor.threshold("road", threshold)
        used = {"model": predictor.model.card.name, "device": predictor.executor.name}

        def score(example: "Example", place: str) -> None:
            scored = score_example(example, predictor, level, settings)
            scores[place] += scored

        score_each(console, examples, score)
    require_truth(sum(each.lines.true for each in scores.values()), "road")
    report(console, used, {name: each.figures() for name, each in scores.items()})


@evaluate.command()
@shared_options
@options.mask_values
@options.classes("A class to score; may repeat.  [default: all that are labelled]")
@options.rename
@options.class_field
@options.model("The model to score.  [default: fast]")
@options.threshold
@plot_options("counted against true", "counts")
@with_console
def count(
    console: Console,
    data: tuple[Path, ...],
    labels: Path | None,
    split: str | None,
    classes: Sequence[str],
    rename: dict[str, str],
    model: str | None,
    plot: Path | None,
    overwrite: bool,
    threshold: float | None,
    tta: bool,
    device: str,
    workers: int | None,
    **reading: Any,
) -> None:
    """Print count errors and point F1 per class, and draw counted against true.

    DATA is labelled imagery, as for `rsgeo train count`, or a point layer to compare with --labels.

    \b
    rsgeo eval count dota/ --class small-vehicle
    rsgeo eval count town.tif --labels footprints.gpkg --class building
    rsgeo eval count objects.gpkg --labels surveyed_trees.gpkg --class tree
    """
    from rsgeo.labels.examples import choose_split, find_examples
    from rsgeo.labels.objects import ObjectLabels
    from rsgeo.labels.options import DataOptions
    from rsgeo.labels.summary import review
    from rsgeo.output.scatter import draw_scatter
    from rsgeo.tasks.count.choose import choose_models
    from rsgeo.tasks.count.evaluate import CountScores, score_example, score_layers
    from rsgeo.tasks.job import Compute

    plot = checked_plot(plot, "counts", data, overwrite)
    settings = DataOptions(**reading)
    scores: dict[str, CountScores] = defaultdict(CountScores)
    used = {}
    if truth := truth_of_layer(data, labels):
        for image in score_layers(data[0], truth, settings, rename, classes):
            scores[image.name].images.append(image)
    else:
        offered = choose_models(model, classes)
        known = [name for choice in offered for name in choice.classes]
        examples = choose_split(find_examples(data, labels, of_objects=True), split)
        objects = ObjectLabels(examples, settings, rename, known if len(known) == 1 else classes)
        review(examples, settings, objects.counts, known)
        chosen = [choice for choice in offered if set(choice.classes) & set(objects.classes)]
        if not chosen:
            raise DataError(
                f"The labels are of {', '.join(objects.classes)}, but the model counts "
                f"{', '.join(known)}. Map one to the other with --rename OLD=NEW."
            )
        predictors = [Compute(device, workers, tta).start(choice.model) for choice in chosen]
        names = ", ".join(choice.model.card.name for choice in chosen)
        used = {"model": names, "device": predictors[0].executor.name}

        def score(example: "Example", place: str) -> None:
            for choice, predictor in zip(chosen, predictors, strict=True):
                levels = {name: predictor.threshold(name, threshold) for name in choice.classes}
                for image in score_example(example, objects, predictor, levels, settings.aoi):
                    scores[f"{place}: {image.name}"].images.append(image)

        score_each(console, examples, score)
    require_truth(sum(each.true.sum() for each in scores.values()), "object")
    with staged(plot) as draft:
        draw_scatter({name: (each.true, each.counted) for name, each in scores.items()}, draft)
    figures = {name: each.figures() for name, each in scores.items()}
    report(console, used | {"plot": str(plot)}, figures)


@evaluate.command()
@shared_options
@options.labelled_scenes
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, help="That of the training run.")
@options.rename
@options.class_field
@options.land_use
@options.model("The model to score.", default=DEFAULT_SCENE_MODEL)
@plot_options("the confusion matrix", "confusion")
@with_console
def classify(
    console: Console,
    data: tuple[Path, ...],
    labels: Path | None,
    split: str | None,
    split_list: Path | None,
    train_fraction: float | None,
    cell: float | None,
    seed: int,
    rename: dict[str, str],
    land_use: Path | None,
    model: str,
    plot: Path | None,
    overwrite: bool,
    tta: bool,
    device: str,
    workers: int | None,
    **reading: Any,
) -> None:
    """Print overall accuracy, macro F1 and each class's scores, and draw the confusion matrix.

    DATA is labelled as for `rsgeo train classify`, or a scene layer to compare with --labels.

    \b
    rsgeo eval classify RESISC45/ --split-list splits.csv
    rsgeo eval classify UCMerced/ --train-fraction 0.5 --model ucm.onnx
    rsgeo eval classify scenes.gpkg --labels surveyed.gpkg
    """
    from rsgeo.labels.classes import scene_key
    from rsgeo.labels.examples import choose_split
    from rsgeo.labels.options import DataOptions
    from rsgeo.labels.scenes import SceneLabels
    from rsgeo.models.catalogue import load_model
    from rsgeo.output.confusion import draw_confusion
    from rsgeo.tasks.classify.evaluate import not_drawn, score_layers, score_scenes
    from rsgeo.tasks.classify.legend import read_legend
    from rsgeo.tasks.job import Compute

    if not train_fraction:
        options.ignored("without --train-fraction", "seed")
    plot, settings = checked_plot(plot, "confusion", data, overwrite), DataOptions(**reading)
    if data[0].suffix.lower() != ".csv" and (truth := truth_of_layer(data, labels)):
        scores, title, used = score_layers(data[0], truth, settings, rename), data[0].name, {}
    else:
        loaded = load_model(model, "classify")
        card, threads = loaded.card, Compute(device, workers, tta).threads(loaded)
        found = SceneLabels(data, labels, split_list, settings, rename, card, cell)
        scenes = (
            not_drawn(found.scenes, train_fraction, seed, split) if train_fraction else found.scenes
        )
        scenes, legend = choose_split(scenes, split), read_legend(card, table=land_use)
        known = {scene_key(name) for name in legend.labels}
        found.summarise(scenes, {s.name for s in found.scenes if scene_key(s.name) in known})
        warn_if_unsplit(scenes[0].split)
        with console.progress("scenes", threads.name) as progress:
            scores, unknown = score_scenes(found, scenes, card, legend, threads, progress)
        title = f"{data[0].resolve().stem} {scenes[0].split or ''}".strip()
        used = {"model": card.name, "device": threads.name}
        if unknown:
            used["unscored"] = f"{', '.join(unknown)}, which the model lacks; see --rename"
    with staged(plot) as draft:
        draw_confusion(scores.confusion.counts, scores.names, draft)
    report(console, used | {"plot": str(plot)}, {title: scores.figures()}, scores.per_class())
