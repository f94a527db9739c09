"""A raster, with everything about reading it that is settled once."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path

from rasterio.crs import CRS
from rasterio.io import DatasetReader

from rsgeo.errors import RasterError
from rsgeo.raster.bands import Bands, choose_bands
from rsgeo.raster.georeference import Georeference, check_proj, locate
from rsgeo.raster.opening import RasterInput, is_path, is_remote, opened
from rsgeo.raster.stretch import Stretch, fit_stretch
from rsgeo.raster.survey import find_validity, looks_like_elevation, stretch_sample
from rsgeo.raster.validity import Validity

_SIZE_SLACK = 1.1  # reprojecting a raster makes its pixels a little larger
_LONGEST_SIDE = 1.5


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

    def require_pixels_up_to(self, coarsest: float, purpose: str) -> None:
        size = self.coarsest_pixel
        if size > coarsest * _SIZE_SLACK:
            raise RasterError(
                f"{self.name} has pixels of {size:.3g} m, and {coarsest:g} m or finer is needed "
                f"for {purpose}. Use sharper imagery."
            )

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


def open_source(
    raster: RasterInput,
    *,
    bands: Sequence[int] | None = None,
    crs: str | CRS | None = None,
    gsd: float | None = None,
) -> Source:
    check_proj()
    with opened(raster) as dataset:
        return surveyed(read_header(raster, dataset, bands, crs, gsd), dataset)


def read_header(
    raster: RasterInput,
    dataset: DatasetReader,
    bands: Sequence[int] | None,
    crs: str | CRS | None,
    gsd: float | None,
) -> Header:
    georeference, chosen = locate(dataset, crs, gsd), choose_bands(dataset, bands)
    if not bands and looks_like_elevation(dataset, chosen):
        raise RasterError(
            f"{dataset.name} looks like an elevation model, and rsgeo reads photographs. If "
            "it is a grey image, say so with --bands 1."
        )
    name = os.fspath(raster) if is_path(raster) else dataset.name
    # Sidecar files of a URL would each be asked for.
    files = [name] if is_remote(name) else _all_files(dataset)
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
    )


def surveyed(header: Header, dataset: DatasetReader, stretch: Stretch | None = None) -> Source:
    """With its valid pixels found, and its own stretch unless one is given."""
    validity = find_validity(dataset, header.bands)
    stretch = stretch or fit_stretch(stretch_sample(dataset, header.bands, validity))
    known = {each.name: getattr(header, each.name) for each in fields(Header)}
    return Source(**known, validity=validity, stretch=stretch)


def _all_files(dataset: DatasetReader, above: tuple[str, ...] = ()) -> list[str]:
    """GDAL lists the files of a VRT, but not those of the VRTs in it."""
    files, above = list(dataset.files), (*above, dataset.name)
    for file in dataset.files:
        if file.lower().endswith(".vrt") and file not in above and not is_remote(file):
            with opened(file) as inner:
                files += _all_files(inner, above)
    return files
