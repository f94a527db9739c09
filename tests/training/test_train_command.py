import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")

from rsgeo.data.pack import Pack
from rsgeo.models.catalogue import load_model
from rsgeo.models.file import write_model
from rsgeo.nets.factory import Network
from rsgeo.training import loop, run
from tests.support import (
    EXAMPLES,
    TOWN,
    drawn,
    listing,
    refusal,
    rsgeo,
    rsgeo_json,
    town_pixels,
    write_picture,
    write_raster,
)

STREETS = ["--labels", EXAMPLES / "town_roads.geojson"]
OBJECTS = ["--labels", EXAMPLES / "town_objects.geojson"]
QUICK = ["--batch-size", 2, "--device", "cpu"]
RECORDING_WEIGHTS = """
import os, pathlib
from rsgeo.cli.main import main
from rsgeo.training import loop

def recorded(stepper, images, targets, step=loop.Stepper.start):
    step(stepper, images, targets)
    weights = sum(each.double().sum().item() for each in stepper._state.network.parameters())
    pathlib.Path(os.environ["RANK"]).write_text(f"{images.sum().item()} {weights}")

loop.Stepper.start = recorded
main()
"""


def stripes(folder, count):
    random = np.random.default_rng(len(folder))
    for number in range(count):
        road = drawn(random.uniform(-30, 230, (4, 2, 2)), (200, 200))
        image = (road // 2 + random.integers(30, 70, (3, 200, 200))).astype(np.uint8)
        write_picture(f"{folder}/images/{number}.png", image)
        write_picture(f"{folder}/masks/{number}.png", (road > 99).astype(np.uint8))


@pytest.mark.slow
def test_a_model_learns_from_image_and_mask_folders_and_never_reads_test():
    stripes("data/train", 6)
    stripes("data/val", 2)
    for name in ("images", "masks"):
        Path(f"data/test/{name}").mkdir(parents=True)
        Path(f"data/test/{name}/broken.png").touch()
    data = ["data", "--gsd", 1]
    result = rsgeo_json(
        "train", "roads", *data, "-o", "my.onnx", "--from-scratch", "--steps", 90, *QUICK
    )
    scores = rsgeo_json("eval", "roads", *data, "--model", "my.onnx", "--split", "val")["scores"]
    assert scores["data val"]["line_f1"] > 0.7
    assert result["best"]["score"] >= max(row["score"] for row in result["validations"]) - 0.01
    for name, key in (("line F1", "line_f1"), ("APLS", "apls")):
        assert result["scores"]["data"][name] == pytest.approx(scores["data val"][key], abs=0.05)
    assert sorted(path.name for path in Path().iterdir()) == ["data", "my.curve.png", "my.onnx"]


@pytest.mark.parametrize(("start", "rates"), [([], {0.1, 1}), (["--model", "fast"], {1})])
def test_only_freshly_pretrained_layers_of_a_compact_network_learn_slowly(
    monkeypatch, start, rates
):
    found = set()

    def note_rates(state, *_):
        found.update(group["rate"] for group in state.optimizer.param_groups)
        raise KeyboardInterrupt

    monkeypatch.setattr(run, "_initial_network", lambda planned: Network(planned.card))
    monkeypatch.setattr(run, "check_against_start", lambda *_: [])
    monkeypatch.setattr(run, "validate", lambda *_: None)
    monkeypatch.setattr(run, "fit", note_rates)
    rsgeo("train", "roads", TOWN, *STREETS, *start, *QUICK, "-o", "my.onnx", expect=1)
    assert found == rates


def test_an_interrupted_run_carries_on_to_the_same_weights(monkeypatch):
    command = ["train", "roads", TOWN, *STREETS, "--model", "roads-fast", "--steps", 6, *QUICK]
    saved, save, step = {}, loop.TrainingState.save, loop.Stepper.start

    def remember(state, path):
        saved[path.parents[1].name] = [tensor.clone() for tensor in state.network.parameters()]
        save(state, path)

    def interrupted(stepper, *batch):
        if stepper._state.history.step == 3:
            raise KeyboardInterrupt
        return step(stepper, *batch)

    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(loop.TrainingState, "save", remember)
    rsgeo(*command, "-o", "whole.onnx")
    with monkeypatch.context() as patch:
        patch.setattr(loop.Stepper, "start", interrupted)
        rsgeo(*command, "-o", "broken.onnx", expect=1)
    assert not Path("broken.onnx").exists()
    assert "Resuming" in rsgeo(*command, "-o", "broken.onnx").stderr
    assert all(one.equal(other) for one, other in zip(*saved.values(), strict=True))
    card = load_model("broken.onnx").card
    assert card.data == load_model("roads-fast").card.data
    assert str(EXAMPLES) not in card.commands[-1]


def test_a_finished_run_carries_on_with_a_larger_budget():
    command = ["train", "roads", TOWN, *STREETS, "--from-scratch", *QUICK]
    command += ["--checkpoint", "run.safetensors"]
    rsgeo(*command, "--steps", 3, "-o", "short.onnx")
    result = rsgeo_json(*command, "--steps", 5, "-o", "long.onnx")
    assert [row["step"] for row in result["validations"]] == [3, 5]
    short, long = (load_model(f"{name}.onnx").card.compute for name in ("short", "long"))
    assert long["megapixels"] == pytest.approx(short["megapixels"] * 5 / 3, rel=0.01)
    message = refusal(*command, "--architecture", "dbswint", "--steps", 9, "-o", "other.onnx")
    assert "belongs to another network" in message and Path("run.safetensors").exists()


def test_teachers_answer_once_and_their_terms_reach_the_student(monkeypatch):
    teacher = load_model("roads-fast")
    strict = replace(teacher.card, data=["Mine"], terms="Ask first.", non_commercial=True)
    write_model(teacher.graph(), strict, Path("strict.onnx"))
    write_raster("more/a.tif", town_pixels()[:, :700, :700], gsd=0.4)
    write_raster("more/test/held_out.tif", town_pixels(), gsd=0.4)
    words = ["train", "roads", TOWN, *STREETS, "--unlabelled", "more", "-o", "chips.zip"]
    assert "--teacher" in refusal(*words, expect=2)
    rsgeo(*words, "--teacher", "fast", "--teacher", "strict.onnx", "--credit", "Survey of 2020")
    with Pack(Path("chips.zip")) as pack:
        (unlabelled,) = (chip for chip in pack.chips() if chip.place == "more")
        assert all((chip.answer is None) == (chip.split == "val") for chip in pack.chips())
    assert not unlabelled.labels.any() and 0.01 < np.mean(unlabelled.answer > 128) < 0.3

    Path("strict.onnx").unlink()
    rsgeo("train", "roads", "chips.zip", "--from-scratch", "--steps", 2, *QUICK, "-o", "my.onnx")
    card = load_model("my.onnx").card
    assert card.non_commercial and "Ask first." in card.terms
    assert {"Mine", "Survey of 2020", *teacher.card.data} == set(card.data)


@pytest.mark.slow
def test_a_pack_trains_within_its_time_budget_on_a_host_without_gdal():
    rsgeo(
        "train",
        "count",
        TOWN,
        *OBJECTS,
        "--class",
        "building",
        "--class",
        "tree",
        "-o",
        "chips.zip",
    )
    with Pack(Path("chips.zip")) as pack:
        assert np.sum([entry.objects for entry in pack.entries], axis=0).min() > 50
    without_gdal = (
        "import sys; sys.modules.update(rasterio=None, shapely=None, pyogrio=None);"
        "sys.modules.update(onnxruntime=None);"
        "from rsgeo.cli.main import main; main()"
    )
    words = [
        "train",
        "count",
        "chips.zip",
        "-o",
        "my.onnx",
        "--model",
        "trees-fast",
        "--minutes",
        "0.05",
    ]
    subprocess.run([sys.executable, "-c", without_gdal, *words], check=True, timeout=300)
    assert set(rsgeo_json("count", TOWN, "-o", "a.gpkg", "--model", "my.onnx")["counts"]) == {
        "building",
        "tree",
    }


def test_labels_that_miss_the_imagery_are_refused_and_leave_nothing():
    write_picture("a.png", np.full((3, 99, 99), 90, np.uint8))
    message = refusal(
        "train", "roads", "a.png", *STREETS, "--gsd", 1, "-o", "my.onnx", "--from-scratch"
    )
    assert "CRS" in message
    assert [path.name for path in Path().iterdir()] == ["a.png"]


@pytest.mark.slow
def test_two_processes_under_torchrun_train_one_model():
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    launch += [
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    ]
    Path("both.py").write_text(RECORDING_WEIGHTS)
    words = ["train", "roads", TOWN, *STREETS, "--model", "roads-fast", "--steps", 4, *QUICK]
    command = [*launch, "both.py", *map(str, words), "-o", "my.onnx", "--json"]
    environment = os.environ | ({"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {})
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, env=environment)
    assert result.returncode == 0, result.stderr
    assert json.loads(result.stdout)["processes"] == 2
    (batch, weights), (other_batch, other_weights) = (Path(n).read_text().split() for n in "01")
    assert batch != other_batch and weights == other_weights
    assert listing() == ["0", "1", "both.py", "my.curve.png", "my.onnx"]
