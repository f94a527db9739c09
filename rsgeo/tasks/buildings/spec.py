"""The options, layers and models of the building task."""

from dataclasses import dataclass
from pathlib import Path

from rsgeo.errors import UsageError
from rsgeo.messages import option
from rsgeo.options import kinds
from rsgeo.options.base import Options, declare
from rsgeo.tasks import options as shared
from rsgeo.tasks.spec import Command, LayerSpec, TaskSpec
from rsgeo.tasks.train_options import TrainOptions, labels_complete_option


@dataclass(frozen=True)
class BuildingOptions(shared.UpdatingOptions):
    output: Path | None = shared.output_option(shared.LAYER_OR_OSM, ".osm")
    format: str | None = shared.format_option("osm")
    against: shared.Against = shared.against_option(
        "The buildings you have, an OpenStreetMap extract, or an earlier raster: mark each "
        "outline new or known, and add a `missing` layer or file.",
        "The buildings that you have",
        "Polygon",
        "Point",
    )
    threshold: float | None = shared.threshold_option()


@dataclass(frozen=True)
class OutlineLabelOptions(Options):
    classes: tuple[str, ...] = declare(
        kinds.Several(shared.NAME, metavar="NAME"),
        "The class in the labels to outline.  [default: their only one]",
        label="What is outlined, if not buildings",
        parameter="CLASS",
    )
    class_field: str | None = shared.class_field_option()
    rename: dict[str, str] = shared.rename_option()
    mask_values: str | None = shared.mask_values_option()

    def check(self) -> None:
        super().check()
        if len(set(self.classes)) > 1:
            raise UsageError(
                f"A model outlines one class. Give one {option('classes')}, and map others to it "
                f"with {option('rename', {'OLD': 'NEW'})}."
            )


@dataclass(frozen=True)
class BuildingTrainOptions(OutlineLabelOptions, TrainOptions):
    labels: str | kinds.InMemory | None = shared.labels_option("An outline of each", "Polygon")
    labels_complete: bool = labels_complete_option()
    pixel_size: float | None = declare(
        kinds.METRES,
        "What the model sees; an object should span 10 pixels or more.  [default: 0.4]",
        label="Pixel size in metres, for objects under 4 m wide",
        advanced=True,
    )

    def check_for_pack(self) -> None:
        super().check_for_pack()
        self.warn_if_given("on a chip pack, which has its own", "classes", "pixel_size")


@dataclass(frozen=True)
class BuildingEvalOptions(OutlineLabelOptions, shared.EvalOptions):
    labels: str | kinds.InMemory | None = shared.labels_option("The true outlines", "Polygon")
    threshold: float | None = shared.threshold_option()


SPEC = TaskSpec(
    name="buildings",
    own_layers=(
        LayerSpec("buildings", "Polygon", "Buildings"),
        LayerSpec("missing", None, "Buildings not seen", returns="against"),
    ),
    osm_tag=("building", "yes"),
    zone_figures="the number of buildings and their area",
    tiers={"fast": ("buildings-fast",), "best": ("buildings-best",)},
    default_tier="best",
    functions={"extract_buildings": "rsgeo.tasks.buildings.functions"},
    predict=Command(
        "rsgeo.tasks.buildings.predict:BuildingTask",
        BuildingOptions,
        "Outline each building as a polygon, with straight walls and square corners.\n\n"
        "Several files, a folder, a glob or a list file are one mosaic.",
        examples=(
            "city.tif -o buildings.gpkg --preview buildings.png",
            "city.tif -o new_buildings.osm --against region.osm.pbf",
            "roofs.tif -o panels.gpkg --model solar.onnx",
        ),
        title="Extract buildings",
        about=(
            "Outlines each building as one polygon, with its area and a score. Roofs that touch "
            "are separated, and walls are straightened and squared."
        ),
    ),
    train=Command(
        "rsgeo.tasks.buildings.train:BuildingTrainer",
        BuildingTrainOptions,
        "Train an outline model on DATA: rasters with polygons, a data set, or a chip pack.\n\n"
        "Data sets may have masks, numbered masks, or COCO, YOLO, labelme, Pascal VOC or xBD "
        "labels. Boxes teach where objects are, but not their shape.",
        examples=(
            "town.tif --labels footprints.gpkg --model best -o my.onnx",
            "roofs.tif --labels panels.gpkg --class solar-panel --model best -o solar.onnx",
        ),
        title="Fine-tune buildings",
        about=(
            "Teaches a building model your own imagery, or other objects such as solar panels. "
            "Outline every one in an area, and give that area as the extent."
        ),
    ),
    evaluate=Command(
        "rsgeo.tasks.buildings.evaluate:BuildingEvaluator",
        BuildingEvalOptions,
        "Print polygon F1 at an IoU of 0.5, pixel IoU and the count's error.\n\nDATA is labelled "
        "imagery, as for `rsgeo train buildings`, or a polygon layer to compare with --labels.",
        examples=(
            "town.tif --labels footprints.gpkg --model my.onnx",
            "tiles/ --gsd 0.3 --model best --model my.onnx",
            "buildings.gpkg --labels surveyed.gpkg",
        ),
    ),
)
