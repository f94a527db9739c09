"""Arrange UC Merced's scenes without roads as images with empty masks, for `rsgeo train roads`.

Usage: python recipes/arrange_roadless_data.py UC_MERCED_IMAGES SPLIT_CSV OUT

Fairways, field edges, rivers and shorelines are what a road model most often mistakes for roads.
"""

import csv
import sys
from pathlib import Path

import cv2
import numpy as np

CLASSES = ("agricultural", "baseballdiamond", "beach", "chaparral", "forest", "golfcourse", "river")


def main(images: Path, splits: Path, out: Path) -> None:
    for name in ("images", "masks"):
        (out / "train" / name).mkdir(parents=True)
    for row in csv.DictReader(splits.read_text().splitlines()):
        image = images / row["image"]
        if row["split"] == "train" and image.parent.name in CLASSES:
            (out / "train" / "images" / image.name).symlink_to(image.resolve())
            empty = np.zeros(cv2.imread(image).shape[:2], np.uint8)
            cv2.imwrite(out / "train" / "masks" / f"{image.stem}.png", empty)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
