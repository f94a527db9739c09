"""Opening a dataset in GDAL, from a file or a URL."""

import math
import os
import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Lock

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.io import DatasetReader

from rsgeo.errors import RasterError
from rsgeo.messages import option

type RasterInput = str | os.PathLike[str] | DatasetReader

_ATTEMPTS = 5
MAX_SIDE = 2_000_000
MAX_PIXELS = 10**12
MAX_BANDS = 1_000
MAX_BLOCK_BYTES = 2**30
# GDAL's own default, 5% of RAM, fills up with blocks that are never read again.
CACHE_BYTES = 64 * 2**20

_RAW_DRIVERS = ("ENVI", "EHdr", "ERS", "GenBin", "PAux", "PNM", "ISCE", "ROI_PAC", "RRASTER", "RST")
_CLOSED_FORMATS = {".ecw": "ECW", ".sid": "MrSID"}

_filters = Lock()
_REMOTE = re.compile(r"(https?|ftp|s3|gs|az)://|/vsi(curl|s3|gs|az|adls|oss|swift)")
IN_A_ZIP = re.compile(r"/vsizip/(.*?\.(?:zip|kmz))/(.*)", re.IGNORECASE)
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
    _require_whole(dataset)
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


def with_dataset[Result](raster: RasterInput, use: Callable[[DatasetReader], Result]) -> Result:
    """What `use` makes of the opened raster. For a URL it may be called again."""

    def attempt() -> Result:
        with opened(raster) as dataset:
            return use(dataset)

    return (
        retried(attempt, os.fspath(raster)) if is_path(raster) and is_remote(raster) else attempt()
    )


def retried[Result](read: Callable[[], Result], url: str) -> Result:
    """GDAL asks again after an error status, but not after a response that breaks off."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(RasterError):
            return read()
        # GDAL keeps the broken response, until a file that it is told not to cache is closed.
        with suppress(RasterError), rasterio.Env(CPL_VSIL_CURL_NON_CACHED="/vsi"), opened(url):
            pass
    return read()


@contextmanager
def quietly() -> Iterator[None]:
    """Without rasterio's warning about georeferencing. Threads share the filters, so take turns."""
    with _filters, warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
        yield


def exceeds_limits(dataset: DatasetReader) -> bool:
    return bool(max(dataset.shape) > MAX_SIDE or dataset.width * dataset.height > MAX_PIXELS)


def _require_whole(dataset: DatasetReader) -> None:
    """GDAL reads what is missing from a raw file as zeros."""
    if dataset.driver not in _RAW_DRIVERS or is_remote(dataset.name):
        return
    header = dataset.tags(ns="ENVI")
    if header.get("file_compression") == "1" or "NBITS" in dataset.tags(1, ns="IMAGE_STRUCTURE"):
        return
    needed = (
        dataset.width * dataset.height * sum(np.dtype(kind).itemsize for kind in dataset.dtypes)
    )
    files = (file for file in dataset.files if not file.endswith((".ovr", ".aux.xml")))
    size = max(map(_size_of, files)) - int(header.get("header_offset", 0))
    if size < needed:
        raise RasterError(
            f"{dataset.name} is truncated: it holds {size / needed:.0%} of its pixels. Copy or "
            "export it again."
        )


def _size_of(file: str) -> float:
    if inside := IN_A_ZIP.fullmatch(file):
        with zipfile.ZipFile(inside[1]) as archive:
            return archive.getinfo(inside[2]).file_size
    return Path(file).stat().st_size if Path(file).is_file() else math.inf


def _require_within_limits(dataset: DatasetReader) -> None:
    if exceeds_limits(dataset):
        raise RasterError(
            f"{dataset.name} claims {dataset.width:,} by {dataset.height:,} pixels; the limit is "
            f"{MAX_SIDE:,} a side and {MAX_PIXELS:,} in all. Give {option('aoi')}, or cut it into "
            "tiles."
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
            "block. Save it as a tiled GeoTIFF or a COG."
        )


def _open_path(path: str | os.PathLike[str]) -> DatasetReader:
    try:
        with quietly():
            return rasterio.open(gdal_name(path))
    except (RasterioError, CPLE_BaseError) as error:
        if is_remote(path):
            raise RasterError(f"{path} can't be fetched as a raster. GDAL says: {error}") from error
        if Path(path).is_dir():
            raise RasterError(f"{path} is a folder. Name a raster file.") from error
        if "No such file" in str(error):
            raise RasterError(f"{path} does not exist.") from error
        if kind := _CLOSED_FORMATS.get(Path(path).suffix.lower()):
            raise RasterError(
                f"{path} is {kind}, which needs its maker's own library. Convert it to GeoTIFF: in "
                "QGIS, right-click the layer and choose Export > Save As."
            ) from error
        raise RasterError(f"{path} can't be read as a raster. GDAL says: {error}") from error


def gdal_name(path: str | os.PathLike[str]) -> str:
    """rasterio would rewrite a URL, and look for its credentials on hosts that nobody named."""
    return re.sub(r"^s3://", "/vsis3/", re.sub(r"^(?=https?://)", "/vsicurl/", os.fspath(path)))
