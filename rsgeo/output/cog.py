"""Writing a Cloud Optimized GeoTIFF block by block."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import numpy as np
import rasterio
import rasterio.shutil
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from rsgeo.arrays import Array
from rsgeo.errors import OutputError
from rsgeo.raster.grid import Box, Grid
from rsgeo.raster.source import CACHE_BYTES

# Ten bits of mantissa: the digits beyond are noise, and would not compress.
_KEPT_BITS = np.uint32(0xFFFFE000)
_HALF_LAST_BIT = np.uint32(0x1000)


@contextmanager
def cog_writer(
    path: Path,
    grid: Grid,
    band_names: Sequence[str],
    crs: CRS | None,
    tags: Mapping[str, str],
    resampling: Literal["bilinear", "sum"],
) -> Iterator[Callable[[str, Box, Array], None]]:
    """Yield a function that stores a box of one band. The COG is in `crs`; NaN is nodata."""
    # A COG is laid out from a finished image, so blocks go to a plain GeoTIFF first.
    scratch_path = path.with_name(f"{path.name}.blocks.tif")
    profile = {
        "driver": "GTiff",
        "width": grid.width,
        "height": grid.height,
        "count": len(band_names),
        "dtype": "float32",
        "nodata": np.nan,
        "crs": grid.crs,
        "transform": grid.transform,
        "tiled": True,
        "interleave": "band",
        "blockxsize": 128,
        "blockysize": 128,
        "compress": "zstd",
        "zstd_level": 1,
        "bigtiff": "if_safer",
    }
    layout = {"compress": "deflate", "level": 1, "resampling": "average", "bigtiff": "if_safer"}
    if crs and crs != grid.crs:
        layout |= {"target_srs": crs.to_wkt(), "warp_resampling": resampling}
    try:
        with (
            rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES),
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        ):
            with rasterio.open(scratch_path, "w", **profile) as scratch:
                scratch.descriptions = tuple(band_names)
                scratch.update_tags(**tags)

                def store(band: str, box: Box, values: Array) -> None:
                    rounded = (values.view(np.uint32) + _HALF_LAST_BIT) & _KEPT_BITS
                    window = Window.from_slices(*box.within(grid.box))
                    scratch.write(rounded.view(np.float32), band_names.index(band) + 1, window)

                yield store
            rasterio.shutil.copy(scratch_path, path, driver="COG", num_threads="all_cpus", **layout)
    except (RasterioError, CPLE_BaseError) as error:
        raise OutputError(f"Can't write {path.name}: {error.__cause__ or error}") from error
    finally:
        scratch_path.unlink(missing_ok=True)
