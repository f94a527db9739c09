"""The files of one run: checked before any work, and put in place only once all are whole."""

import hashlib
import logging
import uuid
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pyproj import CRS

from rsgeo import __version__
from rsgeo.api.handover import check_handover, osm_tags, write_new_features, write_zone_table
from rsgeo.api.layer_files import LayerFiles
from rsgeo.arrays import Array
from rsgeo.engine.checkpoint import Checkpoint
from rsgeo.engine.devices import core_count
from rsgeo.engine.memory import release_freed_memory
from rsgeo.errors import OutputError
from rsgeo.files import check_distinct, check_writable, clear_drafts, sidecars, split_layer, staged
from rsgeo.messages import option
from rsgeo.options.kinds import EarlierImagery, File, Output, Vector
from rsgeo.output import styles as qml
from rsgeo.output.cog import cog_writer
from rsgeo.output.drawing import RED, WHITE
from rsgeo.output.preview import Preview
from rsgeo.output.vector import driver_of
from rsgeo.raster.box import Box
from rsgeo.raster.georeference import parse_crs
from rsgeo.raster.grid import Grid
from rsgeo.raster.mosaic import Imagery
from rsgeo.raster.stamps import stamp_of
from rsgeo.tasks.base import Layers, Prediction, Resampling, StoreBand, Task
from rsgeo.tasks.baseline import MappedLayer
from rsgeo.tasks.options import PredictOptions
from rsgeo.tasks.spec import TaskSpec
from rsgeo.vector.layers import layer_stamp, read_layer
from rsgeo.vector.zones import FIGURES

log = logging.getLogger(__name__)

# Runs that differ only in these give the same result.
_NO_PART_OF_RESULT = (
    "output", "out_dir", "format", "overwrite", "styles", "model", "device", "workers", "scheduler",
)  # fmt: skip


@dataclass(frozen=True)
class Origin:
    """What a result came from, in as far as writing it needs to know."""

    spec: TaskSpec
    source: Imagery
    other_files: Sequence[Path]  # that are read: the models, and any earlier imagery
    osm_tags: Mapping[str, str]
    is_non_commercial: bool


class Outputs:
    """Whichever of the main output and the side outputs `options` name, which may be none."""

    def __init__(
        self,
        origin: Origin,
        options: PredictOptions,
        roles: Sequence[str],
        user_layers: Mapping[str, tuple[str, Any]],
        fingerprint: str,
        imagery_stamp: str,
    ) -> None:
        """`user_layers` are those that hold the user's own fields: by role, a name and a frame."""
        self.origin, self.source, self.fingerprint = origin, origin.source, fingerprint
        self._options, self._sides, self._user_layers = options, options.side_outputs, user_layers
        self._crs = _output_crs(options, self.source)
        self._record: dict[str, str] = {}
        self._hottest: dict[str, dict[str, float]] = {}
        main, self._roles = options.output, roles
        self.layer_files = LayerFiles(origin.spec, options, main, roles) if main else None
        self.checkpoint = Checkpoint(main, fingerprint, imagery_stamp) if main else None

    @staticmethod
    def for_run(task: Task[Any], source: Imagery, options: PredictOptions) -> "Outputs":
        """Before the task runs. `options` may name other outputs than the task's own."""
        spec, baseline, earlier = task.spec, task.baseline(source), task.earlier_imagery(source)
        given = {each.name for each, _ in options.changed()}
        roles = [
            each.name
            for each in spec.layers
            if (not each.returns or each.returns in given) and not (each.needs_layer and earlier)
        ]
        user_layers = {}
        if options.zones:
            user_layers["zones"] = (str(options.zones), read_layer(options.zones, ("Polygon",)))
        if isinstance(baseline, MappedLayer):
            returned = (each.name for each in spec.layers if each.returns == "against")
            user_layers |= dict.fromkeys(returned, (baseline.name, baseline.frame))
        card, stamp = task.models[0].card, stamp_of(source) if options.output else ""
        files = [*(model.path for model in task.models), *(earlier.files if earlier else ())]
        origin = Origin(spec, source, files, osm_tags(task.osm_tag, card), card.non_commercial)
        fingerprint = _fingerprint(task, stamp, earlier)
        return Outputs(origin, options, roles, user_layers, fingerprint, stamp)

    @staticmethod
    def for_layers(origin: Origin, options: PredictOptions, layers: Layers) -> "Outputs":
        """For layers that the user may have edited, which therefore match no other run's."""
        main, *others = (layer.name for layer in origin.spec.layers)
        if main not in layers or not set(layers) <= {main, *others}:
            raise OutputError(
                f"The result must have the layer {main}, and may have {', '.join(others)}."
            )
        for role in (role for role, frame in layers.items() if not _is_layer(frame)):
            raise OutputError(f"The layer {role} is no GeoDataFrame with geometry.")
        user_layers = {role: (f"the layer {role}", frame) for role, frame in layers.items()}
        return Outputs(origin, options, list(layers), user_layers, uuid.uuid4().hex, "")

    @property
    def paths(self) -> dict[str, Path]:
        return self._sides | (self.layer_files.paths if self.layer_files else {})

    def __enter__(self) -> Self:
        self._require_inputs_kept()
        with ExitStack() as held:
            overwrite = self._options.overwrite
            if self.layer_files and self.checkpoint:
                main, tags = self.layer_files.main, self.origin.osm_tags
                check_handover(main, self.source, self._crs, self._roles, tags)
                check_writable(main, overwrite=True)
                overwrite |= held.enter_context(self.checkpoint).was_killed_writing
                self.layer_files.require_writable(overwrite)
                for role, (name, frame) in self._user_layers.items():
                    self.layer_files.require_fit(role, frame, name)
            self._require_sides_writable(overwrite)
            for path in self.paths.values():
                clear_drafts(path)
            self._drafts = held.enter_context(ExitStack())
            self._rasters = held.enter_context(ExitStack())
            self._held = held.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._held.__exit__(*failure)

    def open_raster(
        self, role: str, grid: Grid, bands: Sequence[str], resampling: Resampling
    ) -> StoreBand | None:
        """A function that stores a box of one band, if this raster was asked for."""
        if role not in self._sides:
            return None
        crs, draft = self._crs or self.source.georeference.crs, self._draft(self._sides[role])
        store = self._rasters.enter_context(
            cog_writer(draft, grid, bands, crs, self._record, resampling)
        )
        hottest = self._hottest[role] = dict.fromkeys(bands, 1e-6)

        def store_and_measure(band: str, box: Box, values: Array) -> None:
            hottest[band] = float(np.fmax.reduce(values, axis=None, initial=hottest[band]))
            store(band, box, values)

        return store_and_measure

    def write(self, prediction: Prediction, record: Mapping[str, str]) -> None:
        """Side outputs stay drafts until the main one is written, so a failure replaces nothing."""
        self._record |= {**record, "rsgeo_fingerprint": self.fingerprint}
        styles = {"zones": _zone_style(prediction.layers.get("zones")), **prediction.styles}
        if "preview" in self._sides:
            picture = drawn(self.source, self._options, prediction)
            picture.save(self._draft(self._sides["preview"]), self._record)
            del picture
        release_freed_memory()
        self._rasters.close()
        if folder := self._options.styles:
            self._write_styles(folder, styles, prediction.layers)
        if not (self.layer_files and self.checkpoint):
            return
        files, own = self.layer_files, self.source.georeference.crs
        if not driver_of(files.main):
            self._write_other_format(self._draft(files.main), prediction)
        crs = self._crs or (own and CRS.from_wkt(own.to_wkt(version="WKT2_2019")))
        layers, stale = files.with_earlier_runs(
            files.layers(prediction.layers, styles, prediction.stream)
        )
        with self.checkpoint.writing():
            files.write(layers, stale, self._record, crs, self._draft)
            self._drafts.close()
            files.remove_files(stale)

    def _write_other_format(self, draft: Path, prediction: Prediction) -> None:
        origin, suffix = self.origin, draft.suffix.lower()
        if suffix == ".csv":
            write_zone_table(draft, prediction.layers, self._record)
        elif suffix == ".osm":
            if origin.is_non_commercial:
                log.warning("This model is for non-commercial use, which OpenStreetMap can't take.")
            prediction.gather()
            role = origin.spec.layers[0].name
            write_new_features(draft, prediction.layers, role, origin.osm_tags, self._record)
        elif prediction.write_raster:
            prediction.write_raster(draft, self._crs or self.source.georeference.crs, self._record)

    def _draft(self, path: Path) -> Path:
        return self._drafts.enter_context(staged(path))

    def _write_styles(self, folder: Path, styles: Mapping[str, str], layers: Layers) -> None:
        files = self.layer_files.files if self.layer_files else None
        roles = [role for role, path in files.items() if driver_of(path)] if files else layers
        found = {role: styles[role] for role in roles if role in styles}
        for role, hottest in self._hottest.items():
            values = list(hottest.values())
            found[role] = qml.heat_map(values.index(max(values)) + 1, max(values))
        folder.mkdir(exist_ok=True)
        for role, style in found.items():
            self._draft(folder / f"{role}.qml").write_text(style, "utf-8")

    def _require_sides_writable(self, overwrite: bool) -> None:
        for path in self._sides.values():
            check_writable(path, overwrite=overwrite)
        if folder := self._options.styles:
            roles = self.layer_files.files if self.layer_files else self._roles
            files = [folder / f"{role}.qml" for role in (*roles, *self._sides)]
            for path in files if folder.is_dir() else [folder]:
                check_writable(path, overwrite=overwrite and folder.is_dir())

    def _require_inputs_kept(self) -> None:
        layers = [split_layer(path)[0] for path, _ in self._options.files_read]
        inputs = [
            *self.source.files,
            *layers,
            *(part for file in layers for part in sidecars(file)),
        ]
        inputs += self.origin.other_files
        files = dict.fromkeys(self.layer_files.files.values() if self.layer_files else ())
        check_distinct(
            inputs, [*(f for f in files if driver_of(f) != "GPKG"), *self._sides.values()]
        )
        if self.layer_files:
            self.layer_files.require_inputs_kept()


def drawn(source: Imagery, options: PredictOptions, prediction: Prediction) -> Preview:
    release_freed_memory()
    picture = Preview(source, prediction.grid, options.aoi, options.workers or core_count())
    release_freed_memory()
    try:
        for layers in prediction.layers_to_draw():
            prediction.draw(picture, layers)
    except KeyError as error:
        raise OutputError(f"The preview needs {error}, which the result no longer has.") from error
    if "zones" in prediction.layers:
        picture.draw_outlines(prediction.layers["zones"], WHITE)
    return picture


def _zone_style(zones: Any) -> str:
    """By the first figure after `covered`, if the zones still have it."""
    figure = next(iter(zones.attrs.get(FIGURES, ())[1:]), None) if zones is not None else None
    if figure is None or figure not in zones or zones[figure].isna().all():
        return qml.single(qml.outline(RED))
    return qml.choropleth(figure, float(zones[figure].max()))


def _is_layer(frame: Any) -> bool:
    return getattr(frame, "active_geometry_name", None) in getattr(frame, "columns", ())


def _fingerprint(task: Task[Any], imagery_stamp: str, earlier: Imagery | None) -> str:
    """Changes with anything that the result depends on."""
    given = [(e, value) for e, value in task.options.changed() if e.name not in _NO_PART_OF_RESULT]
    read = (
        v for e, v in given if isinstance(e.kind, Vector | File) and not isinstance(e.kind, Output)
    )
    parts = [
        (__version__, task.spec.name, imagery_stamp),
        [(each.name, str(value)) for each, value in given],
        [model.sha256 for model in task.models],
        [layer_stamp(v) for v in read if imagery_stamp and not isinstance(v, EarlierImagery)],
        earlier and imagery_stamp and stamp_of(earlier),
    ]
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:32]


def _output_crs(options: PredictOptions, source: Imagery) -> CRS | None:
    """The CRS that the user asks for, if the output can be in it."""
    if options.out_crs is None:
        if options.output and not source.georeference.crs:
            log.warning("%s has no CRS, so the output is in its image coordinates.", source.name)
        return None
    crs, asked = CRS.from_user_input(parse_crs(options.out_crs)), option("out_crs")
    if not source.georeference.on_earth:
        raise OutputError(f"{asked} needs a georeferenced input, and {source.name} is none.")
    if not (crs.is_projected or crs.is_geographic):
        raise OutputError(f"{asked} names neither a projected nor a geographic CRS.")
    is_geojson = options.output and driver_of(options.output) == "GeoJSON"
    if is_geojson and not crs.equals(4326, ignore_axis_order=True):
        raise OutputError(f"GeoJSON is always WGS 84. Drop {asked}, or write a .gpkg.")
    return crs
