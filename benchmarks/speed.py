"""Time rsgeo beside its peers, in one run, and print the ratios.

Usage: python benchmarks/speed.py [PART]... [--megapixels 144] [--device cpu] [--geodeep PROGRAM]

The parts are geodeep, bare, loops, small, training and everywhere; by default, all. GeoDeep is
AGPL, so it stays apart: `pip install geodeep==0.9.13` into an environment of its own.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import peers
from inputs import DATA, ROOFS, STREETS, TOWN, write_mosaic, write_tiles, write_zones
from timing import apart, run, timed

CELL_GSD = 150 / 224
MODELS = {  # the command, the imagery and the pixel size at which it needs no resampling
    "roads-fast": (["roads"], STREETS, 1.0),
    "vehicles-fast": (["count"], ROOFS, 0.25),
    "scenes-fast": (["classify"], STREETS, CELL_GSD),
    "trees-fast": (["count"], STREETS, 0.5),
    "buildings-fast": (["buildings"], STREETS, 0.4),
    "cover-fast": (["cover"], STREETS, 0.5),
    "roads-best": (["roads"], STREETS, 1.0),
    "buildings-best": (["buildings"], STREETS, 0.4),
    "cover-best": (["cover"], STREETS, 0.5),
    "roads-dbswint": (["roads"], STREETS, 1.0),
    "count-swincounter": (["count"], ROOFS, 0.3),
    "scenes-stmsf": (["classify"], STREETS, CELL_GSD),
}
FAST, LARGE = list(MODELS)[:6], list(MODELS)[6:]
AGAINST_THE_U_NET = ("roads-fast", "buildings-fast", "cover-fast", "roads-best")
TRAINING_STEPS = 80
OPEN_ARRAY = "rioxarray.open_rasterio(sys.argv[1], chunks=1024)"


class Bench:
    def __init__(self, folder, side, device, geodeep):
        self.folder, self.side, self.device, self.geodeep_program = folder, side, device, geodeep
        self._times = {}

    def raster(self, model, side, gsd=None, tiled=True, in_degrees=False):
        _, tiles, own_gsd = MODELS[model]
        layout = (side, gsd or own_gsd, tiled, in_degrees)
        path = self.folder / ("_".join(map(str, (tiles[0].stem, *layout))) + ".tif")
        if not path.exists():
            apart(write_mosaic, path, tiles, *layout)
        return path

    def predict(self, *words, output="out.gpkg"):
        options = ["-o", self.folder / output, "--overwrite", "--device", self.device, "-q"]
        return run(*words, *options)

    def whole(self, model, side):
        """Seconds and peak MiB from file to layer; the better of two runs."""
        if (model, side) not in self._times:
            words = [*MODELS[model][0], self.raster(model, side), "--model", model]
            runs = 2 if model in FAST else 1
            self._times[model, side] = min(self.predict(*words) for _ in range(runs))
        return self._times[model, side]

    def geodeep(self):
        if not self.geodeep_program:
            return print("GeoDeep was not found. Name it with --geodeep.")
        path, raster = self.folder / "peer.onnx", self.raster("roads-fast", self.side)
        for title, write, models in (
            ("a ResNet-34 U-Net", peers.write_usual_model, AGAINST_THE_U_NET),
            ("the same network", partial(peers.write_same_model, name="roads-fast"), FAST[:1]),
        ):
            apart(write, path)
            theirs = timed(self.geodeep_program, raster, path, "-q", "-o", f"{path}.geojson")[0]
            print(f"GeoDeep with {title}: {theirs:.1f} s")
            for model in models:
                ours, peak = self.whole(model, self.side)
                print(f"  {model}: {ours:.1f} s, {peak:.0f} MiB, {theirs / ours:.1f} times as fast")
        return None

    def bare(self):
        """The large models get a sixteenth of the pixels, and are not run in float32."""
        for model in MODELS:
            side = self.side if model in FAST or self.device != "cpu" else self.side // 4
            seconds, peak = self.whole(model, side)
            speed = side**2 / 1e6 / seconds
            print(f"{model}: {seconds:.1f} s, {speed:.1f} MP/s, {peak:.0f} MiB")
            decoding = apart(peers.decoding_seconds, self.raster(model, side))
            for title, quantized in (("int8", True), ("float32", False))[: 1 + (model in FAST)]:
                bare = apart(peers.bare_network_seconds, model, side**2, quantized)
                print(
                    f"  {seconds / (bare + decoding):.2f} times the CPU's bare network in {title}, "
                    f"{bare:.1f} s, plus decoding, {decoding:.1f} s"
                )

    def loops(self):
        """On a CPU, the large models alone, and on a quarter of the pixels: the loop is slow."""
        models, side = (LARGE, self.side // 2) if self.device == "cpu" else (MODELS, self.side)
        for model in models:
            ours, peak = self.whole(model, side)
            loop = apart(peers.window_loop_seconds, model, self.raster(model, side), self.device)
            print(
                f"{model}, {side**2 / 1e6:.0f} MP: {ours:.1f} s, {peak:.0f} MiB; "
                f"a plain loop takes {loop:.1f} s, {loop / ours:.2f} times that"
            )

    def small(self):
        print(f"--help: {min(run('--help')[0] for _ in range(3)):.2f} s")
        for model in MODELS:
            print("{}, 512 pixels: {:.2f} s, {:.0f} MiB".format(model, *self.whole(model, 512)))

    def training(self):
        labels = TOWN.with_name("town_roads.geojson")
        for model, batch in (("roads-fast", (8, 288)), ("roads-dbswint", (8, 224))):
            steps = TRAINING_STEPS // (1 if model in FAST else 4)
            words = ["train", "roads", TOWN, "--labels", labels, "--model", model, "--steps", steps]
            words += ["-o", self.folder / "my.onnx", "--overwrite", "--device", self.device]
            command = [sys.executable, "-m", "rsgeo", *map(str, words), "--json", "-q"]
            result = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
            ours = 60 * result["validations"][-1]["minutes"] / steps
            bare = apart(peers.bare_step_seconds, model, batch, self.device)
            print(f"Training {model}: {ours:.3f} s a step, {ours / bare:.2f} times the bare passes")

    def everywhere(self):
        """Each way in and out, on a quarter of the pixels, against its task's plain run."""
        from distributed import LocalCluster

        side, folder = self.side // 2, self.folder
        for model, extra, function in zip(
            FAST[:3],
            ("--mask", "--density", "--explain"),
            ("extract_roads", "count_objects", "classify_scenes"),
            strict=True,
        ):
            (task,), _, gsd = MODELS[model]
            raster, plain = self.raster(model, side), self.whole(model, side)[0]
            zones, tiles = folder / f"{task}_zones.gpkg", folder / f"{task}_tiles"
            apart(write_zones, zones, side * gsd)
            apart(write_tiles, tiles, raster, 500)
            cases = {
                "a folder of 500-pixel tiles": [tiles],
                "striped": [self.raster(model, side, tiled=False)],
                "in degrees": [self.raster(model, side, in_degrees=True)],
                "as many pixels of 5 cm": [self.raster(model, side, 0.05)],
                "--zones of 10,000": [raster, "--zones", zones],
                "--preview": [raster, "--preview", folder / "out.png"],
                extra: [raster, extra, folder / "side.tif"],
            }
            if task == "roads":
                shutil.copy(self._written(task, raster), known := folder / "known.gpkg")
                cases["--against"] = [raster, "--against", known]
            times = {
                title: self.predict(task, *words, "--model", model)[0]
                for title, words in cases.items()
            }
            for suffix in (".geojson", ".fgb", ".shp", ".parquet"):
                times[suffix] = self.predict(task, raster, "--model", model, output=f"o{suffix}")[0]
            script = f"import rsgeo, sys; rsgeo.{function}(sys.argv[1], model={model!r})"
            times["Python"] = timed(sys.executable, "-c", script, raster)[0]
            script = f"import rioxarray; {script.replace('sys.argv[1]', OPEN_ARRAY)}"
            times["DataArray"] = timed(sys.executable, "-c", script, raster)[0]
            with LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None) as cluster:
                words = [task, raster, "--model", model, "--scheduler", cluster.scheduler_address]
                times["Dask, two workers"] = min(self.predict(*words)[0] for _ in range(2))
            times["info"] = run("info", raster)[0]
            print(f"{task}, {side**2 / 1e6:.0f} MP: {plain:.1f} s")
            for title, seconds in times.items():
                print(f"  {title}: {seconds:.1f} s, {seconds / plain:.2f} times")
        if (labelled := DATA / "roads" / "massachusetts").exists():
            seconds = run("eval", "roads", labelled, "--gsd", "1", "-q")[0]
            print(f"eval roads, Massachusetts's test split: {seconds:.1f} s")

    def _written(self, task, raster):
        self.predict(task, raster, "--model", "fast")
        return self.folder / "out.gpkg"


def main():
    parts = ("geodeep", "bare", "loops", "small", "training", "everywhere")
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--megapixels", type=float, default=144)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--geodeep", metavar="PROGRAM", default=shutil.which("geodeep"))
    given = parser.parse_args()
    if unknown := set(given.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}")
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as folder:
        side = round(given.megapixels**0.5 * 1000)
        bench = Bench(Path(folder), side, given.device, given.geodeep)
        for part in given.parts or parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
