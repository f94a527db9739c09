"""The benchmarks' files, tiled from imagery under RSGEO_TEST_DATA or from the synthetic town."""

import itertools
import os
import warnings
from pathlib import Path

import numpy as np
import rasterio
import rasterio.shutil
from rasterio.transform import from_origin
from rasterio.windows import Window

TOWN = Path(__file__).parents[1] / "examples" / "town.tif"
DATA = Path(os.environ.get("RSGEO_TEST_DATA", "none"))
STREETS = sorted(DATA.glob("roads/massachusetts/test/images/*.jpg")) or [TOWN]
ROOFS = sorted(DATA.glob("rasters/vegas_rgba_4326.tif")) or [TOWN]
CRS, WEST, NORTH = "EPSG:32633", 501_000, 5_301_000  # on the lattice of scene cells
_JPEG = {"compress": "jpeg", "photometric": "ycbcr"}


def write_mosaic(path, tiles, side, gsd, tiled=True, in_degrees=False):
    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    pictures = [rasterio.open(tile).read((1, 2, 3)) for tile in tiles]
    step = min(min(picture.shape[1:]) for picture in pictures)
    corners = itertools.product(range(0, side, step), repeat=2)
    plain = path.with_suffix(".plain.tif")
    place = {"crs": CRS, "transform": from_origin(WEST, NORTH, gsd, gsd)}
    if in_degrees:
        place = {"crs": "EPSG:4326", "transform": from_origin(16, 48, gsd / 74_600, gsd / 111_200)}
    with rasterio.open(plain, "w", "GTiff", side, side, 3, dtype="uint8", **place) as mosaic:
        for (top, left), picture in zip(corners, itertools.cycle(pictures)):
            part = picture[:, : min(step, side - top), : min(step, side - left)]
            mosaic.write(part, window=Window(left, top, part.shape[2], part.shape[1]))
    rasterio.shutil.copy(plain, path, tiled=tiled, **_JPEG)
    plain.unlink()


def write_tiles(folder, raster, side):
    folder.mkdir()
    with rasterio.open(raster) as whole:
        for top, left in itertools.product(range(0, whole.width, side), repeat=2):
            window = Window(left, top, side, side).crop(whole.height, whole.width)
            profile = whole.profile | {"width": window.width, "height": window.height}
            profile["transform"] = whole.window_transform(window)
            with rasterio.open(folder / f"{top}_{left}.tif", "w", **profile) as tile:
                tile.write(whole.read(window=window))


def write_zones(path, metres):
    """10,000 polygons that cover a square."""
    import geopandas
    import shapely

    square = shapely.box(WEST, NORTH - metres, WEST + metres, NORTH)
    seeds = np.random.default_rng(0).uniform(square.bounds[:2], square.bounds[2:], (10_000, 2))
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(seeds)))
    geopandas.GeoDataFrame(geometry=shapely.intersection(cells, square), crs=CRS).to_file(path)
