"""The files of one run: checked before any work, and put in place only once all are whole."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pyproj import CRS

from rsgeo.arrays import Array
from rsgeo.cli.console import Console
from rsgeo.cli.earlier import OPTIONAL_ROLES, EarlierRuns
from rsgeo.cli.order import Order, Task
from rsgeo.engine.devices import core_count
from rsgeo.engine.journal import Journal
from rsgeo.engine.memory import release_freed_memory
from rsgeo.errors import OutputError
from rsgeo.files import (
    check_distinct,
    check_writable,
    clear_drafts,
    is_same,
    remove_with_sidecars,
    sidecars,
    split_layer,
    staged,
)
from rsgeo.output import styles
from rsgeo.output.cog import cog_writer
from rsgeo.output.drawing import WHITE
from rsgeo.output.preview import Preview
from rsgeo.output.record import read_record
from rsgeo.output.vector import (
    Layer,
    check_features_fit,
    check_vector_output,
    companion_path,
    driver_of,
    write_layers,
)
from rsgeo.raster.box import Box
from rsgeo.raster.georeference import parse_crs
from rsgeo.raster.grid import Grid
from rsgeo.raster.mosaic import Imagery
from rsgeo.raster.stamps import stamp_of
from rsgeo.raster.vectors import only_layer, read_layer
from rsgeo.tasks.job import Job, Watch

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

log = logging.getLogger(__name__)


class Outputs:
    """A role is a layer's usual name, or the option that asks for a side output."""

    def __init__(
        self, console: Console, order: Order, task: Task, source: Imagery, paths: Mapping[str, Path]
    ) -> None:
        """`paths` holds "output" and the side outputs that were asked for."""
        self._console, self._order, self._task, self._source = console, order, task, source
        self.main, self._sides = paths["output"], {k: v for k, v in paths.items() if k != "output"}
        imagery_stamp = stamp_of(source)
        self.fingerprint = order.fingerprint(task, imagery_stamp)
        self.crs = _output_crs(order.out_crs, self.main, source)
        self.metadata: dict[str, str] = {}
        self.device = ""
        self._journal = Journal(self.main, self.fingerprint, imagery_stamp)
        # Nodes are of use only beside their lines, so they get no file of their own.
        roles = [r for r in task.companions if r != "nodes" or driver_of(self.main) == "GPKG"]
        self._files = {task.layer: self.main} | {r: companion_path(self.main, r) for r in roles}
        is_renamed = order.layer not in (None, task.layer)
        every = (*roles, *OPTIONAL_ROLES)
        self.names = {role: f"{order.layer}_{role}" if is_renamed else role for role in every}
        self.names = {task.layer: str(order.layer) if is_renamed else task.layer} | self.names
        self._earlier = EarlierRuns(self.main, task.layer, self.names)
        self._layers: dict[str, Layer] = {}
        self._hottest: dict[str, dict[str, float]] = {}

    @property
    def paths(self) -> dict[str, Path]:
        companions = {role: path for role, path in self._files.items() if role in OPTIONAL_ROLES}
        return self._sides | companions | {"output": self.main}

    @property
    def is_unfinished(self) -> bool:
        return self._journal.path.exists()

    def __enter__(self) -> Self:
        self._require_inputs_kept()
        check_writable(self.main, overwrite=True)
        with ExitStack() as held:
            held.enter_context(self._journal)
            self._require_writable(self._order.overwrite or self._journal.was_killed_writing)
            self._require_layers_fit()
            self._drafts = held.enter_context(ExitStack())
            self._rasters = held.enter_context(ExitStack())
            self._held = held.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._held.__exit__(*failure)

    def record(self, provenance: Mapping[str, str]) -> None:
        self.metadata = {**provenance, "rsgeo_fingerprint": self.fingerprint}

    @contextmanager
    def watching(self, job: Job) -> Iterator[Watch]:
        self.device = job.predictor.executor.name
        with self._console.progress("km²", self.device) as progress:
            yield Watch(progress, self._journal)

    def draft(self, path: Path) -> Path:
        return self._drafts.enter_context(staged(path))

    def raster(
        self, role: str, grid: Grid, bands: Sequence[str], resampling: Literal["bilinear", "sum"]
    ) -> Callable[[str, Box, Array], None] | None:
        """A function that stores a box of one band, if this raster was asked for."""
        if role not in self._sides:
            return None
        crs = self.crs or self._source.georeference.crs
        writer = cog_writer(
            self.draft(self._sides[role]), grid, bands, crs, self.metadata, resampling
        )
        store = self._rasters.enter_context(writer)
        hottest = self._hottest[role] = dict.fromkeys(bands, 1e-6)

        def store_and_measure(band: str, box: Box, values: Array) -> None:
            hottest[band] = float(np.fmax.reduce(values, axis=None, initial=hottest[band]))
            store(band, box, values)

        return store_and_measure

    def draw(self, grid: Grid, result: Callable[[Preview], None]) -> None:
        """Write the preview, if it was asked for."""
        if "preview" in self._sides:
            release_freed_memory()
            picture = Preview(
                self._source, grid, self._order.aoi, self._order.workers or core_count()
            )
            release_freed_memory()
            result(picture)
            if zones := self._layers.get("zones"):
                picture.draw_outlines(zones.features, WHITE)
            picture.save(self.draft(self._sides["preview"]), self.metadata)

    def add(self, role: str, kind: str | None, features: "GeoDataFrame | None", style: str) -> None:
        if role in self._files:
            self._layers[role] = Layer(self.names[role], kind, features, style)

    def write(self) -> None:
        """Side outputs stay drafts until the main one is written, so a failure replaces nothing."""
        release_freed_memory()
        self._rasters.close()
        own = self._source.georeference.crs
        crs = self.crs or (own and CRS.from_wkt(own.to_wkt(version="WKT2_2019")))
        if folder := self._order.styles:
            folder.mkdir(exist_ok=True)
            for role, style in self._styles().items():
                self.draft(folder / f"{role}.qml").write_text(style or "", "utf-8")
        layers, stale = self._with_earlier_runs()
        with self._journal.writing():
            paths = {role: self._path_of(role) for role in (*layers, *stale)}
            for path in sorted(set(paths.values()), key=lambda path: path == self.main):
                written = [layer for role, layer in layers.items() if paths[role] == path]
                dropped = [self.names[role] for role in stale if paths[role] == path]
                if written or driver_of(path) == "GPKG":
                    target = path if path == self.main else self._draft_of_layers(path)
                    write_layers(target, written, self.metadata, crs, dropped)
            self._drafts.close()
            for path in (paths[role] for role in stale if driver_of(paths[role]) != "GPKG"):
                remove_with_sidecars(path)

    def _with_earlier_runs(self) -> tuple[dict[str, Layer], list[str]]:
        """The layers to write, and the roles whose old figures would no longer be true."""
        layers = dict(self._layers)
        is_read = {r: self._is_read(self._path_of(r), self.names[r]) for r in OPTIONAL_ROLES}
        if not is_read["zones"] and (zones := self._earlier.zone_layer(layers.get("zones"))):
            layers["zones"] = zones
        return layers, [role for role in self._earlier.stale_roles(layers) if not is_read[role]]

    def _path_of(self, role: str) -> Path:
        return self._files.get(role) or companion_path(self.main, role)

    def _draft_of_layers(self, path: Path) -> Path:
        """A GeoPackage may hold other layers, so it is added to in place."""
        return path if driver_of(path) == "GPKG" else self.draft(path)

    def _styles(self) -> dict[str, str | None]:
        found = {role: layer.style for role, layer in self._layers.items()}
        for role, hottest in self._hottest.items():
            values = list(hottest.values())
            found[role] = styles.heat_map(values.index(max(values)) + 1, max(values))
        return found

    def _require_writable(self, overwrite: bool) -> None:
        for path in dict.fromkeys(self._files.values()):
            if driver_of(path):
                names = [self.names[role] for role, file in self._files.items() if file == path]
                if self._earlier.shares_zones():
                    names = [name for name in names if name != self.names["zones"]]
                check_vector_output(path, names, overwrite=overwrite, named=self._order.layer)
                is_ours = path == self.main or driver_of(path) == "GPKG" or not path.exists()
                if not (is_ours or "rsgeo_version" in read_record(path, "")):
                    raise OutputError(
                        f"{path} would be replaced, but rsgeo did not write it. Move it, or name "
                        "another output."
                    )
            else:
                check_writable(path, overwrite=overwrite)
        for path in self._sides.values():
            check_writable(path, overwrite=overwrite)
        if folder := self._order.styles:
            files = [folder / f"{role}.qml" for role in (*self._files, *self._sides)]
            for path in files if folder.is_dir() else [folder]:
                check_writable(path, overwrite=overwrite and folder.is_dir())
        for path in self.paths.values():
            clear_drafts(path)

    def _require_layers_fit(self) -> None:
        """The user's zones and lines come back in the output's format."""
        if zones := self._order.zones:
            frame = read_layer(zones, ("Polygon",))
            check_features_fit(frame, zones, self._files["zones"])
            self._earlier.require_same_zones(frame)
        for lines in (path for path, kind in self._task.reads if path and kind == "LineString"):
            frame = read_layer(lines, ("LineString",)).head(1)
            check_features_fit(frame, str(lines), self._files["missing"])

    def _is_read(self, path: Path, layer: str) -> bool:
        reads = ((*split_layer(read), kind) for read, kind in self._order.files_read(self._task))
        return any(
            is_same(file, path)
            and (
                driver_of(path) != "GPKG"
                or (named or only_layer(file, (kind,))).lower() == layer.lower()
            )
            for file, named, kind in reads
        )

    def _require_inputs_kept(self) -> None:
        """A GeoPackage can take new layers beside the inputs that it holds, not in their place."""
        reads = self._order.files_read(self._task)
        inputs = [*self._source.files, *(split_layer(path)[0] for path, _ in reads)]
        inputs += [part for path, _ in reads for part in sidecars(split_layer(path)[0])]
        inputs += [model.path for model in self._task.models]
        files = dict.fromkeys(self._files.values())
        check_distinct(
            inputs, [*(f for f in files if driver_of(f) != "GPKG"), *self._sides.values()]
        )
        for role, target in self._files.items():
            if self._is_read(target, self.names[role]):
                raise OutputError(
                    f"The layer {self.names[role]!r} of {target} is also an input of this run. "
                    "Choose another name with --layer."
                )


def _output_crs(text: str | None, output: Path, source: Imagery) -> CRS | None:
    """The CRS that --out-crs asks for, if the output can be in it."""
    if text is None:
        if not source.georeference.crs:
            log.warning("%s has no CRS, so the output is in its image coordinates.", source.name)
        return None
    crs = CRS.from_user_input(parse_crs(text))
    if not source.georeference.on_earth:
        raise OutputError(f"--out-crs needs a georeferenced input, and {source.name} is none.")
    if not (crs.is_projected or crs.is_geographic):
        raise OutputError(f"--out-crs {text} is neither a projected nor a geographic CRS.")
    if driver_of(output) == "GeoJSON" and not crs.equals(4326, ignore_axis_order=True):
        raise OutputError("GeoJSON is always WGS 84. Drop --out-crs, or write a .gpkg.")
    return crs
