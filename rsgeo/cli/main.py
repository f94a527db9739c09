"""The `rsgeo` command."""

import os

import click

from rsgeo import __version__
from rsgeo.cli.classify import classify
from rsgeo.cli.count import count
from rsgeo.cli.doctor import doctor
from rsgeo.cli.evaluate import evaluate
from rsgeo.cli.info import info
from rsgeo.cli.models import models
from rsgeo.cli.plugin import plugin
from rsgeo.cli.roads import roads
from rsgeo.cli.train import train
from rsgeo.redaction import redacted, without_secrets


class _Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Any argument may be a signed URL, and a path made of one no longer shows that."""
        for argument in args:
            without_secrets(argument)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if redacted(error.format_message()) == error.format_message():
                raise
            raise click.UsageError(redacted(error.format_message()), error.ctx) from None


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="rsgeo")
def main() -> None:
    """Turn aerial, drone and satellite rasters into GIS layers.

    \b
    rsgeo roads city.tif -o roads.gpkg --preview roads.png
    """
    # conda turns this on unasked, and PROJ then downloads datum grids.
    os.environ["PROJ_NETWORK"] = "OFF"


for command in (roads, count, classify, train, evaluate, info, models, doctor, plugin):
    main.add_command(command)
