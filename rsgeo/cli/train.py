"""`rsgeo train`."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rsgeo.cli import options
from rsgeo.cli.console import Console, with_console
from rsgeo.cli.train_options import Request, complete_option, shared_options
from rsgeo.cli.training import run_training
from rsgeo.nets.layouts import BACKBONE_NAMES, LARGE_LAYOUTS, with_dino

if TYPE_CHECKING:
    from rsgeo.labels.examples import Example
    from rsgeo.models.card import Card
    from rsgeo.models.file import Model

_SWIN_DEPTHS = {"swin-t": [2, 2, 6], "swin-s": [2, 2, 18]}


@click.group()
def train() -> None:
    """Train a model on your own labels."""


@train.command()
@shared_options
@options.mask_values
@complete_option
@click.option(
    "--backbone",
    type=click.Choice(BACKBONE_NAMES),
    help="The pretrained network; the later are slower and better.  [default: mobilenet]",
)
@click.option(
    "--architecture", type=click.Choice(["compact", "dbswint"]), help="[default: compact]"
)
@click.option(
    "--patch-sizes",
    type=click.Choice(["4,8", "4", "8", "4,8,16"]),
    help="DB SwinT's branches.  [default: 4,8]",
)
@click.option("--fusion", type=click.Choice(["aff", "add"]), help="DB SwinT's.  [default: aff]")
@with_console
def roads(
    console: Console,
    backbone: str | None,
    architecture: str | None,
    patch_sizes: str | None,
    fusion: str | None,
    **given: Any,
) -> None:
    """Train a road model on DATA: image and mask folders, rasters with lines, or a chip pack.

    \b
    rsgeo train roads tiles/ --gsd 0.5 -o my.onnx
    rsgeo train roads town.tif --labels streets.gpkg --model roads-fast --minutes 10 -o my.onnx
    """
    asked = {"patch_sizes": patch_sizes and [*map(int, patch_sizes.split(","))], "fusion": fusion}
    settings = _settings(asked, architecture, "dbswint", given["model"])
    network = _network(architecture, backbone, given["model"])
    request = Request.take(given)

    from rsgeo.training.roads.objective import RoadObjective
    from rsgeo.training.roads.recipe import new_card

    parent = request.parent("roads")
    card = _start_card(parent, backbone) if parent else new_card(network, settings)
    chips, inputs = None, []
    if not request.pack:  # training from a pack must not import GDAL
        from rsgeo.labels.examples import find_examples
        from rsgeo.labels.options import DataOptions
        from rsgeo.labels.summary import review
        from rsgeo.training.chips import cut_chips, for_training
        from rsgeo.training.roads.chips import road_chips

        examples = find_examples(request.data, request.labels)
        reading = DataOptions(**given)
        review(for_training(examples), reading)
        chips = cut_chips(examples, partial(road_chips, card=card, options=reading), reading)
        inputs = _inputs(examples, given["aoi"])
    run_training(console, request, RoadObjective(card), parent, chips, inputs, given)


@train.command()
@shared_options
@options.mask_values
@complete_option
@options.classes("A class to learn; may repeat.  [default: all in the labels]")
@options.rename
@options.class_field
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
    "--backbone",
    type=click.Choice([*BACKBONE_NAMES, *_SWIN_DEPTHS]),
    help="The pretrained network.  [default: mobilenet; swin-t for SwinCounter]",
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
    depths = _SWIN_DEPTHS.get(backbone or "")
    network = _network(architecture, None if depths else backbone, given["model"])
    asked = {"fusion": fusion, "attention_window": attention_window, "depths": depths}
    settings = _settings(asked, architecture, "swincounter", given["model"])
    request = Request.take(given)

    from rsgeo.training.count.objective import CountObjective
    from rsgeo.training.count.recipe import adapted_card, new_card
    from rsgeo.training.pack import Pack

    if request.pack:
        with Pack(request.pack) as pack:
            classes, pixel_size = pack.classes, pack.gsd
    else:  # training from a pack must not import GDAL
        from rsgeo.labels.examples import find_examples
        from rsgeo.labels.objects import ObjectLabels
        from rsgeo.labels.options import DataOptions
        from rsgeo.labels.summary import review
        from rsgeo.training.chips import cut_chips, for_training
        from rsgeo.training.count.chips import object_chips

        examples = find_examples(request.data, request.labels, of_objects=True)
        reading = DataOptions(**given)
        labels = ObjectLabels(for_training(examples), reading, rename, classes)
        classes = labels.classes
        review(for_training(examples), reading, labels.counts, classes)
    parent = request.parent("count", classes)
    is_swin = (parent.card.architecture if parent else network) == "swincounter"
    if loss and not is_swin:
        raise click.UsageError("--loss is for --architecture swincounter.")
    if parent:
        card = adapted_card(_start_card(parent, backbone), classes, pixel_size)
    else:
        card = new_card(classes, network, settings, pixel_size)
    chips, inputs = None, []
    if not request.pack:
        chips = cut_chips(
            examples, partial(object_chips, card=card, labels=labels, aoi=given["aoi"]), reading
        )
        inputs = _inputs(examples, given["aoi"])
    loss = (loss or "balanced-mse") if is_swin else "entropy-dice"
    run_training(console, request, CountObjective(card, loss), parent, chips, inputs, given)


@train.command()
@shared_options
@options.labelled_scenes
@options.rename
@options.class_field
@click.option("--architecture", type=click.Choice(["compact", "stmsf"]), help="[default: compact]")
@click.option(
    "--pyramid", type=click.Choice(["sapn", "fpn", "none"]), help="STMSF's.  [default: sapn]"
)
@click.option("--pyramid-width", type=click.IntRange(4, 1024), help="STMSF's K.  [default: 64]")
@click.option(
    "--backbone", type=click.Choice(["swin-t", "swin-s"]), help="STMSF's.  [default: swin-t]"
)
@with_console
def classify(
    console: Console,
    split_list: Path | None,
    train_fraction: float | None,
    cell: float | None,
    rename: dict[str, str],
    architecture: str | None,
    pyramid: str | None,
    pyramid_width: int | None,
    backbone: str | None,
    **given: Any,
) -> None:
    """Train a scene model on DATA: a folder per class, a CSV list, polygons on rasters or a pack.

    \b
    rsgeo train classify my_classes/ --model scenes-fast -o my.onnx
    rsgeo train classify city.tif --labels examples.gpkg --model scenes-fast -o my.onnx
    rsgeo train classify UCMerced/ --architecture stmsf --train-fraction 0.5 -o ucm.onnx
    """
    depths = backbone and [*_SWIN_DEPTHS[backbone], 2]
    asked = {"pyramid": pyramid, "width": pyramid_width, "depths": depths}
    settings = _settings(asked, architecture, "stmsf", given["model"])
    given["minutes"] = given["minutes"] or (1 if given["model"] else None)
    given["batch_size"] = given["batch_size"] or 32
    request = Request.take(given)

    from rsgeo.training.classify.objective import SceneObjective
    from rsgeo.training.classify.recipe import adapted_card, new_card
    from rsgeo.training.pack import Pack

    parent = request.parent("classify")
    card = parent.card if parent else new_card(architecture or "compact", settings)
    chips, inputs = None, []
    if request.pack:
        if split_list or train_fraction or cell or rename:
            raise click.UsageError(
                "A chip pack's split, cell and classes were set when it was made."
            )
        with Pack(request.pack) as pack:
            card = adapted_card(card, pack.classes, pack.gsd)
    else:  # training from a pack must not import GDAL
        from rsgeo.labels.options import DataOptions
        from rsgeo.labels.scenes import SceneLabels
        from rsgeo.training.classify.chips import scene_chips, training_scenes

        reading = DataOptions(**given)
        labels = SceneLabels(request.data, request.labels, split_list, reading, rename, card, cell)
        scenes = training_scenes(labels.scenes, train_fraction, request.seed)
        classes = sorted({scene.name for scene in scenes})
        labels.summarise(scenes, classes)
        card = adapted_card(card, classes, labels.cell / card.window)
        chips, inputs = (
            scene_chips(labels, scenes, classes),
            [Path(reading.aoi or ""), *labels.files],
        )
    objective = SceneObjective(card, starts_small=architecture == "stmsf" and not request.teachers)
    run_training(console, request, objective, parent, chips, inputs, given)


def _network(architecture: str | None, backbone: str | None, model: str | None) -> str:
    """The name of a new model's layout."""
    if model and backbone not in (None, "dinov2"):
        raise click.UsageError("--model fixes the backbone. Only dinov2 can be added beside it.")
    if backbone and architecture not in (None, "compact"):
        raise click.UsageError(f"--architecture {architecture} has a Swin backbone of its own.")
    return backbone if backbone and backbone in LARGE_LAYOUTS else architecture or "compact"


def _start_card(parent: "Model", backbone: str | None) -> "Card":
    return with_dino(parent.card) if backbone else parent.card


def _settings(
    asked: Mapping[str, Any], architecture: str | None, owner: str, model: str | None
) -> dict[str, Any]:
    """Those of the `asked` settings that were given. They belong to the architecture `owner`."""
    settings = {name: value for name, value in asked.items() if value}
    if model and (settings or architecture):
        raise click.UsageError("--model fixes the architecture and its settings.")
    if settings and architecture != owner:
        raise click.UsageError(f"Those settings are for --architecture {owner}.")
    return settings


def _inputs(examples: Sequence["Example"], aoi: str | None) -> list[Path]:
    return [Path(aoi or ""), *(file for each in examples for file in (each.image, each.labels))]
