"""Which file and name each layer of a run gets, and writing them there without losing anything."""

from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pyproj import CRS

from rsgeo.api.earlier_runs import EarlierRuns
from rsgeo.data.reference import reference_layer
from rsgeo.errors import OutputError
from rsgeo.files import check_writable, is_same, remove_with_sidecars, split_layer
from rsgeo.messages import option
from rsgeo.output.geopackage import layers_in
from rsgeo.output.record import ROLE_KEY, read_record
from rsgeo.output.streams import Stream
from rsgeo.output.vector import (
    Layer,
    check_features_fit,
    check_vector_output,
    companion_path,
    driver_of,
    write_layers,
)
from rsgeo.tasks.options import PredictOptions
from rsgeo.tasks.spec import TaskSpec
from rsgeo.vector.fields import with_index_as_field, with_plain_field_names
from rsgeo.vector.layers import only_layer

if TYPE_CHECKING:
    from geopandas import GeoDataFrame


class LayerFiles:
    """A role is a layer's name in the task's spec, which the user may have replaced."""

    def __init__(
        self, spec: TaskSpec, options: PredictOptions, main: Path, roles: Collection[str]
    ) -> None:
        self.main, self._options = main, options
        self._specs = {layer.name: layer for layer in spec.layers}
        self._main_role, *companions = self._specs
        is_geopackage = driver_of(main) == "GPKG"
        roles = () if main.suffix.lower() == ".csv" else roles  # the table stands alone
        self.files = {self._main_role: main} | {
            role: companion_path(main, role)
            for role in companions
            if role in roles and (is_geopackage or not self._specs[role].geopackage_only)
        }
        self.names = {role: role for role in self._specs}
        if options.layer not in (None, self._main_role):
            self.names = {role: f"{options.layer}_{role}" for role in companions}
            self.names[self._main_role] = str(options.layer)
        else:
            self.names |= _names_apart(spec, main)
        self._optional = [layer.name for layer in spec.layers if layer.returns]
        self._earlier = EarlierRuns(main, self._main_role, self.names, self._optional)

    @property
    def paths(self) -> dict[str, Path]:
        """Those worth reporting."""
        companions = {role: path for role, path in self.files.items() if role in self._optional}
        return companions | {"output": self.main}

    def stored_record(self) -> dict[str, str]:
        return read_record(self.main, self.names[self._main_role]) if self.main.exists() else {}

    def require_inputs_kept(self) -> None:
        """A GeoPackage can take new layers beside the inputs that it holds, not in their place."""
        for role, target in self.files.items():
            if self._is_read(role):
                raise OutputError(
                    f"The layer {self.names[role]!r} of {target} is also an input of this run. "
                    f"Choose another name with {option('layer')}."
                )

    def require_writable(self, overwrite: bool) -> None:
        for path in dict.fromkeys(self.files.values()):
            if not driver_of(path):
                check_writable(path, overwrite=overwrite)
                continue
            names = [self.names[role] for role, file in self.files.items() if file == path]
            if self._earlier.shares_zones():
                names = [name for name in names if name != self.names["zones"]]
            check_vector_output(path, names, overwrite=overwrite, named=self._options.layer)
            is_ours = path == self.main or driver_of(path) == "GPKG" or not path.exists()
            if not (is_ours or "rsgeo_version" in read_record(path, "")):
                raise OutputError(
                    f"{path} would be replaced, but rsgeo did not write it. Move it, or name "
                    "another output."
                )

    def require_fit(self, role: str, features: "GeoDataFrame", name: str) -> None:
        """The user's own features come back in the output's format."""
        if role not in self.files or not driver_of(self.files[role]):
            return
        sample = features
        if self._specs[role].geometry and len(features):  # only their fields come back
            sample = features.set_geometry(features.geometry.array[[0] * len(features)])
        check_features_fit(_as_stored(role, sample), name, self.files[role])
        if role == "zones":
            self._earlier.require_same_zones(features)

    def layers(
        self, frames: Mapping[str, "GeoDataFrame"], styles: Mapping[str, str], stream: Stream | None
    ) -> dict[str, Layer]:
        return {
            role: Layer(
                self.names[role],
                self._specs[role].geometry if frames[role].empty else None,
                _as_stored(role, frames[role]),
                styles.get(role),
                {ROLE_KEY: role},
                stream=stream if role == self._main_role else None,
            )
            for role, path in self.files.items()
            if driver_of(path)
        }

    def with_earlier_runs(self, layers: dict[str, Layer]) -> tuple[dict[str, Layer], list[str]]:
        """The layers to write, and the roles whose old figures would no longer be true."""
        if self.main.suffix.lower() == ".csv":
            return layers, []
        if not self._is_read("zones") and (zones := self._earlier.zone_layer(layers.get("zones"))):
            layers = layers | {"zones": zones}
        return layers, [
            role for role in self._earlier.stale_roles(layers) if not self._is_read(role)
        ]

    def write(
        self,
        layers: Mapping[str, Layer],
        stale: Collection[str],
        record: Mapping[str, str],
        crs: CRS | None,
        draft: Callable[[Path], Path],
    ) -> None:
        """The main file goes last. Those beside it are drafts, unless they are GeoPackages."""
        paths = {role: self._path_of(role) for role in (*layers, *stale)}
        for path in sorted(set(paths.values()), key=lambda path: path == self.main):
            written = [layer for role, layer in layers.items() if paths[role] == path]
            dropped = [self.names[role] for role in stale if paths[role] == path]
            is_geopackage = driver_of(path) == "GPKG"
            if written or is_geopackage:
                target = path if path == self.main or is_geopackage else draft(path)
                write_layers(target, written, record, crs, dropped)

    def remove_files(self, stale: Collection[str]) -> None:
        for path in map(self._path_of, stale):
            if driver_of(path) != "GPKG":
                remove_with_sidecars(path)

    def _path_of(self, role: str) -> Path:
        return self.files.get(role) or companion_path(self.main, role)

    def _is_read(self, role: str) -> bool:
        path = self._path_of(role)
        for read, geometries in self._options.files_read:
            file, named = split_layer(read)
            is_baseline = read == getattr(self._options, "against", None)
            if not is_same(file, path):
                continue
            if driver_of(path) != "GPKG":
                return True
            named = named or split_layer(reference_layer(read, self._main_role))[1] * is_baseline
            if (named or only_layer(file, geometries)).lower() == self.names[role].lower():
                return True
        return False


def _names_apart(spec: TaskSpec, path: Path) -> dict[str, str]:
    """For layers such as `missing`, if another task has one of that name in this GeoPackage."""
    held, names = layers_in(path) or {}, {}
    for role in (layer.name for layer in spec.own_layers[1:] if layer.returns):
        apart = f"{spec.layers[0].name}_{role}"
        # Before the record named the task, such a layer came only with its main one.
        usual = spec.name if held.get(spec.layers[0].name) else ""
        owner = read_record(path, role).get("rsgeo_task", usual) if held.get(role) else spec.name
        if held.get(apart) or owner != spec.name:
            names[role] = apart
    return names


def _as_stored(role: str, frame: "GeoDataFrame") -> "GeoDataFrame":
    return with_plain_field_names(with_index_as_field(frame, even_numbers=role == "zones"))
