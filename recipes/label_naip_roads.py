"""Label the roads in the urban tree set's NAIP crops with models, for `rsgeo train roads`.

Usage: python recipes/label_naip_roads.py TREES/images OUT MODEL...

Each place was flown in up to three years. The mean over years, models and orientations is surer
than any one answer, and where it is in doubt the mask is nodata. Nobody checks these labels.
"""

import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import rasterio
import torch

from rsgeo.models.catalogue import load_model
from rsgeo.nets.factory import load_network
from rsgeo.training.loop import mixed_precision

_TEST_PLACES = ("long_beach_1", "riverside_1")  # the tests' NAIP rasters show these
_SEEN_SIDE = 224
_MIN_ROAD_PIXELS = 400
_ROAD, _BACKGROUND, _NODATA = 0.5, 0.2, 1


def probability(network, rgb, gsd, turns):
    side = 2 * round(len(rgb) * gsd / 2)
    margin = (_SEEN_SIDE - side) // 4 * 2
    seen = cv2.resize(np.rot90(rgb, turns), (side, side), interpolation=cv2.INTER_AREA)
    seen = np.pad(seen, [(margin, _SEEN_SIDE - side - margin)] * 2 + [(0, 0)], "symmetric")
    with torch.inference_mode(), mixed_precision(torch.device("cpu")):
        field = network(torch.from_numpy(seen)[None].permute(0, 3, 1, 2))[0, 0].numpy()
    inside = slice(margin // 2, (margin + side) // 2)
    return np.rot90(cv2.resize(field[inside, inside], rgb.shape[:2]), -turns)


def mask_of(mean):
    _, parts, stats, _ = cv2.connectedComponentsWithStats((mean > _ROAD).view(np.uint8))
    is_road = (mean > _ROAD) & (stats[parts, cv2.CC_STAT_AREA] >= _MIN_ROAD_PIXELS)
    is_verge = cv2.dilate(is_road.view(np.uint8), np.ones((5, 5), np.uint8)) > 0
    return np.select([is_road, is_verge | (mean < _BACKGROUND)], [255, 0], _NODATA)


def main(images: Path, out: Path, models: list[str]) -> None:
    networks = [load_network(load_model(name, "roads")) for name in models]
    places = defaultdict(list)
    for image in sorted(images.glob("*.tif")):
        town, _, number = image.stem.rsplit("_", 2)
        with rasterio.open(image) as crop:
            if f"{town}_{number}" not in _TEST_PLACES:
                places[crop.crs, crop.transform].append((image, crop.read((1, 2, 3))))
    for name in ("images", "masks"):
        (out / "train" / name).mkdir(parents=True)
    for (crs, transform), years in places.items():
        answers = [
            probability(network, rgb.transpose(1, 2, 0), transform.a, turns)
            for turns, (_, rgb) in enumerate((years * 3)[:3])
            for network in networks
        ]
        mask = mask_of(np.mean(answers, axis=0))
        profile = {"crs": crs, "transform": transform, "dtype": "uint8", "nodata": _NODATA}
        for image, _ in years:
            (out / "train" / "images" / image.name).symlink_to(image.resolve())
            path = out / "train" / "masks" / image.name
            with rasterio.open(path, "w", "GTiff", *mask.shape[::-1], 1, **profile) as file:
                file.write(mask.astype(np.uint8), 1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
