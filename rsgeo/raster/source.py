"""Opening a raster, and settling once how its pixels are to be read."""

import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from rsgeo.errors import RasterError
from rsgeo.raster.bands import Bands, choose_bands
from rsgeo.raster.georeference import Georeference, check_proj, locate
from rsgeo.raster.stretch import Stretch
from rsgeo.raster.survey import looks_like_elevation, survey
from rsgeo.raster.validity import Validity

RasterInput: TypeAlias = str | os.PathLike[str] | DatasetReader

MAX_SIDE = 2_000_000
_SIZE_SLACK = 1.02  # a nominal 2.5 m is a little more on the ground in most projections
# GDAL's own default, 5% of RAM, fills up with blocks that are never read again.
CACHE_BYTES = 128 * 2**20


@dataclass(frozen=True)
class Source:
    """A raster, with everything that is decided once per scene."""

    name: str
    origin: RasterInput
    width: int
    height: int
    georeference: Georeference
    bands: Bands
    validity: Validity
    stretch: Stretch
    files: tuple[Path, ...] = ()

    def require_pixels_up_to(self, coarsest: float, purpose: str) -> None:
        size = max(self.georeference.pixel_size)
        if size > coarsest * _SIZE_SLACK:
            raise RasterError(
                f"{self.name} has pixels of {size:.3g} m, and {coarsest:g} m or finer is needed "
                f"for {purpose}. Use sharper imagery."
            )


def open_source(
    raster: RasterInput,
    *,
    bands: Sequence[int] | None = None,
    crs: str | CRS | None = None,
    gsd: float | None = None,
) -> Source:
    check_proj()
    with opened(raster) as dataset:
        georeference = locate(dataset, crs, gsd)
        chosen = choose_bands(dataset, bands)
        validity, stretch = survey(dataset, chosen)
        if not bands and looks_like_elevation(dataset, chosen, validity):
            raise RasterError(
                f"{dataset.name} looks like an elevation model, and rsgeo reads photographs. If "
                "it is a grey image, say so with --bands 1."
            )
        return Source(
            name=dataset.name,
            origin=raster,
            width=dataset.width,
            height=dataset.height,
            georeference=georeference,
            bands=chosen,
            validity=validity,
            stretch=stretch,
            files=tuple(Path(file) for file in dataset.files),
        )


def is_path(raster: RasterInput) -> bool:
    return isinstance(raster, str | os.PathLike)


@contextmanager
def opened(raster: RasterInput) -> Iterator[DatasetReader]:
    """The raster as a dataset. One that the caller opened stays open."""
    dataset = open_dataset(raster)
    try:
        with reading(dataset.name):
            yield dataset
    finally:
        if is_path(raster):
            dataset.close()


def open_dataset(raster: RasterInput) -> DatasetReader:
    if isinstance(raster, str | os.PathLike):
        dataset = _open_path(raster)
    elif raster.closed:
        raise RasterError(f"The dataset {raster.name} is closed. Pass it open, or pass its path.")
    else:
        dataset = raster
    if not dataset.count:
        raise RasterError(
            f"{dataset.name} holds several rasters. Name one of: {', '.join(dataset.subdatasets)}"
        )
    if max(dataset.shape) > MAX_SIDE:
        raise RasterError(
            f"{dataset.name} claims {dataset.width:,} by {dataset.height:,} pixels; the limit is "
            f"{MAX_SIDE:,} a side. Cut it into parts."
        )
    return dataset


@contextmanager
def reading(name: str) -> Iterator[None]:
    """GDAL's settings for reading pixels, and its failures as one message."""
    try:
        # GDAL's quick path for whole PNGs does not report a file that ends early.
        with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES, GDAL_PNG_WHOLE_IMAGE_OPTIM="NO"):
            yield
    except (RasterioError, CPLE_BaseError) as error:
        raise RasterError(
            f"{name} is truncated or damaged; copy or export it again. "
            f"GDAL says: {error.__cause__ or error}"
        ) from error


def _open_path(path: str | os.PathLike[str]) -> DatasetReader:
    try:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            return rasterio.open(path)
    except (RasterioError, CPLE_BaseError) as error:
        if Path(path).is_dir():
            raise RasterError(f"{path} is a folder. Name a raster file.") from error
        if "No such file" in str(error):
            raise RasterError(f"{path} does not exist.") from error
        raise RasterError(f"{path} can't be read as a raster. GDAL says: {error}") from error
