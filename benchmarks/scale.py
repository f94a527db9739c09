"""How time and memory grow with the raster.

Usage: python benchmarks/scale.py [--gigapixels 3] [--keep FOLDER] [--case NAME]

The rasters are tiled as in speed.py. With --gigapixels, one mosaic of that size is run instead,
and its time and memory are given for each phase. Runs on Linux and macOS.
"""

import argparse
import itertools
import math
import resource
import sys
import tempfile
import time
from pathlib import Path

from speed import DATA, apart, run, write_mosaic

SIDES = (6_000, 19_500)
CASES = {  # the file's layout, and the command
    "roads": ("tiled", ["roads"]),
    "roads --mask": ("tiled", ["roads", "--mask", "{}/side.tif"]),
    "roads --preview": ("tiled", ["roads", "--preview", "{}/side.png"]),
    "roads, striped": ("striped", ["roads"]),
    "count --density": ("fine", ["count", "--class", "tree", "--density", "{}/side.tif"]),
}


def raster(folder, layout, side):
    path = folder / f"{layout}_{side}.tif"
    if not path.exists():
        streets = sorted(DATA.glob("roads/massachusetts/test/images/*.jpg"))
        apart(
            write_mosaic, path, streets, side, 0.5 if layout == "fine" else 1.0, layout != "striped"
        )
    return path


def growth(folder, names):
    for name in names:
        layout, words = CASES[name]
        words = [word.format(folder) for word in words]
        words += ["-o", folder / "out.gpkg", "--overwrite", "--device", "cpu", "-q"]
        results = []
        for side in SIDES:
            seconds, peak = run(*words, raster(folder, layout, side))
            size = side**2 / 1e6
            results.append(
                f"{size:.0f} MP, {seconds:.1f} s, {seconds / size:.3f} s/MP, {peak:.0f} MiB"
            )
        print(f"{name}: {'; '.join(results)}", flush=True)


def phases(tile, count, folder):
    """Roads in `count` copies of the tile, side by side."""
    import rasterio
    import rasterio.shutil

    from rsgeo.cli.main import main
    from rsgeo.tasks.roads import find, survey

    (folder / "tiles").mkdir(exist_ok=True)
    across = math.isqrt(count)
    for number, (row, column) in zip(range(count), itertools.product(range(count), range(across))):  # noqa: B905
        rasterio.shutil.copy(tile, path := folder / f"tiles/{number}.vrt", driver="VRT")
        with rasterio.open(path, "r+") as copy:
            copy.transform @= copy.transform.translation(column * copy.width, row * copy.height)
    last = time.perf_counter()

    def mark(name):
        nonlocal last
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2 ** (
            20 if sys.platform == "darwin" else 10
        )
        print(f"{name}: {time.perf_counter() - last:.1f} s, peak so far {peak:.0f} MiB", flush=True)
        last = time.perf_counter()

    def after(name, function):
        return lambda *arguments: (mark(name), function(*arguments))[1]

    find.join_pieces = after("blocks", find.join_pieces)
    survey.road_layer = after("join", survey.road_layer)
    words = [
        "roads",
        folder / "tiles",
        "-o",
        folder / "all.gpkg",
        "--overwrite",
        "--device",
        "cpu",
        "-q",
    ]
    main([str(word) for word in words], standalone_mode=False)
    mark("layers and writing")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigapixels", type=float)
    parser.add_argument("--keep", type=Path, help="make the rasters here, or reuse them")
    parser.add_argument("--case", action="append", choices=CASES)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = asked.keep or Path(name)
        if asked.gigapixels:
            count = math.ceil(asked.gigapixels * 1e9 / SIDES[0] ** 2)
            apart(phases, raster(folder, "tiled", SIDES[0]).resolve(), count, Path(name))
        else:
            growth(folder, asked.case or CASES)


if __name__ == "__main__":
    main()
