"""Arrange the published data sets as the folders that `rsgeo train cover` reads, all at 0.5 m.

Usage: python -m recipes.cover.arrange DATA DOWNLOADS OUT

docs/retraining.md says what DATA and DOWNLOADS must hold. A place already in OUT is kept.
"""

import sys
from pathlib import Path

import cv2
import geopandas
import numpy as np
import rasterio
from affine import Affine

from recipes.buildings.arrange import unlabelled
from recipes.count.arrange import merced
from recipes.cover.patches import labelled_pictures
from recipes.pictures import PIXEL_M, mumbai_scene, whole
from recipes.roads.arrange import TOKYO_SPLITS

NOT_BUILDING = "tree|low_vegetation|paved|bare|water"
TOKYO = {
    1: "bare",
    2: "low_vegetation",
    3: "paved",
    4: "paved",
    5: "tree",
    6: "water",
    7: "low_vegetation|bare",
    8: "building",
}
MUMBAI_RGB = {
    (40, 120, 240): "water",
    (80, 140, 50): "tree|low_vegetation",
    (200, 160, 40): "bare",
    (100, 100, 150): "paved",
    (250, 235, 185): "building",
    (200, 200, 200): "building",
}
MERCED = {
    "forest": "tree",
    "agricultural": "tree|low_vegetation|bare",
    "chaparral": "tree|low_vegetation|bare",
    "beach": "bare|water",
    "runway": "low_vegetation|paved|bare",
}
GREEN_NDVI, LEAFLESS_NDVI, SHADOW = 0.25, -0.02, 70
WET = 0.2  # of the labels of a picture
WATER_RGB = (
    (30, 65, 60),
    (40, 75, 110),
    (60, 140, 140),
    (90, 105, 105),
    (75, 88, 82),
    (140, 120, 90),
)
TRUNK_M, WIDEST_CROWN_M = 1.5, 9.0


def write(folder, stem, bgr, parts):
    """`parts` are names and masks, the later over the earlier. The mask's tags hold the names."""
    for part in ("images", "masks"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    cv2.imwrite(folder / "images" / f"{stem}.png", bgr)
    height, width = bgr.shape[:2]
    numbers, names = np.zeros((height, width), np.uint8), {}
    for name, mask in parts:
        numbers[mask] = names.setdefault(name, len(names) + 1)
    with rasterio.open(
        folder / "masks" / f"{stem}.tif",
        "w",
        "GTiff",
        width,
        height,
        1,
        dtype="uint8",
        compress="deflate",
    ) as file:
        file.write(numbers, 1)
        file.update_tags(1, **{f"CLASS_{number}": name for name, number in names.items()})


def resized(picture, pixel_m):
    return cv2.resize(picture, None, None, pixel_m / PIXEL_M, pixel_m / PIXEL_M, cv2.INTER_AREA)


def tokyo(data, downloads, out):
    for labels in (downloads / "tokyo/Groundtruth").glob("*.tif"):
        number, values = (
            int(labels.stem.removeprefix("tokyo_")),
            cv2.imread(labels, cv2.IMREAD_GRAYSCALE),
        )
        split = next((name for name, held in TOKYO_SPLITS.items() if number in held), "train")
        parts = [(name, values == value) for value, name in TOKYO.items()]
        write(out / split, labels.stem, whole(data, downloads, "tokyo", labels.stem), parts)


def patches(data, downloads, out):
    """Water is rare, so the pictures that teach it become a place that can be given more weight."""
    for number, (row, bgr, found) in enumerate(labelled_pictures(data, downloads)):
        parts = [("|".join(classes), mask) for classes, mask in found]
        water = [mask for name, mask in parts if name == "water"]
        is_wet = row["split"] == "train" and np.sum(water) > WET * sum(
            mask.sum() for _, mask in parts
        )
        write((out.with_name("water") if is_wet else out) / row["split"], number, bgr, parts)
        if is_wet:
            copy = with_other_water(bgr, np.any(water, axis=0), np.random.default_rng(number))
            write(out.with_name("water") / "train", f"{number}_recoloured", copy, parts)


def with_other_water(bgr, is_water, random):
    """Nearly all the labelled water is almost black, unlike a silty river or a hazy sea."""
    one, other = np.array(WATER_RGB)[random.choice(len(WATER_RGB), 2), ::-1]
    colour = (one + random.random() * (other - one)) * random.uniform(0.75, 1.25)
    recoloured = colour + (bgr - bgr[is_water].mean(axis=0)) * random.uniform(0.6, 1.8)
    recoloured += ripples(is_water.shape, random)[..., None]
    share = cv2.GaussianBlur(is_water.astype(np.float32), (0, 0), 1)[..., None]
    return (share * recoloured + (1 - share) * bgr).clip(0, 255).astype(np.uint8)


def ripples(shape, random):
    """From a calm to the grain of a sharpened satellite picture, with a few glints."""
    noise = random.standard_normal(shape) + 6 * (random.random(shape) < random.uniform(-0.01, 0.01))
    along, across = random.uniform(0.4, 2.0), random.uniform(0.4, 0.8)
    waves = cv2.GaussianBlur(noise, (0, 0), along, sigmaY=across)
    return random.uniform(0, 5) * waves / waves.std()


def infrared(data, downloads, out):
    """NAIP's infrared tells what is green, and every tree has a point, so lawns are known too."""
    source = downloads / "trees"
    for name in (source / "train.txt").read_text().split()[::3]:
        bgr = whole(data, downloads, "naip", name)
        with rasterio.open(source / "images" / f"{name}.tif") as file:
            red, near = (
                cv2.resize(band, bgr.shape[1::-1]).astype(float) for band in file.read((1, 4))
            )
            to_pixels, crs = Affine.scale(len(bgr) / file.height) @ ~file.transform, file.crs
        ndvi, off_trunk = (near - red) / (near + red + 1), np.ones(bgr.shape[:2], np.uint8)
        if (points := source / "json" / f"{name}.json").exists():
            for xy in geopandas.read_file(points).to_crs(crs).get_coordinates().to_numpy():
                cv2.circle(off_trunk, [int(at) for at in to_pixels @ tuple(xy)], 0, 0)
        to_trunk = cv2.distanceTransform(off_trunk, cv2.DIST_L2, 5) * PIXEL_M
        is_green, is_lit = ndvi > GREEN_NDVI, bgr.mean(axis=2) > SHADOW
        parts = [
            ("low_vegetation|building|paved|bare|water", is_lit & (ndvi < LEAFLESS_NDVI)),
            ("tree|low_vegetation", is_green),
            ("low_vegetation", is_green & is_lit & (to_trunk > WIDEST_CROWN_M)),
            ("tree", is_green & (to_trunk < TRUNK_M)),
        ]
        write(out / "train", name, bgr, parts)


def scenes_of_one_kind(data, downloads, out):
    for image in merced(data, downloads, MERCED):
        bgr = resized(cv2.imread(image), 0.3)
        write(
            out / "train",
            image.stem,
            bgr,
            [(MERCED[image.parent.name], np.ones(bgr.shape[:2], bool))],
        )


def roofs(data, downloads, out):
    images = sorted((downloads / "chips/images").iterdir())[::2]
    pairs = [(image, downloads / "chips/masks" / image.name) for image in images]
    pairs.append(
        (data / "buildings/accra/images/accra.jpg", data / "buildings/accra/masks/accra.png")
    )
    for image, mask in pairs:
        share = resized((cv2.imread(mask, cv2.IMREAD_GRAYSCALE) > 0).astype(np.float32), 0.3)
        bgr = resized(cv2.imread(image), 0.3)
        parts = [(NOT_BUILDING, (share < 0.5) & (bgr.max(axis=2) > 5)), ("building", share >= 0.5)]
        write(out / "train", image.stem, bgr, parts)


def mumbai(data, downloads, out):
    for split in ("val", "test"):
        for scene in {
            path.stem.rpartition("_")[0] for path in downloads.glob(f"mumbai/{split}/images/*")
        }:
            rgb = mumbai_scene(downloads, f"{split}/{scene}", "masks", ".png")[..., ::-1]
            parts = [(name, (rgb == colour).all(axis=2)) for colour, name in MUMBAI_RGB.items()]
            write(
                out / split,
                scene.replace(".", "_"),
                whole(data, downloads, "mumbai", f"{split}/{scene}"),
                parts,
            )


PLACES = {
    "tokyo": tokyo,
    "patches": patches,
    "infrared": infrared,
    "merced": scenes_of_one_kind,
    "roofs": roofs,
    "mumbai": mumbai,
}


def main(data, downloads, out):
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # it warns of GeoTIFF's tags
    for place, arrange in PLACES.items():
        if not (out / "labelled" / place).exists():
            print(place, flush=True)
            arrange(data, downloads, out / "labelled" / place)
    if not (out / "unlabelled").exists():
        unlabelled(data, downloads, out / "unlabelled")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
