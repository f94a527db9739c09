"""Time the commands, file to layer, beside their bare networks.

Usage: python benchmarks/speed.py [--megapixels 144]

The mosaics are tiled from real imagery under RSGEO_TEST_DATA, or else from the synthetic town.
Runs on Linux and macOS.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

TOWN = Path(__file__).parents[1] / "examples" / "town.tif"
DATA = Path(os.environ.get("RSGEO_TEST_DATA", "none"))


def write_mosaic(path, tiles, side, gsd, tiled=True):
    import rasterio
    import rasterio.shutil
    from rasterio.transform import from_origin
    from rasterio.windows import Window

    warnings.simplefilter("ignore", rasterio.errors.NotGeoreferencedWarning)
    pictures = [rasterio.open(tile).read((1, 2, 3)) for tile in tiles or [TOWN]]
    step = min(min(picture.shape[1:]) for picture in pictures)
    corners = itertools.product(range(0, side, step), repeat=2)
    plain = path.with_suffix(".plain.tif")
    place = {"crs": "EPSG:32633", "transform": from_origin(500_000, 5_300_000, gsd, gsd)}
    with rasterio.open(plain, "w", "GTiff", side, side, 3, dtype="uint8", **place) as mosaic:
        for (top, left), picture in zip(corners, itertools.cycle(pictures)):
            part = picture[:, : min(step, side - top), : min(step, side - left)]
            mosaic.write(part, window=Window(left, top, part.shape[2], part.shape[1]))
    rasterio.shutil.copy(plain, path, tiled=tiled, compress="jpeg", photometric="ycbcr")
    plain.unlink()


def bare_network_seconds(name, side):
    """Each pixel through the network once, with no overlap, a window per core at a time."""
    import numpy as np

    from rsgeo.engine.devices import core_count
    from rsgeo.engine.runtimes import OnnxRuntime
    from rsgeo.models.catalogue import load_model

    model = load_model(name)
    runtime, size = OnnxRuntime(model), model.card.window
    shape = (runtime.batch_size, 3, size, size)
    window = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
    count = max(1, round(side**2 / size**2 / len(window)))
    with ThreadPoolExecutor(core_count()) as pool:
        list(pool.map(runtime, [window] * core_count()))
        started = time.perf_counter()
        list(pool.map(lambda each: runtime(each).shape, [window] * count))
    return (time.perf_counter() - started) * side**2 / (count * len(window) * size**2)


def seconds_for_points(count, folder):
    """From a field that holds `count` peaks to a GeoPackage, with no network in between."""
    import numpy as np
    import rasterio
    from rasterio.transform import from_origin

    from rsgeo.engine.executors import Threads
    from rsgeo.models.catalogue import load_model
    from rsgeo.output.vector import Layer, write_layers
    from rsgeo.raster.source import open_source
    from rsgeo.tasks.count.census import object_layer
    from rsgeo.tasks.count.find import find_objects
    from rsgeo.tasks.job import Job, Predictor

    class Dots:
        batch_size = 1

        def __call__(self, windows):
            field = np.zeros((1, 1, windows.shape[2] // 2, windows.shape[3] // 2), np.float32)
            field[..., 4::8, 4::8] = 4
            return field

        def rest(self):
            pass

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
    points = object_layer([find_objects(job, {"tree": 0.3})])
    write_layers(folder / f"{count}.gpkg", [Layer("objects", "Point", points)], {})
    return len(points), time.perf_counter() - started


def apart(function, *arguments):
    """In another process, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def run(*words):
    """Seconds and peak MiB of the whole process."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "rsgeo", *map(str, words)]
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{json.dumps(command)} failed")
    return time.perf_counter() - started, usage.ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megapixels", type=float, default=144)
    side = round(parser.parse_args().megapixels ** 0.5 * 1000)
    streets = sorted(DATA.glob("roads/massachusetts/test/images/*.jpg"))
    roofs = sorted(DATA.glob("rasters/vegas_rgba_4326.tif"))
    cases = [  # command, model, tiles, pixel size, pixels a side
        (["roads"], "roads-fast", streets, 1.0, side),
        (["count", "--class", "small-vehicle"], "vehicles-fast", roofs, 0.25, side),
        (["classify"], "scenes-fast", streets, 150 / 224, side),
    ]
    print(f"rsgeo --help: {min(run('--help')[0] for _ in range(5)):.2f} s")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        output = ["-o", folder / "out.gpkg", "--overwrite", "--device", "cpu", "-q"]
        for words, model, tiles, gsd, size in cases:
            for pixels in (512, size):
                apart(write_mosaic, folder / "in.tif", tiles, pixels, gsd)
                seconds, peak = run(*words, folder / "in.tif", "--model", model, *output)
                bare = apart(bare_network_seconds, model, pixels)
                ratio = (
                    f", {seconds / bare:.2f} times its bare {bare:.1f} s" if pixels > 512 else ""
                )
                print(f"{model}, {pixels**2 / 1e6:.1f} MP: {seconds:.2f} s, {peak:.0f} MiB{ratio}")
        for count in (250_000, 1_000_000):
            found, seconds = apart(seconds_for_points, count, folder)
            print(f"{found:,} points: {seconds:.1f} s, {seconds / found * 1e6:.1f} µs each")


if __name__ == "__main__":
    main()
