"""How time and memory grow with the raster.

Usage: python benchmarks/scale.py [--gigapixels 3] [--keep FOLDER] [--case NAME]

The rasters are tiled by inputs.py. With --gigapixels, one mosaic of that size is run instead,
and its time and memory are given for each phase. Runs on Linux and macOS.
"""

import argparse
import itertools
import math
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

from inputs import STREETS, write_mosaic
from timing import apart, run

SIDES = (6_000, 19_500)
CASES = {  # the file's layout, and the command
    "roads": ("tiled", ["roads", "--model", "fast"]),
    "roads --mask": ("tiled", ["roads", "--model", "fast", "--mask", "{}/side.tif"]),
    "roads --preview": ("tiled", ["roads", "--model", "fast", "--preview", "{}/side.png"]),
    "roads, striped": ("striped", ["roads", "--model", "fast"]),
    "buildings": ("finer", ["buildings", "--model", "fast"]),
    "cover": ("fine", ["cover", "--model", "fast"]),
    "count --density": ("fine", ["count", "--class", "tree", "--density", "{}/side.tif"]),
}


def raster(folder, layout, side):
    path = folder / f"{layout}_{side}.tif"
    if not path.exists():
        gsd = {"fine": 0.5, "finer": 0.4}.get(layout, 1.0)
        apart(write_mosaic, path, STREETS, side, gsd, layout != "striped")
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
    from rsgeo.tasks.roads import find, predict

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

    find.coverage_of = after("blocks", find.coverage_of)
    predict.road_layer = after("join", predict.road_layer)
    words = [
        "roads",
        "--model=fast",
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


def seconds_for_points(count, folder):
    """From a field that holds `count` peaks to a GeoPackage, with no network in between."""
    import numpy as np
    import rasterio
    from rasterio.transform import from_origin

    from rsgeo.engine.compute import Predictor
    from rsgeo.engine.executors import Threads
    from rsgeo.engine.job import Job
    from rsgeo.engine.runtime import Runtime
    from rsgeo.models.catalogue import load_model
    from rsgeo.output.vector import Layer, write_layers
    from rsgeo.raster.source import open_source
    from rsgeo.tasks.count.find import find_objects
    from rsgeo.tasks.count.predict import object_parts

    class Dots(Runtime):
        def predict(self, windows):
            field = np.zeros((1, 1, windows.shape[2] // 2, windows.shape[3] // 2), np.float32)
            field[..., 4::8, 4::8] = 4
            return field

    side, path = round(count**0.5) * 16, folder / f"{count}.tif"
    place = {"crs": "EPSG:32633", "transform": from_origin(500_000, 5_300_000, 0.5, 0.5)}
    with rasterio.open(
        path, "w", "GTiff", side, side, 1, dtype="uint8", tiled=True, **place
    ) as flat:
        flat.write(np.full((1, side, side), 99, np.uint8))
    job = Job(
        open_source(path), Predictor(load_model("trees-fast"), Threads(Dots(), os.cpu_count()))
    )
    import geopandas  # noqa: F401 (not to be timed)

    started = time.perf_counter()
    parts = object_parts([found := find_objects(job, {"tree": 0.3})])
    layer = Layer("objects", "Point", next(parts())[:0], stream=parts)
    write_layers(folder / f"{count}.gpkg", [layer], {})
    return len(found.peaks.xy), time.perf_counter() - started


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
            for count in () if asked.case else (250_000, 1_000_000):
                found, seconds = apart(seconds_for_points, count, Path(name))
                print(f"{found:,} points: {seconds:.1f} s, {seconds / found * 1e6:.1f} µs each")


if __name__ == "__main__":
    main()
