"""Arrange the published data sets as the folders that `rsgeo train count` reads.

Usage: python -m recipes.count.arrange DATA DOWNLOADS OUT

docs/retraining.md says what DATA and DOWNLOADS must hold. A place already in OUT is kept.
"""

import csv
import json
import re
import sys
import warnings
import zlib
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import rasterio
import shapely
from PIL import Image
from scipy.io import loadmat

from recipes.cover.patches import labelled_pictures
from recipes.layout import (
    coco_boxes,
    link,
    write_empty,
    write_empty_mask,
    write_example,
    write_labels,
    write_mosaics,
    write_text,
    yolo_boxes,
)
from recipes.pictures import original

VEHICLES = {4: "small-vehicle", 5: "large-vehicle", 6: "ship"}
TREES = {0: "tree"}
CAR = 4
CAR_BOX_M = 5.45  # the long side of a car's upright box, where DOTA's recorded pixel size is sound
COARSE_M, COARSEST_M = 0.5, 0.6
VHR_SHIP = 2
NEON_SIDE, NEON_GSD = 416, 40 / 416
TOKYO_HELD_OUT = (2, 13, 20, 27, 30, 43, 52, 15, 22, 24, 29, 31, 37, 38, 46, 54)  # as for roads
TOKYO_MAY_HOLD_TREES = (0, 5, 7)  # unlabelled, tree, agriculture
MIN_PATCH_PIXELS = 2000


def dota_scenes(data, downloads):
    """Each scene's pixel size, whether it has a car label, and its tiles."""
    headers = {file.stem: file for file in (downloads / "dota_own").glob("**/labelTxt/*.txt")}
    scenes = defaultdict(list)
    for row in csv.DictReader((data / "splits/dota15.csv").read_text().splitlines()):
        image = downloads / "dota" / row["image"]
        labels = (downloads / "dota" / row["image"].replace("images", "labels")).with_suffix(".txt")
        scenes[row["scene"]].append(
            (image, row["split"], yolo_boxes(labels, *Image.open(image).size))
        )
    for scene, tiles in scenes.items():
        cars = np.concatenate([boxes[boxes[:, 0] == CAR] for *_, boxes in tiles])
        recorded = re.search(r"gsd:([\d.]+)", headers[scene].read_text())
        gsd = float(recorded[1]) if recorded else 0
        if len(cars):  # some recorded sizes are absurd
            by_cars = CAR_BOX_M / np.median(cars[:, 3:].max(axis=1))
            gsd = gsd if 0.7 < gsd / by_cars < 1.4 else by_cars
        if 0.05 < gsd <= COARSEST_M:
            yield gsd, bool(len(cars)), tiles


def dota(data, downloads, out):
    for gsd, has_cars, tiles in dota_scenes(data, downloads):
        for image, split, boxes in tiles if has_cars else ():
            write_example(out / split, image, boxes, VEHICLES, gsd)


def dota_without_car_labels(data, downloads, out):
    """Some of these scenes are full of cars. As a place of their own they teach nothing of them.

    Their `val` and `test` scenes hold too few other objects to score.
    """
    for gsd, has_cars, tiles in dota_scenes(data, downloads):
        for image, split, boxes in tiles if not has_cars else ():
            if split == "train":
                write_example(out / split, image, boxes, VEHICLES, gsd)


def coarse_dota(data, downloads, out):
    """The held-out scenes as users often have them, so that thresholds suit such imagery too."""
    for gsd, has_cars, tiles in dota_scenes(data, downloads):
        for image, split, boxes in tiles if has_cars and gsd < COARSE_M else ():
            if split != "train":
                scale = gsd / COARSE_M
                bgr = cv2.resize(cv2.imread(image), None, None, scale, scale, cv2.INTER_AREA)
                (folder := out / split / "images").mkdir(parents=True, exist_ok=True)
                cv2.imwrite(folder / f"{image.stem}.jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 75])
                scaled = boxes * (1, scale, scale, scale, scale)
                write_labels(out / split, image.stem, scaled, VEHICLES, COARSE_M)


def large_ships(data, downloads, out):
    """DOTA's ships are mostly boats. These record no pixel size, and are taken as the coarsest."""
    coco = json.loads((downloads / "vhr10/annotations.json").read_text())
    for entry in coco["images"]:
        boxes = coco_boxes(each for each in coco["annotations"] if each["image_id"] == entry["id"])
        if (boxes[:, 0] == VHR_SHIP).any():
            image = downloads / "vhr10/images" / entry["file_name"]
            write_example(out / "train", image, boxes, {VHR_SHIP: "ship"}, COARSEST_M)


def drone_cars(data, downloads, out):
    """Every fourth frame. The two flights are the two splits."""
    for image in sorted((downloads / "drone_cars/images").iterdir())[::4]:
        boxes = yolo_boxes(downloads / "drone_cars/labels" / f"{image.stem}.txt", 640, 640)
        split = "test" if image.name.startswith("Drone") else "val"
        write_example(out / split, image, boxes, {0: "small-vehicle"}, 0.05)


def merced(data, downloads, kinds):
    rows = csv.DictReader((data / "splits/ucm.csv").read_text().splitlines())
    names = (row["image"] for row in rows if row["split"] == "train")
    return [downloads / "ucm" / name for name in names if name.partition("/")[0] in kinds]


def open_country(data, downloads, out):
    kinds = ("agricultural", "beach", "chaparral", "forest", "river")
    write_empty(out / "train", merced(data, downloads, kinds), [*VEHICLES.values(), "building"])


def treeless(data, downloads, out):
    write_empty(out / "train", merced(data, downloads, ("runway", "airplane")), ["tree"])


def california(data, downloads, out):
    source, nothing = downloads / "trees", json.dumps({"type": "FeatureCollection", "features": []})
    for split in ("train", "val", "test"):
        for name in (source / f"{split}.txt").read_text().split():
            link(source / "images" / f"{name}.tif", out / split / "images")
            points = source / "json" / f"{name}.json"
            text = points.read_text() if points.exists() else nothing
            write_text(out / split / "labels" / f"{name}.geojson", text)


def neon(data, downloads, out):
    """Split by plot, which has a picture in several years. Only unturned pictures are scored."""

    def plot(image):
        return re.sub(r"(_20\d\d)?_jpe?g\.rf\..*", "", image.name)

    # Those that are only numbered are no NEON plots, and have no known pixel size.
    images = sorted(
        each for each in (downloads / "neon").glob("*/images/*") if not plot(each).isdigit()
    )
    plain = {image for image in images if image.parts[-3] != "train"}
    draws = ("train", "train", "val", "test", "test")
    splits = {plot(image): draws[zlib.crc32(plot(image).encode()) % len(draws)] for image in plain}
    random, tiles = np.random.default_rng(0), []
    for image in images:
        boxes = yolo_boxes(image.parents[1] / "labels" / f"{image.stem}.txt", NEON_SIDE, NEON_SIDE)
        if (split := splits.get(plot(image), "train")) == "train":
            tiles.append((less_equalised(cv2.imread(image), random), boxes))
        elif image in plain:
            write_example(out / split, image, boxes, TREES, NEON_GSD)
    write_mosaics(
        out / "train", [tiles[n] for n in random.permutation(len(tiles))], TREES, NEON_GSD, 5
    )


def less_equalised(picture, random):
    """This copy of NEON has far more local contrast than a camera gives."""
    shown = picture.max(axis=2, keepdims=True) > 8
    mean = picture[shown[..., 0]].mean(axis=0)
    return (shown * (mean + (picture - mean) * random.uniform(0.45, 1))).astype(np.uint8)


def oil_palms(data, downloads, out):
    tiles = []
    for listing in sorted((downloads / "oil_palms").glob("*/_annotations.coco.json")):
        coco = json.loads(listing.read_text())
        for entry in coco["images"]:
            boxes = coco_boxes(a for a in coco["annotations"] if a["image_id"] == entry["id"])
            tiles.append((cv2.imread(listing.with_name(entry["file_name"])), boxes))
    write_mosaics(out / "train", tiles, {1: "tree"}, 0.13, 3)


def tokyo_without_trees(data, downloads, out):
    """Its masks don't tell one crown from the next, so only the ground between them teaches."""
    for labels in (downloads / "tokyo/Groundtruth").glob("*.tif"):
        if int(labels.stem.removeprefix("tokyo_")) not in TOKYO_HELD_OUT:
            with rasterio.open(labels) as file:
                unsure = np.isin(file.read(1), TOKYO_MAY_HOLD_TREES)
            bgr = original(data, downloads, "tokyo", labels.stem)
            write_empty_mask(out / "train", labels.stem, bgr, unsure)


def patches_without_trees(data, downloads, out):
    """Roofs, asphalt, soil and water of many countries. Low vegetation may hide small trees."""
    for number, (row, bgr, patches) in enumerate(labelled_pictures(data, downloads)):
        masks = [mask for classes, mask in patches if not {"tree", "low_vegetation"} & {*classes}]
        # The NAIP crops have labels of their own.
        if row["split"] == "train" and row["source"] != "naip" and np.sum(masks) > MIN_PATCH_PIXELS:
            write_empty_mask(out / "train", f"{number}", bgr, ~np.any(masks, axis=0))


def london(data, downloads, out):
    for split in ("val", "test"):
        for image in sorted((downloads / "london" / split / "images").iterdir()):
            points = loadmat(image.parents[1] / "labels" / f"GT_{image.stem}.mat")["image_info"]
            xy = points[0, 0][0, 0][0].reshape(-1, 2)
            write_example(out / split, image, np.pad(xy, [(0, 0), (1, 2)]), TREES, 0.2)


def florida(data, downloads, out):
    """Split from north to south, so that neighbouring tiles stay together."""
    source, tiles = downloads / "florida", []
    for labels in sorted((source / "disaster-json").glob("*_pre_disaster.json")):
        outlines = [each["wkt"] for each in json.loads(labels.read_text())["features"]["lng_lat"]]
        # A tile without buildings has no coordinates; it goes to train.
        tiles.append((shapely.from_wkt(outlines[0]).centroid.y if outlines else -90, labels))
    for rank, (_, labels) in enumerate(sorted(tiles, reverse=True)):
        split = (
            "test" if rank < 0.2 * len(tiles) else "val" if rank < 0.35 * len(tiles) else "train"
        )
        link(source / "disaster-images" / f"{labels.stem}.png", out / split / "images")
        link(labels, out / split / "labels")


def as_it_is(data, downloads, out):
    link(data / "buildings" / out.name, out.parent)


PLACES = {
    "vehicles/dota": dota,
    "vehicles/dota_without_car_labels": dota_without_car_labels,
    "vehicles/coarse_dota": coarse_dota,
    "vehicles/large_ships": large_ships,
    "vehicles/drone_cars": drone_cars,
    "vehicles/open_country": open_country,
    "trees/california": california,
    "trees/neon": neon,
    "trees/oil_palms": oil_palms,
    "trees/tokyo": tokyo_without_trees,
    "trees/patches": patches_without_trees,
    "trees/treeless": treeless,
    "trees/london": london,
    "buildings/florida": florida,
    "buildings/openaerialmap": as_it_is,
    "buildings/accra": as_it_is,
    "buildings/mixed": as_it_is,
}


def main(data, downloads, out):
    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    for place, arrange in PLACES.items():
        if not (out / place).exists():
            print(place, flush=True)
            arrange(data, downloads, out / place)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
