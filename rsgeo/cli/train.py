"""`rsgeo train`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rsgeo.cli import options
from rsgeo.cli.console import Console, with_console
from rsgeo.cli.training import Request, run_training, shared_options

if TYPE_CHECKING:
    from rsgeo.labels.examples import Example


@click.group()
def train() -> None:
    """Train a model on your own labels."""


@train.command()
@shared_options
@with_console
def roads(console: Console, **given: Any) -> None:
    """Train a road model on DATA: image and mask folders, rasters with lines, or a chip pack.

    \b
    rsgeo train roads tiles/ --gsd 0.5 -o my.onnx
    rsgeo train roads town.tif --labels streets.gpkg --model roads-fast --minutes 10 -o my.onnx
    """
    request = Request.take(given)

    from rsgeo.training.roads.objective import RoadObjective
    from rsgeo.training.roads.recipe import NEW_CARD

    parent = request.parent("roads")
    card = parent.card if parent else NEW_CARD
    chips, inputs = None, []
    if not request.pack:  # training from a pack must not import GDAL
        from rsgeo.labels.examples import find_examples
        from rsgeo.labels.options import DataOptions
        from rsgeo.training.chips import cut_chips
        from rsgeo.training.roads.chips import road_chips

        examples = find_examples(request.data, request.labels)
        chips = cut_chips(examples, partial(road_chips, card=card, options=DataOptions(**given)))
        inputs = _inputs(examples, given["aoi"])
    run_training(console, request, RoadObjective(card), parent, chips, inputs)


@train.command()
@shared_options
@options.classes("A class to learn; may repeat.  [default: all in the labels]")
@options.rename
@click.option(
    "--pixel-size",
    type=options.POSITIVE,
    metavar="METRES",
    help="What the model sees; an object should span 10 to 40 pixels.  [default: by class]",
)
@click.option(
    "--architecture", type=click.Choice(["compact", "swincounter"]), help="[default: compact]"
)
@click.option(
    "--loss",
    type=click.Choice(["balanced-mse", "mse"]),
    help="SwinCounter's.  [default: balanced-mse]",
)
@click.option(
    "--fusion", type=click.Choice(["msff", "add", "none"]), help="SwinCounter's.  [default: msff]"
)
@click.option("--attention-window", type=click.IntRange(2, 28), help="SwinCounter's.  [default: 7]")
@click.option(
    "--backbone", type=click.Choice(["swin-t", "swin-s"]), help="SwinCounter's.  [default: swin-t]"
)
@with_console
def count(
    console: Console,
    classes: Sequence[str],
    rename: dict[str, str],
    pixel_size: float | None,
    architecture: str | None,
    loss: str | None,
    fusion: str | None,
    attention_window: int | None,
    backbone: str | None,
    **given: Any,
) -> None:
    """Train a counting model on DATA: rasters with points or polygons, a data set, or a chip pack.

    Data sets may have YOLO, COCO, DOTA, RSOC or xBD labels, or masks.

    \b
    rsgeo train count farm.tif --labels palms.gpkg --class palm --model trees-fast -o palms.onnx
    rsgeo train count yolo_set/ --gsd 0.2 --rename 0=small-vehicle -o cars.onnx
    """
    depths = backbone and [2, 2, 18 if backbone == "swin-s" else 6]
    asked = {"fusion": fusion, "attention_window": attention_window, "depths": depths}
    settings = {name: value for name, value in asked.items() if value}
    if given["model"] and (settings or architecture):
        raise click.UsageError("--model fixes the architecture and its settings.")
    request = Request.take(given)

    from rsgeo.training.count.objective import CountObjective
    from rsgeo.training.count.recipe import adapted_card, new_card
    from rsgeo.training.pack import Pack

    parent = request.parent("count")
    architecture = parent.card.architecture if parent else architecture or "compact"
    if architecture == "compact" and (settings or loss):
        raise click.UsageError("Those settings are for --architecture swincounter.")
    if request.pack:
        with Pack(request.pack) as pack:
            classes, pixel_size = pack.classes, pack.gsd
    else:  # training from a pack must not import GDAL
        from rsgeo.labels.examples import find_examples
        from rsgeo.labels.objects import ObjectLabels
        from rsgeo.labels.options import DataOptions
        from rsgeo.training.chips import cut_chips
        from rsgeo.training.count.chips import object_chips

        examples = find_examples(request.data, request.labels, of_objects=True)
        examples = [example for example in examples if example.split != "test"]
        labels = ObjectLabels(examples, DataOptions(**given), rename, classes)
        classes = labels.classes
    if parent:
        card = adapted_card(parent.card, classes, pixel_size)
    else:
        card = new_card(classes, architecture, settings, pixel_size)
    chips, inputs = None, []
    if not request.pack:
        chips = cut_chips(
            examples, partial(object_chips, card=card, labels=labels, aoi=given["aoi"])
        )
        inputs = _inputs(examples, given["aoi"])
    loss = "entropy-dice" if architecture == "compact" else loss or "balanced-mse"
    run_training(console, request, CountObjective(card, loss), parent, chips, inputs)


def _inputs(examples: Sequence["Example"], aoi: str | None) -> list[Path]:
    return [Path(aoi or ""), *(file for each in examples for file in (each.image, each.labels))]
