"""The options, layers and models of the counting task."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rsgeo.messages import option
from rsgeo.nets.layouts import BACKBONE_NAMES, SWIN_DEPTHS
from rsgeo.options import kinds
from rsgeo.options.base import declare
from rsgeo.tasks import options as shared
from rsgeo.tasks.spec import Command, LayerSpec, TaskSpec
from rsgeo.tasks.train_options import TrainOptions, architecture_option, labels_complete_option

_NAMES = kinds.Several(shared.NAME, metavar="NAME")


@dataclass(frozen=True)
class CountOptions(shared.UpdatingOptions):
    classes: tuple[str, ...] = declare(
        kinds.ClassNames(shared.NAME, metavar="NAME"),
        "What to count; may repeat.  [default: all that the raster is fine enough for]",
        label="Classes to count",
    )
    density: Path | None = declare(
        kinds.COG,
        "Also write objects per pixel as a COG (.tif), one band per class.",
        label="Density",
    )
    against: shared.Against = shared.against_option(
        "The objects you have mapped, or an earlier raster: mark each point new or known, and add "
        "a `missing` layer or file.",
        "The objects that you have mapped",
        "Point",
        "Polygon",
    )
    class_field: str | None = declare(
        kinds.Text(metavar="NAME"),
        "The field of --against that holds the class; `none` if all are of one --class.",
        label="Field of your objects that holds the class, or none",
        advanced=True,
    )
    threshold: float | None = shared.threshold_option()

    def check(self) -> None:
        super().check()
        if not isinstance(self.against, str | kinds.InMemory):
            self.warn_if_given(f"without a layer as {option('against')}", "class_field")


@dataclass(frozen=True)
class CountTrainOptions(TrainOptions):
    settings_are_for = "swincounter"

    labels: str | kinds.InMemory | None = shared.labels_option(
        "A point or polygon on each object", "Point", "Polygon"
    )
    class_field: str | None = shared.class_field_option()
    classes: tuple[str, ...] = declare(
        _NAMES,
        "A class to learn; may repeat.  [default: all in the labels]",
        label="Class name, if the labels have no class field",
        parameter="CLASS",
    )
    rename: dict[str, str] = shared.rename_option()
    mask_values: str | None = shared.mask_values_option()
    labels_complete: bool = labels_complete_option()
    pixel_size: float | None = declare(
        kinds.METRES,
        "What the model sees; an object should span 10 to 40 pixels.  [default: by class]",
    )
    architecture: str | None = architecture_option("swincounter")
    backbone: str | None = declare(
        kinds.choice(*BACKBONE_NAMES, *SWIN_DEPTHS),
        "The pretrained network.  [default: mobilenet; swin-t for SwinCounter]",
    )
    loss: str | None = declare(
        kinds.choice("balanced-mse", "mse", "entropy-dice"),
        "SwinCounter's.  [default: balanced-mse]",
    )
    fusion: str | None = declare(
        kinds.choice("msff", "add", "none"), "SwinCounter's.  [default: msff]"
    )
    attention_window: int | None = declare(
        kinds.whole_number(2, 28), "SwinCounter's.  [default: 7]"
    )

    @property
    def settings(self) -> dict[str, Any]:
        depths = SWIN_DEPTHS.get(self.backbone or "")
        return {
            "fusion": self.fusion,
            "attention_window": self.attention_window,
            "depths": depths,
            "logits": self.loss == "entropy-dice" and not self.model,
        }

    def check_for_pack(self) -> None:
        super().check_for_pack()
        self.warn_if_given("on a chip pack, which has its own", "classes", "pixel_size")


@dataclass(frozen=True)
class CountEvalOptions(shared.EvalOptions):
    plot_stem = "counts"

    labels: str | kinds.InMemory | None = shared.labels_option(
        "The true objects", "Point", "Polygon"
    )
    classes: tuple[str, ...] = declare(
        _NAMES,
        "A class to score; may repeat.  [default: all that are labelled]",
        label="Class name, if the labels have no class field",
        parameter="CLASS",
    )
    rename: dict[str, str] = shared.rename_option()
    class_field: str | None = shared.class_field_option()
    mask_values: str | None = shared.mask_values_option()
    threshold: float | None = shared.threshold_option()
    plot: Path | None = shared.plot_option("counted against true", plot_stem)


SPEC = TaskSpec(
    name="count",
    own_layers=(
        LayerSpec("objects", "Point", "Objects"),
        LayerSpec("missing", None, "Objects not seen", returns="against"),
    ),
    zone_figures="the counts",
    # Of several models, the first that knows a class counts it.
    tiers={
        "fast": ("vehicles-fast", "buildings-fast", "trees-fast"),
        "best": ("vehicles-fast", "buildings-best", "trees-fast"),
    },
    default_tier="best",
    runs_models_of=("buildings",),
    functions={"count_objects": "rsgeo.tasks.count.functions"},
    predict=Command(
        "rsgeo.tasks.count.predict:CountTask",
        CountOptions,
        "Count vehicles, ships, buildings and trees, and write a point for each.\n\nThe classes "
        "are small-vehicle, large-vehicle, ship, building and tree. Several files, a folder, a "
        "glob or a list file are one mosaic.",
        examples=(
            "city.tif -o objects.geojson",
            "city.tif -o cars.gpkg --class small-vehicle --zones car_parks.gpkg",
            "2026.tif -o trees.gpkg --class tree --against 2022.tif",
            "city.tif -o trees.gpkg --class tree --density trees.tif --preview trees.png",
        ),
        title="Count objects",
        about=(
            "Puts a point on each vehicle, ship, building and tree. With no class chosen, it "
            "counts all that the imagery is fine enough for; with no model chosen, each class "
            "gets its own."
        ),
    ),
    train=Command(
        "rsgeo.tasks.count.train:CountTrainer",
        CountTrainOptions,
        "Train a counting model on DATA: rasters with points or polygons, a data set, or a chip "
        "pack.\n\nData sets may have YOLO, COCO, Pascal VOC, DOTA, RSOC or xBD labels, or masks.",
        examples=(
            "farm.tif --labels palms.gpkg --class palm --model trees-fast -o palms.onnx",
            "yolo_set/ --gsd 0.2 --rename 0=small-vehicle -o cars.onnx",
        ),
        title="Fine-tune counting",
        about=(
            "Teaches a counting model your own objects. Mark every one in an area, and give that "
            "area as the extent. Start from the model whose objects are nearest in size."
        ),
    ),
    evaluate=Command(
        "rsgeo.tasks.count.evaluate:CountEvaluator",
        CountEvalOptions,
        "Print count errors and point F1 per class, and draw counted against true.\n\nDATA is "
        "labelled imagery, as for `rsgeo train count`, or a point layer to compare with --labels.",
        examples=(
            "dota/ --class small-vehicle",
            "town.tif --labels footprints.gpkg --class building",
            "objects.gpkg --labels surveyed_trees.gpkg --class tree",
        ),
    ),
)
