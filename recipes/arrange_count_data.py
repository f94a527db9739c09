"""Arrange the public counting data sets as train, val and test folders for `rsgeo train count`.

Usage: python recipes/arrange_count_data.py DOWNLOADS OUT

docs/models.md lists what DOWNLOADS holds. Images are linked, not copied.
"""

import csv
import json
import sys
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import rasterio
import shapely

DOTA_CLASSES = {4: "small-vehicle", 5: "large-vehicle", 6: "ship"}
# The tiles record no pixel size. The first of these classes that a scene holds gives one, from
# its usual length in metres: cars, tennis courts, lorries.
USUAL_LENGTHS = {4: 4.7, 7: 22.7, 5: 7.5}
USUAL_GSD = 0.12


def link(file: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / file.name).symlink_to(file.resolve())


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def dota(source: Path, splits: Path, out: Path) -> None:
    """YOLO boxes become DOTA's own format, whose header carries the pixel size."""
    scenes = defaultdict(list)
    for row in csv.DictReader(splits.read_text().splitlines()):
        image = source / row["image"]
        labels = (source / row["image"].replace("images", "labels")).with_suffix(".txt")
        with rasterio.open(image) as dataset:
            size = (1, dataset.width, dataset.height, dataset.width, dataset.height)
        boxes = np.array(labels.read_text().split(), float).reshape(-1, 5) * size
        scenes[row["scene"]].append((image, row["split"], boxes))
    for tiles in scenes.values():
        every = np.concatenate([boxes for _, _, boxes in tiles])
        sizes = (
            metres / np.median(every[every[:, 0] == number, 3:].max(axis=1))
            for number, metres in USUAL_LENGTHS.items()
            if (every[:, 0] == number).any()
        )
        gsd = min(next(sizes, USUAL_GSD), 0.6)
        # Some scenes without a car label are full of cars. As a place of their own, they teach
        # and test nothing about cars; they are too few to validate on.
        has_cars = (every[:, 0] == 4).any()
        place = out / ("dota" if has_cars else "dota-no-car-labels")
        for image, split, boxes in tiles:
            if split == "val" and not has_cars:
                continue
            lines = [f"gsd:{gsd:.4f}"]
            for number, x, y, width, height in boxes[np.isin(boxes[:, 0], list(DOTA_CLASSES))]:
                corners = shapely.box(x - width / 2, y - height / 2, x + width / 2, y + height / 2)
                numbers = " ".join(f"{v:.1f}" for v in shapely.get_coordinates(corners)[:4].ravel())
                lines.append(f"{numbers} {DOTA_CLASSES[int(number)]} 0")
            link(image, place / split / "images")
            write(place / split / "labelTxt" / f"{image.stem}.txt", "\n".join(lines))


def trees(source: Path, out: Path) -> None:
    nothing = json.dumps({"type": "FeatureCollection", "features": []})
    for split in ("train", "val", "test"):
        for name in (source / f"{split}.txt").read_text().split():
            link(source / "images" / f"{name}.tif", out / split / "images")
            points = source / "json" / f"{name}.json"
            text = points.read_text() if points.exists() else nothing
            write(out / split / "labels" / f"{name}.geojson", text)


def florida(source: Path, out: Path) -> None:
    """Split from north to south, so that neighbouring tiles stay together."""
    tiles = []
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


def masked(images: Path, masks: Path, out: Path, ending: str = "") -> None:
    for image in sorted(images.iterdir()):
        if (mask := masks / f"{image.stem}{ending}.png").exists():
            link(image, out / "train" / "images")
            link(mask, out / "train" / "masks")


def main(downloads: Path, out: Path) -> None:
    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    dota(downloads / "dota", downloads / "dota15.csv", out / "vehicles")
    trees(downloads / "trees", out / "trees" / "naip")
    buildings = out / "buildings"
    florida(downloads / "florida", buildings / "florida")
    masked(
        downloads / "mexico/img_pre", downloads / "mexico/gt_pre", buildings / "mexico", "_target"
    )
    for name in ("chips", "accra", "mixed"):
        masked(downloads / name / "images", downloads / name / "masks", buildings / name)
    link(downloads / "openaerialmap", buildings)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
