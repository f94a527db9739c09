"""The pictures that the files in labels/ are drawn on, as BGR with pixels of 0.5 m."""

import csv
from collections import defaultdict
from functools import cache, lru_cache

import cv2
import numpy as np
import rasterio
from rasterio.merge import merge

PIXEL_M = 0.5
RURAL_CROP = 256


def picture(data, downloads, source, name, window):
    """`window` is the left, top, width and height of the part that was labelled."""
    left, top, width, height = window
    return whole(data, downloads, source, name)[top : top + height, left : left + width]


@lru_cache(2)
def whole(data, downloads, source, name):
    if source == "rural":
        return _rural_scene(downloads, name)
    if source == "tonga":
        rgb, _ = merge(sorted((downloads / "coconut/images").glob("*.jpg")))
        return _resampled(rgb, 0.08)
    path, pixel_m = {
        "accra": (data / "buildings/accra/images/accra.jpg", 0.3),
        "openaerialmap": (data / f"buildings/openaerialmap/train/{name}.tif", 0.28),
        "massachusetts": (downloads / f"massachusetts/it_c/{name}.tiff", 1.0),
        "naip": (downloads / f"trees/images/{name}.tif", 0.6),
    }[source]
    with rasterio.open(path) as file:
        return _resampled(file.read((1, 2, 3)), pixel_m)


def same_ground(downloads, source, name):
    """Most NAIP crops were flown in three years, and their roads seldom changed."""
    if source != "naip":
        return [name]
    town, _, number = name.rsplit("_", 2)
    bounds = {}
    for path in sorted((downloads / "trees/images").glob(f"{town}_*_{number}.tif")):
        with rasterio.open(path) as file:
            bounds[path.stem] = file.bounds
    return [year for year in bounds if np.allclose(bounds[year], bounds[name], rtol=0, atol=1)]


@cache
def rural_crops(downloads):
    """Each scene's files by row and column. About half of a scene's crops exist."""
    scenes = defaultdict(dict)
    rows = csv.DictReader((downloads / "rural/meta_data.csv").read_text().splitlines())
    for number, row in enumerate(rows):
        scene, _, position = row["image"].removesuffix(".jpg").split("_")
        scenes[scene][tuple(map(int, position))] = downloads / f"rural/images/{number}.jpg"
    return scenes


def _rural_scene(downloads, name):
    scene = np.zeros((9, RURAL_CROP, 9, RURAL_CROP, 3), np.uint8)
    for (row, column), path in rural_crops(downloads)[name].items():
        scene[row, :, column] = cv2.imread(path)
    return scene.reshape(9 * RURAL_CROP, 9 * RURAL_CROP, 3)


def _resampled(rgb, pixel_m):
    scale = pixel_m / PIXEL_M
    kernel = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return cv2.resize(rgb[::-1].transpose(1, 2, 0), None, None, scale, scale, kernel)
