"""Opening a dataset in GDAL, from a file or a URL."""

import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import TypeAlias

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from rsgeo.errors import RasterError

RasterInput: TypeAlias = str | os.PathLike[str] | DatasetReader

MAX_SIDE = 2_000_000
MAX_PIXELS = 10**12
MAX_BANDS = 1_000
MAX_BLOCK_BYTES = 2**30
# GDAL's own default, 5% of RAM, fills up with blocks that are never read again.
CACHE_BYTES = 64 * 2**20

_filters = Lock()
_REMOTE = re.compile(r"(https?|ftp|s3|gs|az)://|/vsi(curl|s3|gs|az|adls|oss|swift)")
_TIFF = re.compile(r"\.tiff?($|\?)", re.IGNORECASE)
_SETTINGS = {
    "GDAL_CACHEMAX": CACHE_BYTES,
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # that quick path does not report a file that ends early
    "GDAL_READDIR_LIMIT_ON_OPEN": 200,  # past this, asking for each sidecar file is quicker
    "GDAL_HTTP_MAX_RETRY": 6,
    "GDAL_HTTP_RETRY_DELAY": "0.25",
    "GDAL_HTTP_CONNECTTIMEOUT": 30,
    "GDAL_HTTP_LOW_SPEED_TIME": 60,
    "GDAL_HTTP_LOW_SPEED_LIMIT": 1,
}


def is_path(raster: RasterInput) -> bool:
    return isinstance(raster, str | os.PathLike)


def is_remote(name: str | os.PathLike[str]) -> bool:
    return bool(_REMOTE.search(os.fspath(name)))


@contextmanager
def opened(raster: RasterInput) -> Iterator[DatasetReader]:
    """The raster as a dataset. One that the caller opened stays open."""
    with reading(str(getattr(raster, "name", raster) if not is_path(raster) else raster)):
        dataset = open_dataset(raster)
        try:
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
    _require_within_limits(dataset)
    return dataset


@contextmanager
def reading(name: str) -> Iterator[None]:
    """GDAL's settings for reading pixels, and its failures as one message."""
    # Listing a bucket for sidecar files can take longer than reading a COG, which has none.
    listing = "FALSE" if not is_remote(name) else "EMPTY_DIR" if _TIFF.search(name) else "TRUE"
    wanted = _SETTINGS | {"GDAL_DISABLE_READDIR_ON_OPEN": listing}
    settings = {key: value for key, value in wanted.items() if key not in os.environ}
    try:
        with rasterio.Env(**settings):
            yield
    except (RasterioError, CPLE_BaseError) as error:
        cause = (
            "can't be fetched, or is damaged"
            if is_remote(name)
            else "is truncated or damaged; copy or export it again"
        )
        raise RasterError(f"{name} {cause}. GDAL says: {error.__cause__ or error}") from error


@contextmanager
def quietly() -> Iterator[None]:
    """Without rasterio's warning about georeferencing. Threads share the filters, so take turns."""
    with _filters, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        yield


def _require_within_limits(dataset: DatasetReader) -> None:
    if max(dataset.shape) > MAX_SIDE or dataset.width * dataset.height > MAX_PIXELS:
        raise RasterError(
            f"{dataset.name} claims {dataset.width:,} by {dataset.height:,} pixels; the limit is "
            f"{MAX_SIDE:,} a side and {MAX_PIXELS:,} in all. Cut it into tiles."
        )
    if dataset.count > MAX_BANDS:
        raise RasterError(
            f"{dataset.name} claims {dataset.count:,} bands; the limit is {MAX_BANDS:,}."
        )
    rows, columns = dataset.block_shapes[0]
    pixel_bytes = np.dtype(dataset.dtypes[0].replace("complex_int16", "int32")).itemsize
    if rows * columns * dataset.count * pixel_bytes > MAX_BLOCK_BYTES:
        raise RasterError(
            f"{dataset.name} claims blocks of {columns:,} by {rows:,} pixels; the limit is 1 GiB a "
            "block. Save it tiled, for example with `gdal_translate -of COG`."
        )


def _open_path(path: str | os.PathLike[str]) -> DatasetReader:
    try:
        with quietly():
            return rasterio.open(_gdal_name(path))
    except (RasterioError, CPLE_BaseError) as error:
        if is_remote(path):
            raise RasterError(f"{path} can't be fetched as a raster. GDAL says: {error}") from error
        if Path(path).is_dir():
            raise RasterError(f"{path} is a folder. Name a raster file.") from error
        if "No such file" in str(error):
            raise RasterError(f"{path} does not exist.") from error
        raise RasterError(f"{path} can't be read as a raster. GDAL says: {error}") from error


def _gdal_name(path: str | os.PathLike[str]) -> str:
    """rasterio would rewrite a URL, and look for its credentials on hosts that nobody named."""
    return re.sub(r"^s3://", "/vsis3/", re.sub(r"^(?=https?://)", "/vsicurl/", os.fspath(path)))
