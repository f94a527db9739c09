"""Arrange the published data sets as the folders that `rsgeo train buildings` reads.

Usage: python -m recipes.buildings.arrange DATA DOWNLOADS OUT

docs/retraining.md says what DATA and DOWNLOADS must hold. A place already in OUT is kept.
"""

import sys
from pathlib import Path

import cv2
import numpy as np

from recipes.count.arrange import florida, merced
from recipes.cover.patches import labelled_pictures
from recipes.layout import link, write_empty_mask, write_mask, write_text
from recipes.roads.arrange import TOKYO_SPLITS

TOKYO_BUILDING = 8
KOREA_BUILDING_BGR = (154, 14, 219)
MIN_PATCH_PIXELS = 15_000
WITHOUT_BUILDINGS = ("agricultural", "beach", "chaparral", "forest", "river", "runway")


def tokyo(data, downloads, out):
    for labels in (downloads / "tokyo/Groundtruth").glob("*.tif"):
        number = int(labels.stem.removeprefix("tokyo_"))
        split = next((name for name, held in TOKYO_SPLITS.items() if number in held), "train")
        link(downloads / "tokyo/images" / labels.name, out / split / "images")
        write_mask(
            out / split, labels.stem, cv2.imread(labels, cv2.IMREAD_GRAYSCALE) == TOKYO_BUILDING
        )


def chips(data, downloads, out):
    for image in (downloads / "chips/images").iterdir():
        link(image, out / "train/images")
        link(downloads / "chips/masks" / image.name, out / "train/masks")


def boxes(data, downloads, out):
    """The labels of the grey copies fit the colour pictures. Each box is given by its corners."""
    labels = {p.name.partition(".rf.")[0]: p for p in downloads.glob("boxes/*/labels/*.txt")}
    write_text(out / "train/classes.txt", "building")
    for image in sorted(downloads.glob("boxes/*Color*/*.jpg")):
        if path := labels.pop(image.name.partition(".rf.")[0], None):
            rows = [line.split()[1:] for line in path.read_text().splitlines() if line]
            corners = [np.array(row, float).reshape(-1, 2) for row in rows]
            sides = [
                (*(xy.min(axis=0) + np.ptp(xy, axis=0) / 2), *np.ptp(xy, axis=0)) for xy in corners
            ]
            link(image, out / "train/images")
            text = "".join(f"0 {' '.join(f'{side:.4f}' for side in box)}\n" for box in sides)
            write_text(out / "train/labels" / f"{image.stem}.txt", text)


def open_country(data, downloads, out):
    for image in merced(data, downloads, WITHOUT_BUILDINGS):
        link(image, out / "train/images")
        write_mask(out / "train", image.stem, np.zeros(cv2.imread(image).shape[:2], bool))


def patches(data, downloads, out):
    """Leafless woods, car parks and desert, where the model-labelled patches hold no building."""
    for number, (row, bgr, found) in enumerate(labelled_pictures(data, downloads)):
        masks = [mask for classes, mask in found if "building" not in classes]
        if (
            row["split"] == "train"
            and row["source"] != "boxes"
            and np.sum(masks) > MIN_PATCH_PIXELS
        ):
            write_empty_mask(out / "train", f"{number}", bgr, ~np.any(masks, axis=0))


def korea(data, downloads, out):
    """The first half, by the pictures' numbers, is `val`."""
    images, masks = (
        {
            path.stem.split("_", 1)[1].rpartition("_")[0]: path
            for path in sorted(downloads.glob(pattern))
        }
        for pattern in ("korea/IMG_*.png", "korea/MSK_*.png")
    )
    pairs = [(image, masks[number]) for number, image in images.items()]
    for number, (image, mask) in enumerate(pairs):
        folder, bgr = out / ("val" if number < len(pairs) / 2 else "test"), cv2.imread(image)
        colours = cv2.resize(cv2.imread(mask), bgr.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        write_mask(folder, image.stem, (colours == KOREA_BUILDING_BGR).all(axis=2), bgr)


def as_it_is(data, downloads, out):
    link(data / "buildings" / out.name, out.parent)


def florida_held_out(data, downloads, out):
    florida(data, downloads, out)
    (spare := out.parents[1] / "non_commercial/florida_train").mkdir(parents=True)
    (out / "train").rename(spare / "train")


def unlabelled(data, downloads, out):
    """American suburbs and woods, which only a teacher's answers label."""
    for name in (downloads / "trees/train.txt").read_text().split()[::2]:
        link(downloads / f"trees/images/{name}.tif", out / "california")
    for image in sorted((data / "roads/massachusetts/train/images").glob("*.tif"))[::8]:
        link(image, out / "massachusetts")


PLACES = {
    "tokyo": tokyo,
    "chips": chips,
    "boxes": boxes,
    "openaerialmap": as_it_is,
    "accra": as_it_is,
    "open_country": open_country,
    "patches": patches,
    "florida": florida_held_out,
    "korea": korea,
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
