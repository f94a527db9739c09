"""How much line F1 the road models lose on compressed, hazy, dark and grey imagery.

Usage: python benchmarks/degraded_roads.py LABELLED MODEL...

LABELLED is the folder that recipes/roads/arrange.py writes. It scores the unseen places.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

PIXEL_SIZES = {"vegas": 0.75, "tropics": 0.5, "cities": 0.5}


def compressed(picture):
    content = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 75])[1]
    return cv2.imdecode(content, cv2.IMREAD_COLOR)


CONDITIONS = {
    "as it is": lambda picture: picture,
    "JPEG 75": compressed,
    "haze": lambda picture: picture * 0.5 + 110,
    "half the light": lambda picture: picture // 2,
    "grey": lambda picture: cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY),
}


def write_changed(labelled, folder, change):
    for place in PIXEL_SIZES:
        source, target = Path(labelled, place, "test").resolve(), Path(folder, place, "test")
        (target / "images").mkdir(parents=True)
        (target / "masks").symlink_to(source / "masks")
        for image in (source / "images").iterdir():
            changed = change(cv2.imread(image)).astype(np.uint8)
            cv2.imwrite(target / "images" / f"{image.stem}.png", changed)


def main(labelled, *models):
    sizes = [f"--gsd={place}={size}" for place, size in PIXEL_SIZES.items()]
    for condition, change in CONDITIONS.items():
        with tempfile.TemporaryDirectory() as folder:
            write_changed(labelled, folder, change)
            for model in models:
                words = ["eval", "roads", folder, *sizes, "--model", model, "--json", "-q"]
                command = [sys.executable, "-m", "rsgeo", *words]
                output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
                scores = json.loads(output)["scores"]
                figures = ", ".join(f"{place} {of['line_f1']:.3f}" for place, of in scores.items())
                print(f"{model}, {condition}: {figures}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
