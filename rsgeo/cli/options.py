"""Options that mean the same in every command."""

import logging
import math
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import click

log = logging.getLogger(__name__)

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

PATH = click.Path(path_type=Path, readable=False)


class _Positive(click.ParamType[float]):
    name = "number"

    def __init__(self, below: float = math.inf) -> None:
        self.below = below

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        number = float(click.FLOAT.convert(value, param, ctx))
        if not 0 < number < self.below:
            limit = "" if self.below == math.inf else f" and below {self.below:g}"
            self.fail(f"{value} is not above 0{limit}.", param, ctx)
        return number


class _FileEnding(click.ParamType[Path]):
    name = "path"

    def __init__(self, suffixes: tuple[str, ...]) -> None:
        self.suffixes = suffixes

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path:
        if Path(value).suffix.lower() not in self.suffixes:
            self.fail(f"end the name in {' or '.join(self.suffixes)}.", param, ctx)
        return Path(value)


POSITIVE = _Positive()
SHARE = _Positive(below=1)


def file_ending(*suffixes: str) -> click.ParamType[Path]:
    return _FileEnding(suffixes)


def _band_numbers(_: click.Context, __: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter("give band numbers such as 3,2,1.") from None


def _levels(_: click.Context, __: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter("give the values for black and white, such as 200,3000.") from None


def ignored(reason: str, *names: str) -> None:
    """Say so, if any of these options was given where it has no effect."""
    context = click.get_current_context()
    for parameter in context.command.params:
        source = context.get_parameter_source(str(parameter.name))
        if parameter.name in names and source == click.core.ParameterSource.COMMANDLINE:
            log.warning("%s has no effect %s.", parameter.opts[-1], reason)


def by_folder(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> dict[str, float]:
    """NUMBER or FOLDER=NUMBER; the first is stored under ""."""
    pairs = (text.rpartition("=") for text in texts)
    return {name: POSITIVE.convert(number, parameter, context) for name, _, number in pairs}


def _renames(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> dict[str, str]:
    pairs = [text.rpartition("=")[::2] for text in texts]
    if not all(old.strip() and new.strip() for old, new in pairs):
        raise click.BadParameter("give OLD=NEW.")
    return dict(pairs)


def together(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, add: add(inner), reversed(decorators), command)


def classes(help_text: str) -> Decorator:
    return click.option("--class", "classes", metavar="NAME", multiple=True, help=help_text)


def output(help_text: str, *suffixes: str) -> Decorator:
    return click.option(
        "-o", "--output", type=file_ending(*suffixes), required=True, help=help_text
    )


def cog(name: str, help_text: str) -> Decorator:
    return click.option(name, type=file_ending(".tif", ".tiff"), help=help_text)


def model(help_text: str, default: str | None = None) -> Decorator:
    return click.option(
        "--model", metavar="best|fast|NAME|PATH", default=default, show_default=True, help=help_text
    )


def layer(help_text: str) -> Decorator:
    return click.option("--layer", metavar="NAME", help=help_text)


overwrite = click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
threshold = click.option(
    "--threshold",
    type=SHARE,
    help="Probability from which to accept; lower finds more.  [default: the model's]",
)
aoi = click.option(
    "--aoi",
    metavar="FILE|BOX",
    help="Work only here: polygons, or xmin,ymin,xmax,ymax in the raster's CRS.",
)
bands = click.option(
    "--bands", metavar="R,G,B", callback=_band_numbers, help="Bands to use, or one for grey."
)
crs = click.option("--crs", metavar="CRS", help="CRS of an input that lacks one.")
gsd = click.option(
    "--gsd", type=POSITIVE, metavar="METRES", help="Pixel size of an input with no georeferencing."
)
pixel_values = together(
    click.option(
        "--nodata", type=float, metavar="VALUE", help="A value that marks pixels with no imagery."
    ),
    click.option(
        "--stretch",
        metavar="BLACK,WHITE",
        callback=_levels,
        help="The values to show as black and as white.  [default: from the scene's land]",
    ),
)
_gsd_by_folder = click.option(
    "--gsd",
    metavar="[FOLDER=]METRES",
    multiple=True,
    callback=by_folder,
    help="Pixel size of images with no georeferencing: of all, or of those under FOLDER.",
)
labelled_data = together(
    click.option("--labels", type=PATH, help="One file that labels every raster in DATA."),
    layer("The layer of --labels, if several could be meant."),
    aoi,
    bands,
    crs,
    _gsd_by_folder,
    pixel_values,
)
labelled_scenes = together(
    click.option(
        "--split-list",
        type=PATH,
        help="A CSV of the images in DATA: image, split, and maybe label.",
    ),
    click.option(
        "--train-fraction",
        type=SHARE,
        help="Train on this share of each class, drawn by --seed; the rest is for `rsgeo eval`.",
    ),
    click.option(
        "--cell",
        type=POSITIVE,
        metavar="METRES",
        help="The side of a scene.  [default: the model's, or less for small polygons]",
    ),
)
class_field = click.option(
    "--class-field",
    metavar="NAME",
    help="The field of a layer that holds each feature's class; `none` if all are of one --class.",
)
mask_values = click.option(
    "--mask-values",
    metavar="VALUES",
    help="What marks the class in masks: such as 1, or 3,4, or 1-99, or #ff0000, or 1,ignore=9.",
)
rename = click.option(
    "--rename",
    metavar="OLD=NEW",
    multiple=True,
    callback=_renames,
    help="Read the label name or number OLD, or unnamed labels under the folder OLD, as class NEW.",
)
device = click.option(
    "--device", default="auto", show_default=True, help="auto, cpu, cuda, cuda:N or mps."
)
workers = click.option(
    "--workers", type=click.IntRange(1, 1024), metavar="N", help="Threads.  [default: every core]"
)
tta = click.option(
    "--tta", is_flag=True, help="Average over flips and turns: a little better, 8 times the work."
)
land_use = click.option(
    "--land-use", type=PATH, metavar="CSV", help="Your own table of label,land_use to group by."
)
