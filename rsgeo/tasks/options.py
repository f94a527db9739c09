"""The options that all tasks share when they predict and when they are scored.

A task adds its own in a subclass, and may declare one of these again in its own words.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from rsgeo.errors import UsageError
from rsgeo.messages import option
from rsgeo.options import kinds
from rsgeo.options.base import Options, declare
from rsgeo.output.vector import DRIVERS

MODEL = kinds.ModelName(metavar="best|fast|NAME|PATH")
NAME = kinds.Text(metavar="NAME")
LAYER_OR_OSM = (
    "What to write: a layer as .gpkg, .geojson, .fgb, .shp or .parquet; an .osm for "
    "OpenStreetMap's editors; or a .csv of the zones."
)
EARLIER_LABEL = "Earlier imagery to compare with"
type Against = str | kinds.InMemory | kinds.EarlierImagery | None


def output_option(help_text: str, *other_suffixes: str) -> Any:
    return declare(kinds.Output((*DRIVERS, ".csv", *other_suffixes)), help_text)


def format_option(*other_endings: str) -> Any:
    endings = (*(suffix[1:] for suffix in DRIVERS), "csv", *other_endings)
    return declare(
        kinds.Choice(endings, metavar="ENDING"),
        "The format of the files in --out-dir.  [default: gpkg]",
    )


def overwrite_option() -> Any:
    return declare(kinds.Flag(), "Replace outputs that exist.")


def threshold_option() -> Any:
    return declare(
        kinds.SHARE,
        "Probability from which to accept; lower finds more.  [default: the model's]",
        label="Threshold; a lower one finds more",
        advanced=True,
    )


def tta_option() -> Any:
    return declare(
        kinds.Flag(),
        "Average over flips and turns: a little better, 8 times the work.",
        label="Average flips and turns (8 times the work)",
        advanced=True,
    )


def mask_values_option() -> Any:
    return declare(
        kinds.CommaText(metavar="VALUES"),
        "What marks the class in masks: such as 1, or 3,4, or 1-99, or #ff0000, or 1,ignore=9; "
        "or `numbered`, if each object has its own value.",
    )


def class_field_option() -> Any:
    return declare(
        kinds.FieldName(metavar="NAME"),
        "The field that holds each feature's class; `none` if all are of one --class.",
        label="Field that holds the class",
    )


def rename_option() -> Any:
    return declare(
        kinds.Renames(metavar="OLD=NEW"),
        "Read the label name or number OLD, or unnamed labels under the folder OLD, as class NEW.",
        label="Classes to read under another name",
        advanced=True,
    )


def labels_option(label: str = "Labels", *geometries: str) -> Any:
    kind = kinds.Vector("labels", geometries, metavar="PATH")
    return declare(kind, "One file that labels every raster in DATA.", label=label)


def against_option(help_text: str, label: str = "", *geometries: str) -> Any:
    """With no `geometries`, it takes only an earlier raster."""
    kind = kinds.Baseline("against", geometries, metavar="FILE" if geometries else "RASTER")
    return declare(kind, help_text, label=label or EARLIER_LABEL)


def where_option(of: str) -> Any:
    return declare(
        kinds.Text(metavar="SQL"),
        f"""Take only these features of --{of}, such as "kind = 'paved'".""",
        label="Condition that your features must meet, such as kind = 'paved'",
        advanced=True,
    )


def plot_option(what: str, stem: str) -> Any:
    help_text = f"Where to draw {what}.  [default: a new {stem}*.png in this folder]"
    return declare(kinds.Output((".png",)), help_text)


@dataclass(frozen=True)
class DeviceOptions(Options):
    device: str = declare(
        kinds.Text(),
        "auto, cpu, cuda, cuda:N or mps.",
        "auto",
        label="Device: auto, cpu, cuda or mps",
        advanced=True,
    )
    workers: int | None = declare(kinds.whole_number(1, 1024), "Threads.  [default: every core]")


@dataclass(frozen=True)
class ImageryOptions(Options):
    aoi: str | kinds.InMemory | None = declare(
        kinds.Area("aoi", ("Polygon",), metavar="FILE|BOX"),
        "Work only here: polygons, or xmin,ymin,xmax,ymax in the raster's CRS.",
    )
    bands: list[int] | None = declare(
        kinds.Numbers("band numbers such as 3,2,1", whole=True, metavar="R,G,B"),
        "Bands to use, or one for grey.",
        label="Red, green and blue bands",
        advanced=True,
    )
    crs: str | None = declare(
        kinds.Crs(metavar="CRS"),
        "CRS of an input that lacks one.",
        label="CRS, if the file has none",
        advanced=True,
    )
    gsd: Any = declare(
        kinds.METRES,
        "Pixel size of an input with no georeferencing.",
        label="Pixel size in metres, if the file has no georeferencing",
        advanced=True,
    )
    nodata: float | None = declare(
        kinds.PixelValue(metavar="VALUE"),
        "A value that marks pixels with no imagery.",
        label="Value of the pixels that have no imagery",
        advanced=True,
    )
    stretch: list[float] | None = declare(
        kinds.Numbers("the values for black and white, such as 200,3000", metavar="BLACK,WHITE"),
        "The values to show as black and as white.  [default: from the scene's land]",
        label="Values to show as black and white, such as 200,3000",
        advanced=True,
    )

    @property
    def reading(self) -> dict[str, Any]:
        """The fields of `ReadOptions`."""
        return {name: getattr(self, name) for name in ("bands", "crs", "gsd", "nodata", "stretch")}


@dataclass(frozen=True)
class PredictOptions(DeviceOptions, ImageryOptions):
    # With an output of these endings and no zones, each input is one row of a table.
    table_suffixes: ClassVar[tuple[str, ...]] = ()

    output: Path | None = output_option(
        "The layer to write: .gpkg, .geojson, .fgb, .shp or .parquet; or a .csv of the zones."
    )
    out_dir: Path | None = declare(
        kinds.Output(),
        "Write one output per input here, not one mosaic, and skip those that are done.",
    )
    format: str | None = format_option()
    layer: str | None = declare(
        NAME, "The name of the layer to write.", label="Name of the layer to write", advanced=True
    )
    preview: Path | None = declare(kinds.Output((".png",)), "Also draw the result on the imagery.")
    styles: Path | None = declare(
        kinds.Output(metavar="FOLDER"), "Also write QGIS styles (.qml) here."
    )
    out_crs: str | None = declare(
        kinds.Crs(metavar="CRS"), "CRS to write in.  [default: the input's]"
    )
    overwrite: bool = overwrite_option()
    zones: str | kinds.InMemory | None = declare(
        kinds.Vector("zones", ("Polygon",)),
        "Polygons to give {zone_figures} for; adds a `zones` layer or file.",
        label="Zones to give {zone_figures} for",
    )
    model: str | None = declare(MODEL, "The model to run.  [default: {default_tier}]")
    tta: bool = tta_option()
    scheduler: str | None = declare(
        kinds.Text(metavar="ADDRESS"), "Run on the workers of this Dask scheduler."
    )

    def check(self) -> None:
        if self.output and self.out_dir:
            raise UsageError(
                f"Give either {option('output')}, or {option('out_dir')} for one output each."
            )
        if self.format and not self.out_dir:
            raise UsageError(
                f"{option('format')} is for {option('out_dir')}. The ending of {option('output')} "
                "names its format."
            )
        ending = self.output.suffix[1:].lower() if self.output else self.format
        if ending == "csv" and not (self.zones or self.writes_table):
            raise UsageError(
                f"A .csv is the table of the zones. Give {option('zones')}, or write a .gpkg."
            )
        if self.scheduler:
            self.warn_if_given("on a cluster, whose workers have their own threads", "workers")

    @property
    def writes_table(self) -> bool:
        suffix = self.output.suffix.lower() if self.output else ""
        return suffix in self.table_suffixes and not self.zones

    @property
    def files_read(self) -> list[tuple[str, tuple[str, ...]]]:
        """Beside the imagery, each with the kinds of geometry that are read from it."""
        files = []
        for each, value in self.changed():
            if isinstance(each.kind, kinds.Vector) and isinstance(value, str):
                files.append((value, each.kind.geometries))
            elif type(each.kind) is kinds.File:
                files.append((str(value), ()))
        return files

    @property
    def side_outputs(self) -> dict[str, Path]:
        """The rasters and the preview that are asked for, by their options' names."""
        return {
            each.name: path
            for each, path in self.changed()
            if isinstance(each.kind, kinds.RasterOutput) or each.name == "preview"
        }


@dataclass(frozen=True)
class ComparingOptions(PredictOptions):
    """For a task that can compare its result with an earlier date, or with a user's layer."""

    against: Against = against_option(
        "An earlier raster of the same ground: adds from-and-to areas and a `change` layer or file."
    )


@dataclass(frozen=True)
class UpdatingOptions(ComparingOptions):
    where: str | None = where_option("against")

    def check(self) -> None:
        super().check()
        if self.where and not isinstance(self.against, str | kinds.InMemory):
            raise UsageError(f"{option('where')} filters a layer. Give it as {option('against')}.")


@dataclass(frozen=True)
class LabelledDataOptions(DeviceOptions, ImageryOptions):
    gsd: dict[str, float] = declare(
        kinds.NumberByFolder(metavar="[FOLDER=]METRES"),
        "Pixel size of images with no georeferencing: of all, or of those under FOLDER.",
        label="Pixel size in metres, if the file has no georeferencing",
        advanced=True,
    )
    labels: str | kinds.InMemory | None = labels_option()
    layer: str | None = declare(NAME, "The layer of --labels, if several could be meant.")
    where: str | None = where_option("labels")

    def check(self) -> None:
        if self.where and not self.labels:
            raise UsageError(f"{option('where')} filters a layer. Give it as {option('labels')}.")

    @property
    def labels_file(self) -> Path | None:
        """By the time that a task reads them, labels from memory have been written to a file."""
        return Path(str(self.labels)) if self.labels else None


@dataclass(frozen=True)
class EvalOptions(LabelledDataOptions):
    # What the shell calls the plot of a task that has one, unless it is named.
    plot_stem: ClassVar[str] = ""

    model: tuple[str, ...] = declare(
        kinds.Several(MODEL, metavar=MODEL.metavar),
        "The model to score; repeat it to score several side by side.  [default: {default_tier}]",
    )
    errors: Path | None = declare(
        kinds.Output(tuple(DRIVERS)),
        "Also write what is matched, false and missed as a layer: .gpkg or another GIS format.",
    )
    overwrite: bool = overwrite_option()
    split: str | None = declare(
        kinds.choice("train", "val", "test"),
        "Which part of a split data set to score.  [default: test, else val]",
    )
    tta: bool = tta_option()
