"""What a task supplies in order to predict, and what it is given to do so."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from rsgeo.arrays import Array
from rsgeo.engine.checkpoint import Checkpoint
from rsgeo.engine.compute import Compute
from rsgeo.engine.job import Hooks, Job, share_progress
from rsgeo.errors import UsageError
from rsgeo.messages import option
from rsgeo.models.card import Card
from rsgeo.models.file import Model
from rsgeo.options.base import Option
from rsgeo.options.kinds import Output
from rsgeo.output.streams import Stream
from rsgeo.progress import Meter
from rsgeo.raster.box import Box
from rsgeo.raster.grid import Grid
from rsgeo.raster.inputs import Inputs
from rsgeo.raster.mosaic import Imagery
from rsgeo.tasks.baseline import MappedLayer, open_baseline
from rsgeo.tasks.comparison import Comparison
from rsgeo.tasks.long_runs import announce_long_run
from rsgeo.tasks.options import PredictOptions
from rsgeo.tasks.provenance import file_name, run_provenance
from rsgeo.tasks.spec import TaskSpec
from rsgeo.vector.aoi import open_around
from rsgeo.vector.zones import Zones

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from pandas import DataFrame
    from rasterio.crs import CRS

    from rsgeo.output.preview import Preview

type Layers = dict[str, "GeoDataFrame"]
type Rows = list[list[str]]
type StoreBand = Callable[[str, Box, Array], None]  # its name, a box, and the values there
type Resampling = Literal["bilinear", "sum"]

_MOST_HELD_FEATURES = 50_000


@dataclass(frozen=True)
class RunContext:
    meter: Meter
    checkpoint: Checkpoint | None = None
    # Given an option's name, a grid and band names, it opens that raster if it was asked for.
    open_raster: Callable[[str, Grid, Sequence[str], Resampling], StoreBand | None] = lambda *_: (
        None
    )


@dataclass
class Prediction:
    jobs: Sequence[Job]
    layers: Layers  # by the names in the spec
    sentence: str  # that sums it up
    draw: Callable[["Preview", Layers], None]
    styles: Mapping[str, str] = field(default_factory=dict)  # QML, by layer
    figures: Mapping[str, Any] = field(default_factory=dict)  # for programs
    facts: Mapping[str, str] = field(default_factory=dict)  # for people, by title
    tables: Sequence[Rows] = ()
    settings: Mapping[str, object] = field(default_factory=dict)  # for the output's record
    # For a task whose main output may be a raster. It takes the path, the CRS and the record.
    write_raster: Callable[[Path, "CRS | None", Mapping[str, str]], None] | None = None
    # The main layer in parts, if it is too large to hold. In `layers` it is then empty.
    stream: Stream | None = None
    draws_raster: bool = False  # so that a preview needs none of the stream
    grid: Grid = field(init=False)

    def __post_init__(self) -> None:
        self.grid = self.jobs[0].grid

    def add(self, comparison: Comparison | None) -> "Prediction":
        if comparison:
            self.layers |= comparison.layers
            self.styles = {**self.styles, **comparison.styles}
            self.figures = {**self.figures, **comparison.figures}
            self.facts = {**self.facts, **comparison.facts}
            self.tables = [*self.tables, *comparison.tables]
            self.sentence = "; ".join(filter(None, [self.sentence, comparison.sentence]))
        return self

    def layers_to_draw(self) -> Iterator[Layers]:
        """Once, or else with each part of a streamed layer in turn."""
        if self.stream and not self.draws_raster:
            main = next(iter(self.layers))
            yield from (self.layers | {main: part} for part in self.stream())
        else:
            yield self.layers

    def gather(self) -> None:
        """Put a streamed layer into `layers`."""
        if self.stream:
            from pandas import concat

            name, empty = next(iter(self.layers.items()))
            self.layers[name] = concat([*self.stream()] or [empty], ignore_index=True)
            self.layers[name].attrs, self.stream = empty.attrs, None


@dataclass(frozen=True)
class Table:
    """One row per input, for a task that can also judge pictures whole."""

    frame: "DataFrame"  # with its record as `attrs`
    figures: Mapping[str, Any]
    rows: Rows  # that sum it up


class Task[OwnOptions: PredictOptions](ABC):
    """A task with its options and models. It may be run on any number of rasters."""

    def __init__(self, spec: TaskSpec, options: OwnOptions) -> None:
        self.spec, self.options = spec, options
        self.compute = Compute(options.device, options.workers, options.tta, options.scheduler)
        self.models = self.choose_models()
        self._baseline: tuple[Imagery, MappedLayer | Imagery] | None = None

    @abstractmethod
    def run(self, source: Imagery, context: RunContext) -> Prediction:
        """Whatever can be refused is checked before the first block is run."""

    def run_table(self, inputs: Inputs, meter: Meter) -> Table:
        """Only for a task whose options have `table_suffixes`."""
        raise NotImplementedError

    @property
    def osm_tag(self) -> tuple[str, str] | None:
        """What its features are in OpenStreetMap, if they can be written as an .osm."""
        return self.spec.osm_tag

    def choose_models(self) -> list[Model]:
        return [self.spec.load_model(self.options.model)]

    @staticmethod
    def pixel_size(card: Card, source: Imagery) -> float:
        """In metres, of what the model sees of this imagery by default."""
        return card.gsd

    def open(self, inputs: Inputs) -> Imagery:
        return open_around(inputs, self.options.aoi, **self.options.reading)

    def job(self, source: Imagery, model: Model, **settings: Any) -> Job:
        settings.setdefault("with_coverage", bool(self.options.zones or self.baseline(source)))
        return Job(source, self.compute.start(model), self.options.aoi, **settings)

    def zones(self, job: Job) -> Zones | None:
        return Zones(self.options.zones, job.grid) if self.options.zones else None

    def baseline(self, source: Imagery) -> "MappedLayer | Imagery | None":
        """What the option `against` gives to compare this imagery with."""
        if (given := getattr(self.options, "against", None)) is None:
            return None
        if not self._baseline or self._baseline[0] is not source:
            self._baseline = source, open_baseline(given, source, self.spec, self.options)
        return self._baseline[1]

    def earlier_imagery(self, source: Imagery) -> Imagery | None:
        baseline = self.baseline(source)
        return None if isinstance(baseline, MappedLayer) else baseline

    @contextmanager
    def running(
        self, jobs: Sequence[Job], context: RunContext, classes: Sequence[str] = ()
    ) -> Iterator[list[Hooks]]:
        """Around the blocks, with hooks for each job.

        `classes` are those asked for, if each has its own model.
        """
        announce_long_run(self.spec, jobs, classes)
        with (
            context.meter("km²", jobs[0].predictor.executor.name) as progress,
            ThreadPoolExecutor(1) as meanwhile,
        ):
            meanwhile.submit(import_module, "geopandas")  # slow, and needed only for the result
            yield share_progress(jobs, Hooks(progress, context.checkpoint))

    def provenance(self, prediction: Prediction) -> dict[str, str]:
        options = self.options
        layers = {"aoi": file_name(options.aoi), "zones": file_name(options.zones)}
        layers["against"] = file_name(getattr(options, "against", None))
        layers["where"] = getattr(options, "where", None)
        return run_provenance(prediction.jobs, task=self.spec.name, **layers, **prediction.settings)

    def one_frame(self, inputs: Inputs, meter: Meter) -> tuple["GeoDataFrame", Prediction]:
        """The zones, or else the changes, or else the main layer. Nothing is written."""
        self.refuse_outputs()
        prediction = self.run(self.open(inputs), RunContext(meter))
        name = next((name for name in ("zones", "change") if name in prediction.layers), None)
        if not name:
            prediction.gather()
        frame = prediction.layers[name or self.spec.layers[0].name]
        frame.attrs = self.provenance(prediction)
        return frame, prediction

    def refuse_outputs(self) -> None:
        for each, _ in self.options.changed():
            if _is_for_writing(each):
                raise UsageError(
                    f"This function writes nothing. For {option(each.name)}, use rsgeo.run."
                )


def held_or_streamed(
    parts: Stream, features: int, *, must_hold: bool
) -> tuple["GeoDataFrame", Stream | None]:
    """The whole layer; or if it is large, one with only its fields, and `parts` as its stream."""
    from pandas import concat

    if must_hold or features <= _MOST_HELD_FEATURES:
        return concat(parts(), ignore_index=True), None
    return next(parts()).iloc[:0].copy(), parts


def area_table(title: str, km2: Mapping[str, float]) -> Rows:
    total = sum(km2.values())
    rows = ([name, f"{area:,.3f}", f"{area / total:.1%}"] for name, area in km2.items())
    return [[title, "km²", "Share"], *rows]


def lists_options[Function: Callable[..., Any]](
    options: type[PredictOptions],
) -> Callable[[Function], Function]:
    """Shows a one-frame function's `**options` by name, in `help` and in Jupyter's completion."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        named = [
            inspect.Parameter(each.name, inspect.Parameter.KEYWORD_ONLY, default=each.default)
            for each in options.declared_own_first()
            if not _is_for_writing(each)
        ]
        own = list(signature.parameters.values())[:-1]
        vars(function)["__signature__"] = signature.replace(parameters=[*own, *named])
        return function

    return decorate


def _is_for_writing(each: Option) -> bool:
    return isinstance(each.kind, Output) or each.name in ("format", "layer", "out_crs", "overwrite")
