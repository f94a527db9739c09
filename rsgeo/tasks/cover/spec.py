"""The options, layers and models of the land-cover task."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rsgeo.options import kinds
from rsgeo.options.base import Options, declare
from rsgeo.tasks import options as shared
from rsgeo.tasks.spec import Command, LayerSpec, TaskSpec
from rsgeo.tasks.train_options import TrainOptions


def _min_area_option() -> Any:
    return declare(
        kinds.Number(0, 2500, inclusive=True, metavar="M2"),
        "A smaller patch takes the class of a neighbour.",
        10.0,
        label="Smallest patch in m²",
    )


@dataclass(frozen=True)
class CoverOptions(shared.ComparingOptions):
    output: Path | None = shared.output_option(
        "What to write: polygons as .gpkg, .geojson, .fgb, .shp or .parquet; a .tif of classes; "
        "or a .csv of the zones.",
        ".tif",
        ".tiff",
    )
    format: str | None = shared.format_option("tif", "tiff")
    min_area: float = _min_area_option()


@dataclass(frozen=True)
class CoverLabelOptions(Options):
    class_field: str | None = shared.class_field_option()
    rename: dict[str, str] = declare(
        kinds.Renames(metavar="OLD=NEW"),
        "Read the class, mask value or #colour OLD as NEW, which may be `ignore`, or `A|B` for "
        "one of several.",
    )


@dataclass(frozen=True)
class CoverTrainOptions(CoverLabelOptions, TrainOptions):
    labels: str | kinds.InMemory | None = shared.labels_option("Example patches", "Polygon")
    pixel_size: float | None = declare(kinds.METRES, "What the model sees.  [default: 0.5]")

    def check_for_pack(self) -> None:
        super().check_for_pack()
        self.warn_if_given("on a chip pack, which has its own", "pixel_size")


@dataclass(frozen=True)
class CoverEvalOptions(CoverLabelOptions, shared.EvalOptions):
    plot_stem = "confusion"

    labels: str | kinds.InMemory | None = shared.labels_option("The true cover", "Polygon", "Point")
    min_area: float = _min_area_option()
    plot: Path | None = shared.plot_option("the confusion matrix", plot_stem)


SPEC = TaskSpec(
    name="cover",
    own_layers=(
        LayerSpec("cover", "Polygon", "Land cover"),
        LayerSpec("change", "Polygon", "Changes", returns="against"),
    ),
    zone_figures="each class's share",
    tiers={"fast": ("cover-fast",), "best": ("cover-best",)},
    default_tier="best",
    functions={"map_cover": "rsgeo.tasks.cover.functions"},
    predict=Command(
        "rsgeo.tasks.cover.predict:CoverTask",
        CoverOptions,
        "Map trees, low vegetation, buildings, paving, bare ground and water, as polygons or as a "
        "raster.\n\nSeveral files, a folder, a glob or a list file are one mosaic.",
        examples=(
            "city.tif -o cover.gpkg --preview cover.png",
            "city.tif -o cover.tif --zones wards.gpkg",
            "farm.tif -o crops.gpkg --model my.onnx --min-area 100",
        ),
        title="Map land cover",
        about=(
            "Divides the imagery into trees, low vegetation, buildings, paving, bare ground and "
            "water, or into the classes of your own model. Given "
            "zones, it adds each class's share of each, and the share that is sealed."
        ),
    ),
    train=Command(
        "rsgeo.tasks.cover.train:CoverTrainer",
        CoverTrainOptions,
        "Train a land-cover model on DATA: rasters with example patches or class masks, or a chip "
        "pack.\n\nOnly the pixels that are drawn teach.",
        examples=(
            "city.tif --labels examples.gpkg --model best -o my.onnx",
            "tiles/ --gsd 0.5 --rename 1=crop --rename 2=water -o my.onnx",
        ),
        title="Fine-tune land cover",
        about=(
            "Teaches a land-cover model your own classes. Draw about thirty small patches of each, "
            "all over the imagery. The model will know only these classes."
        ),
    ),
    evaluate=Command(
        "rsgeo.tasks.cover.evaluate:CoverEvaluator",
        CoverEvalOptions,
        "Print the share of pixels that are right and each class's IoU, and draw the confusion "
        "matrix.\n\nDATA is imagery with polygons, points or class masks, or a cover layer to "
        "compare with --labels.",
        examples=(
            "city.tif --labels checked.gpkg --model my.onnx",
            "tiles/ --rename 5=tree --rename 6=water --model my.onnx",
            "cover.gpkg --labels checked.gpkg",
        ),
    ),
)
