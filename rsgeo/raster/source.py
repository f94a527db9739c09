"""A raster, with everything about reading it that is settled once."""

import logging
import math
import os
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
from rasterio.io import DatasetReader

from rsgeo.errors import RasterError
from rsgeo.messages import option, warn
from rsgeo.raster.bands import Bands, choose_bands
from rsgeo.raster.georeference import NOWHERE, Georeference, check_proj, locate
from rsgeo.raster.opening import IN_A_ZIP, RasterInput, is_path, is_remote, opened, with_dataset
from rsgeo.raster.options import ReadOptions
from rsgeo.raster.sampling import find_validity, looks_like_elevation, stretch_sample
from rsgeo.raster.stretch import Stretch, fit_stretch
from rsgeo.raster.validity import Validity
from rsgeo.redaction import without_secrets

log = logging.getLogger(__name__)

_SIZE_SLACK = 1.1  # reprojecting a raster makes its pixels a little larger
_LONGEST_SIDE = 1.5
_COARSE_M = 4.0


@dataclass(frozen=True)
class Header:
    """What is known of a raster before any pixel is read."""

    name: str
    origin: RasterInput
    width: int
    height: int
    georeference: Georeference
    bands: Bands
    storage: str  # its bands and their type, in words
    files: tuple[Path, ...] = field(repr=False)
    is_local: bool
    asked: ReadOptions

    def require_pixels_up_to(self, coarsest: float, purpose: str) -> None:
        size = self.coarsest_pixel
        if size > coarsest * _SIZE_SLACK:
            raise RasterError(
                f"{self.name} is too coarse: it has pixels of {size:.3g} m, and {coarsest:g} m or "
                f"finer is needed for {purpose}. Use sharper imagery."
            )

    @property
    def is_coarse(self) -> bool:
        return self.coarsest_pixel >= _COARSE_M

    @property
    def coarsest_pixel(self) -> float:
        """Oblong pixels, as in degrees, count by their area unless they are very long."""
        sides = self.georeference.pixel_size
        return max(math.sqrt(math.prod(sides)), max(sides) / _LONGEST_SIDE)


@dataclass(frozen=True)
class Source(Header):
    validity: Validity
    stretch: Stretch

    @property
    def tiles(self) -> tuple[Header, ...]:
        return (self,)


def open_source(raster: RasterInput, **options: Any) -> Source:
    """`options` are the fields of `ReadOptions`."""
    check_proj()
    asked = ReadOptions(**options)
    return with_dataset(
        raster, lambda dataset: sample_source(read_header(raster, dataset, asked), dataset)
    )


def read_header(raster: RasterInput, dataset: DatasetReader, asked: ReadOptions) -> Header:
    georeference = NOWHERE if asked.is_chip else locate(dataset, asked.crs, asked.gsd)
    chosen = choose_bands(dataset, asked.bands)
    if not asked.bands and looks_like_elevation(dataset, chosen):
        raise RasterError(
            f"{dataset.name} looks like an elevation model, and rsgeo reads photographs. If "
            f"it is a grey image, say so with {option('bands', [1])}."
        )
    if asked.stretch and (
        chosen.palette is not None or len(asked.stretch) > 2 * len(chosen.indexes)
    ):
        raise RasterError(
            f"{option('stretch')} does not fit {dataset.name}, which is grey or has a palette."
        )
    if asked.nodata is not None and not _can_hold(
        dataset.dtypes[chosen.indexes[0] - 1], asked.nodata
    ):
        warn(log, f"{option('nodata')} has no effect on a raster whose type can't hold that value.")
    name = os.fspath(raster) if is_path(raster) else dataset.name
    # Sidecar files of a URL would each be asked for.
    files = [name] if is_remote(name) else list(map(_archive_of, _all_files(dataset)))
    return Header(
        name=name,
        # A worker of a cluster starts in another folder.
        origin=Path(name).absolute() if is_path(raster) and os.path.isfile(name) else raster,  # noqa: PTH113 (a URL may be too long for a path)
        width=dataset.width,
        height=dataset.height,
        georeference=georeference,
        bands=chosen,
        storage=f"{dataset.count} of {dataset.dtypes[chosen.indexes[0] - 1]}",
        files=tuple(Path(file) for file in files if not is_remote(file)),
        is_local=all(not is_remote(file) and Path(file).is_file() for file in files),
        asked=asked,
    )


def sample_source(header: Header, dataset: DatasetReader, stretch: Stretch | None = None) -> Source:
    """With its valid pixels found, and its own stretch unless one is given."""
    validity = find_validity(dataset, header.bands, header.asked.nodata)
    if levels := header.asked.stretch:
        stretch = Stretch(tuple(levels[::2]), tuple(levels[1::2]))
    if not stretch:
        sample = stretch_sample(dataset, header.bands, validity, header.is_coarse)
        stretch = Stretch() if sample is None else fit_stretch(sample, header.is_coarse)
    known = {each.name: getattr(header, each.name) for each in fields(Header)}
    return Source(**known, validity=validity, stretch=stretch)


def _can_hold(dtype: str, value: float) -> bool:
    if np.dtype(dtype).kind == "f":
        return True
    return bool(float(value).is_integer() and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max)


def _needs_opening(file: str) -> bool:
    """An inner VRT lists files of its own, and opening a raw file shows whether it is whole."""
    path = Path(file)
    has_header = any(map(os.path.isfile, (str(path.with_suffix(".hdr")), f"{file}.hdr")))
    return path.suffix.lower() == ".vrt" or (has_header and path.suffix.lower() != ".hdr")


def _archive_of(file: str) -> str:
    inside = IN_A_ZIP.match(file)
    return inside[1] if inside else file


def _all_files(dataset: DatasetReader, above: tuple[str, ...] = ()) -> list[str]:
    """GDAL lists the files of a VRT, but not those of the VRTs in it."""
    files, above = list(dataset.files), (*above, dataset.name)
    if dataset.name.startswith("vrt://"):  # a window of a raster that is too large to open whole
        return [file for file in files if file != dataset.name]
    for file in dataset.files:
        without_secrets(file)
        if (
            _needs_opening(file)
            and dataset.driver == "VRT"
            and file not in above
            and not is_remote(file)
        ):
            with opened(file) as inner:
                files += _all_files(inner, above)
    return files
