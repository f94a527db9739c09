from dataclasses import replace
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely

from tests.support import town_pixels

torch = pytest.importorskip("torch")

from rsgeo import classify_scenes
from rsgeo.data.options import DataOptions
from rsgeo.models.catalogue import load_model
from rsgeo.nets.factory import Network
from rsgeo.tasks.classify.evaluate import not_drawn
from rsgeo.tasks.classify.labels import SceneLabels
from rsgeo.tasks.classify.targets import training_scenes
from rsgeo.tasks.classify.train import adapted_card
from tests.support import UTM, new_card, on_map, refusal, rsgeo_json, write_picture, write_raster

CARD = adapted_card(new_card("classify", "stmsf"), ["a", "b", "c"], 1.0)


def texture(name, random, side=64):
    rows, columns = np.mgrid[:side, :side] + random.integers(0, 16, (2, 1, 1))
    pattern = {"Stripes": rows // 8 % 2, "dots": (rows % 16 < 5) & (columns % 16 < 5)}[name]
    return (40 + 150 * pattern + random.integers(0, 40, (3, side, side))).astype(np.uint8)


def class_folders(root, count):
    random = np.random.default_rng(count)
    for name in ("Stripes", "dots"):
        for number in range(count):
            write_picture(f"{root}/{name}/{number}.png", texture(name, random))


def scenes_in(data, split_list=None):
    return SceneLabels([Path(data)], None, split_list, DataOptions(), {}, CARD, None).scenes


@pytest.mark.slow
def test_fine_tuning_learns_new_classes_from_folders_and_never_reads_test():
    class_folders("data/train", 10)
    Path("data/test/dots").mkdir(parents=True)
    Path("data/test/dots/broken.png").touch()
    quick = ["--steps", 12, "--batch-size", 8, "--model", "scenes-fast"]
    rsgeo_json("train", "classify", "data", "-o", "my.onnx", "--gsd", 0.5, *quick)
    assert load_model("my.onnx").card.window_m == 32
    class_folders("others", 6)
    result = rsgeo_json("eval", "classify", "others", "--model", "my.onnx")
    assert result["scores"]["others"]["accuracy"] == result["scores"]["others"]["macro_f1"] == 1
    assert list(result["classes"]) == ["Stripes", "dots"] and Path(result["plot"]).exists()
    assert "--rename" in refusal("eval", "classify", "others")


def test_eval_scores_each_data_set_apart():
    for root, count in (("north", 2), ("south", 3)):
        class_folders(root, count)
    names = ["--rename", "Stripes=runway", "--rename", "dots=forest"]
    together = rsgeo_json("eval", "classify", "north", "south", *names, "--plot", "a.png")["scores"]
    assert {place: each["scenes"] for place, each in together.items()} == {"north": 4, "south": 6}
    alone = rsgeo_json("eval", "classify", "south", *names, "--plot", "b.png")["scores"]
    assert alone["south"] == pytest.approx(together["south"])


def test_polygons_on_a_raster_teach_a_model_whose_cell_fits_them():
    random = np.random.default_rng(0)
    names = ["Stripes", "dots"] * 6
    path = write_raster("a.tif", np.concatenate([texture(n, random, 100) for n in names], axis=2))
    squares = [shapely.box(100 * number, 0, 100 * number + 100, 100) for number in range(12)]
    frame = geopandas.GeoDataFrame({"Class": names}, geometry=on_map(squares), crs=UTM)
    frame.to_crs(4326).to_file("examples.gpkg")
    quick = ["--steps", 12, "--batch-size", 8, "--model", "scenes-fast"]
    rsgeo_json("train", "classify", path, "--labels", "examples.gpkg", "-o", "my.onnx", *quick)
    cells = classify_scenes(path, model="my.onnx")
    assert cells.attrs["cell_m"] == 100
    assert "too coarse" in refusal(
        "classify",
        write_raster("landsat.tif", town_pixels()[:, :200, :200], gsd=30),
        "--model",
        "my.onnx",
        "-o",
        "c.gpkg",
    )
    assert cells.label.tolist() == cells.land_use.tolist() == names


def test_a_split_list_as_a_spreadsheet_saves_it():
    class_folders("data", 2)
    rows = ["Image;Split", "dots\\0.png;Train", "dots/1.png;validation", "Stripes/0.png;test", ";"]
    Path("data/list.csv").write_text("\r\n".join(rows), "utf-8-sig")
    for scenes in (scenes_in("data/list.csv"), scenes_in("data", Path("data/list.csv"))):
        assert [(s.name, s.split) for s in scenes] == [
            ("dots", "train"),
            ("dots", "val"),
            ("Stripes", "test"),
        ]


def test_a_fraction_is_drawn_per_class_by_its_seed_and_evaluation_gets_the_rest():
    class_folders("data", 20)
    scenes = scenes_in("data")
    drawn, other = ({s.image for s in training_scenes(scenes, 0.25, seed)} for seed in (1, 2))
    rest = {scene.image for scene in not_drawn(scenes, 0.25, 1, None)}
    assert len(drawn) == 10 and drawn != other
    assert len(rest) == 30 and not drawn & rest
    reserved = [replace(s, split="test" if int(s.image.stem) % 2 else "train") for s in scenes]
    assert not any(int(s.image.stem) % 2 for s in training_scenes(reserved, 0.5, 0))


def test_one_class_is_refused():
    write_picture("data/dots/0.png", texture("dots", np.random.default_rng(0)))
    assert "two classes" in refusal("train", "classify", "data", "-o", "my.onnx", "--from-scratch")


@pytest.mark.parametrize("pyramid", ["sapn", "fpn", "none"])
def test_stmsfs_evidence_is_grad_cam_and_averages_to_the_papers_logits(pyramid):
    torch.manual_seed(0)
    network = Network(replace(CARD, settings=CARD.settings | {"pyramid": pyramid})).eval()
    seen = []
    network.body.head.register_forward_hook(lambda _, inputs, __: seen.append(inputs[0]))
    evidence = network(torch.randint(0, 255, (1, 3, 224, 224), dtype=torch.uint8))
    logits = network.body.head(seen[0].mean((2, 3), keepdim=True)).flatten()
    assert evidence.shape == (1, 3, 14, 14)
    assert torch.allclose(evidence.mean((2, 3))[0], logits, atol=1e-5)
    (gradient,) = torch.autograd.grad(logits[1], seen[0])
    grad_cam = (gradient.mean((2, 3), keepdim=True) * seen[0]).sum(1)
    assert torch.allclose(grad_cam * 14 * 14, evidence[:, 1], atol=1e-4)


def test_swin_s_is_a_setting():
    deep = Network(replace(CARD, settings=CARD.settings | {"depths": [2, 2, 18, 2]}))
    assert 48e6 < sum(weights.numel() for weights in deep.parameters()) < 50e6


def test_the_default_model_is_calibrated():
    settings = load_model("scenes-fast").card.class_settings
    assert len(settings) == 45 and settings["forest"]["temperature"] != 1
