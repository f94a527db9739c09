"""`rsgeo eval`."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import click

from rsgeo.cli import options
from rsgeo.cli.console import Console, with_console
from rsgeo.errors import DataError

_ROAD_ROWS = {
    "pixel_precision": "Pixel precision",
    "pixel_recall": "Pixel recall",
    "pixel_f1": "Pixel F1",
    "pixel_iou": "Pixel IoU",
    "line_precision": "Line precision (5 m)",
    "line_recall": "Line recall (5 m)",
    "line_f1": "Line F1 (5 m)",
    "apls": "APLS",
}


@click.group("eval")
def evaluate() -> None:
    """Score a model, or a finished layer, against labels."""


@evaluate.command()
@click.argument("data", nargs=-1, required=True, type=options.PATH)
@options.labels
@options.layer("The layer of --labels, if it has several with lines.")
@options.split
@options.model("The model to score.", default="roads-fast")
@options.threshold
@options.aoi
@options.bands
@options.crs
@options.gsd_by_folder
@options.device
@options.workers
@with_console
def roads(
    console: Console,
    data: tuple[Path, ...],
    labels: Path | None,
    split: str | None,
    model: str,
    threshold: float | None,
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
    from rsgeo.labels.examples import choose_split, find_examples, is_vector, place_names
    from rsgeo.labels.options import DataOptions
    from rsgeo.models.catalogue import load_model
    from rsgeo.raster.aoi import AoiMissesError
    from rsgeo.tasks.job import Predictor
    from rsgeo.tasks.roads.evaluate import RoadScores, score_example, score_layers

    settings = DataOptions(**reading)
    scores: dict[str, RoadScores] = defaultdict(RoadScores)
    used = {}
    if is_vector(data[0]):
        if len(data) > 1 or not labels:
            raise click.UsageError("Give one road layer, and the true lines as --labels.")
        scores[data[0].name] = score_layers(data[0], labels, settings)
    else:
        examples = choose_split(find_examples(data, labels), split)
        names = place_names(examples)
        predictor = Predictor.start(load_model(model, "roads"), device, workers)
        threshold = predictor.threshold("road", threshold)
        used = {"model": predictor.model.card.name, "device": predictor.runtime.name}
        with console.progress("images") as progress:
            for done, example in enumerate(examples, 1):
                try:
                    scored = score_example(example, predictor, threshold, settings)
                except AoiMissesError:
                    continue
                scores[f"{names[example.place]} {example.split or ''}".strip()] += scored
                progress(done, len(examples))
        if not scores:
            raise DataError("--aoi misses every image.")
    figures = {name: score.figures() for name, score in scores.items()}
    rows = [["", *scores], ["Images", *(str(score.images) for score in scores.values())]]
    rows += [
        [title, *(f"{column[key]:.3f}" for column in figures.values())]
        for key, title in _ROAD_ROWS.items()
        if all(key in column for column in figures.values())
    ]
    console.result(used | {"scores": figures}, console.facts(used) + console.table(rows))
