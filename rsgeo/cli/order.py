"""What the three prediction commands share: their options, and what each must supply."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rsgeo import __version__
from rsgeo.cli import options
from rsgeo.files import stamp
from rsgeo.output.vector import DRIVERS

if TYPE_CHECKING:
    from rsgeo.cli.outputs import Outputs
    from rsgeo.models.file import Model
    from rsgeo.raster.mosaic import Imagery
    from rsgeo.tasks.job import Compute

# Runs that differ only in these give the same result.
_FREE = (
    "inputs", "output", "out_dir", "format", "overwrite", "styles", "model",
    "device", "workers", "scheduler", "as_json", "quiet", "verbose",
)  # fmt: skip


def inputs_and_outputs(help_text: str, *other_suffixes: str) -> options.Decorator:
    suffixes = (*DRIVERS, *other_suffixes)
    formats = [suffix[1:] for suffix in suffixes if suffix != ".csv"]
    return options.together(
        click.argument("inputs", metavar="INPUT...", nargs=-1, required=True),
        click.option("-o", "--output", type=options.file_ending(*suffixes), help=help_text),
        click.option(
            "--out-dir",
            type=options.PATH,
            help="Write one output per input here, not one mosaic, and skip those that are done.",
        ),
        click.option(
            "--format",
            type=click.Choice(formats),
            metavar="ENDING",
            help="The format of the files in --out-dir.  [default: gpkg]",
        ),
        options.layer("The name of the layer to write."),
        click.option(
            "--preview",
            type=options.file_ending(".png"),
            help="Also draw the result on the imagery.",
        ),
        click.option(
            "--styles",
            type=options.PATH,
            metavar="FOLDER",
            help="Also write QGIS styles (.qml) here.",
        ),
        click.option("--out-crs", metavar="CRS", help="CRS to write in.  [default: the input's]"),
        options.overwrite,
    )


def zones_option(what: str) -> options.Decorator:
    help_text = f"Polygons to give {what} for; adds a `zones` layer or file."
    return click.option("--zones", metavar="FILE", help=help_text)


reading_and_running = options.together(
    options.aoi,
    options.bands,
    options.crs,
    options.gsd,
    options.pixel_values,
    options.tta,
    options.device,
    options.workers,
    click.option(
        "--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler."
    ),
)


@dataclass(frozen=True)
class Report:
    record: dict[str, Any]
    summary: str
    table: list[str] = field(default_factory=list)
    facts: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Task:
    layer: str  # the main layer's usual name
    companions: Sequence[str]  # the layers that come with it
    rasters: Mapping[str, Path | None]  # side outputs, by their option
    models: Sequence["Model"]
    run: Callable[["Imagery", "Outputs"], Report]
    # The files that it reads beside the imagery, with the kind of geometry read from each.
    reads: Sequence[tuple[str | Path | None, str]] = ()


@dataclass(frozen=True)
class Order:
    inputs: tuple[str, ...]
    output: Path | None
    out_dir: Path | None
    format: str | None
    layer: str | None
    preview: Path | None
    styles: Path | None
    out_crs: str | None
    overwrite: bool
    zones: str | None
    aoi: str | None
    bands: list[int] | None
    crs: str | None
    gsd: float | None
    nodata: float | None
    stretch: list[float] | None
    tta: bool
    device: str
    workers: int | None
    scheduler: str | None

    @staticmethod
    def of(given: Mapping[str, Any]) -> "Order":
        order = Order(**{each.name: given[each.name] for each in fields(Order)})
        if bool(order.output) == bool(order.out_dir):
            raise click.UsageError("Give either -o FILE, or --out-dir FOLDER for one output each.")
        if order.format and order.output:
            raise click.UsageError("--format is for --out-dir. The ending of -o names its format.")
        if order.output and len(order.inputs) == 1 and not order.aoi:
            _glance_at(order.inputs[0])
        if order.scheduler:
            options.ignored("with --scheduler, whose workers have their own threads", "workers")
        return order

    @cached_property
    def compute(self) -> "Compute":
        from rsgeo.tasks.job import Compute

        return Compute(self.device, self.workers, self.tta, self.scheduler)

    def open(self, inputs: str | Sequence[str]) -> "Imagery":
        from rsgeo.raster.mosaic import open_imagery

        return open_imagery(
            inputs,
            self.aoi,
            bands=self.bands,
            crs=self.crs,
            gsd=self.gsd,
            nodata=self.nodata,
            stretch=self.stretch,
        )

    def files_read(self, task: Task) -> list[tuple[str | Path, str]]:
        reads = [(self.aoi, "Polygon"), (self.zones, "Polygon"), *task.reads]
        return [(path, kind) for path, kind in reads if path]

    def fingerprint(self, task: Task, imagery_stamp: str) -> str:
        """Changes with anything that the result depends on."""
        given = click.get_current_context().params
        parts = [
            __version__,
            task.layer,
            sorted((name, str(value)) for name, value in given.items() if name not in _FREE),
            [model.sha256 for model in task.models],
            [stamp(path) for path, _ in self.files_read(task)],
            imagery_stamp,
        ]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _glance_at(name: str) -> None:
    """Refuse an unreadable or oversized file before the slow imports."""
    from rsgeo.raster.inputs import RASTER_SUFFIXES
    from rsgeo.raster.opening import is_remote, opened

    if not is_remote(name) and name.lower().endswith(RASTER_SUFFIXES) and Path(name).is_file():
        with opened(name):
            pass
