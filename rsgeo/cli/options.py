"""Options that mean the same in every command."""

import math
from pathlib import Path
from typing import Any

import click

PATH = click.Path(path_type=Path, readable=False)


class _Positive(click.ParamType):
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


POSITIVE = _Positive()


def _band_numbers(_: click.Context, __: click.Parameter, text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter("give band numbers such as 3,2,1.") from None


def by_folder(
    context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]
) -> dict[str, float]:
    """NUMBER or FOLDER=NUMBER; the first is stored under ""."""
    pairs = (text.rpartition("=") for text in texts)
    return {name: POSITIVE.convert(number, parameter, context) for name, _, number in pairs}


def output(help_text: str) -> Any:
    return click.option("-o", "--output", type=PATH, required=True, help=help_text)


def model(help_text: str, default: str | None = None) -> Any:
    return click.option(
        "--model", metavar="NAME|PATH", default=default, show_default=True, help=help_text
    )


def layer(help_text: str) -> Any:
    return click.option("--layer", metavar="NAME", help=help_text)


overwrite = click.option("--overwrite", is_flag=True, help="Replace outputs that exist.")
preview = click.option("--preview", type=PATH, help="Also draw the result over the imagery (.png).")
out_crs = click.option("--out-crs", metavar="CRS", help="CRS to write in.  [default: the input's]")
split = click.option(
    "--split",
    type=click.Choice(["train", "val", "test"]),
    help="Which folder of a split data set to score.  [default: test, else val]",
)
threshold = click.option(
    "--threshold",
    type=_Positive(below=1),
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
gsd_by_folder = click.option(
    "--gsd",
    metavar="[FOLDER=]METRES",
    multiple=True,
    callback=by_folder,
    help="Pixel size of images with no georeferencing: of all, or of those under FOLDER.",
)
labels = click.option(
    "--labels", type=PATH, help="A line layer that labels every raster in DATA, or one's mask."
)
device = click.option(
    "--device", default="auto", show_default=True, help="auto, cpu, cuda, cuda:N or mps."
)
workers = click.option(
    "--workers", type=click.IntRange(1, 1024), metavar="N", help="Threads.  [default: every core]"
)
