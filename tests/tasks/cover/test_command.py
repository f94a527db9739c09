"""Training, running and scoring a land-cover model on the example town."""

import pickle
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio

import rsgeo as library
from tests.support import (
    TOWN,
    refusal,
    rsgeo,
    rsgeo_json,
    town_patches,
)


@pytest.fixture(scope="module")
def cover_model(tmp_path_factory):
    pytest.importorskip("torch")
    folder = tmp_path_factory.mktemp("cover")
    town_patches().to_file(labels := folder / "patches.gpkg")
    words = ["--from-scratch", "--steps", 90, "--batch-size", 2, "--learning-rate", 0.005]
    rsgeo("train", "cover", TOWN, "--labels", labels, *words, "-o", folder / "cover.onnx")
    return folder / "cover.onnx"


def test_patches_teach_classes_that_hold_on_other_patches(cover_model):
    town_patches(1).to_file("others.gpkg")
    result = rsgeo_json("eval", "cover", TOWN, "--labels", "others.gpkg", "--model", cover_model)
    (scores,) = result["scores"].values()
    assert list(result["classes"]) == ["tree", "building", "paved", "Lawn"]
    assert scores["accuracy"] > 0.7 and Path(result["plot"]).exists()

    rsgeo("cover", TOWN, "-o", "c.gpkg", "--model", cover_model, "--preview", "c.png")
    of_layer = rsgeo_json("eval", "cover", "c.gpkg", "--labels", "others.gpkg")["scores"]["c.gpkg"]
    assert of_layer["accuracy"] == pytest.approx(scores["accuracy"], abs=0.03)


def test_the_raster_is_a_mask_that_its_own_model_gets_right(cover_model):
    result = rsgeo_json("cover", TOWN, "-o", "c.tif", "--model", cover_model)
    with rasterio.open("c.tif") as raster:
        assert np.mean(raster.read() == 1) == pytest.approx(result["shares"]["tree"], abs=0.005)
    result = rsgeo_json("eval", "cover", TOWN, "--labels", "c.tif", "--model", cover_model)
    assert next(iter(result["scores"].values()))["accuracy"] > 0.999


def test_a_result_writes_its_polygons_before_and_after_they_are_edited(cover_model):
    result = library.run("cover", TOWN, model=cover_model, min_area=50)
    result.write("all.gpkg")
    result = pickle.loads(pickle.dumps(result))
    polygons = result.layers["cover"]
    assert polygons.geom_equals(geopandas.read_file("all.gpkg", layer="cover")).all()
    result.layers["cover"] = polygons[polygons["class"] == "tree"]
    result.write("trees.gpkg")
    assert set(geopandas.read_file("trees.gpkg", layer="cover")["class"]) == {"tree"}


def test_labels_of_one_class_or_of_unknown_classes_are_refused(cover_model):
    patches = town_patches()
    patches[patches["class"] == "tree"].assign(**{"class": "oak"}).to_file("oaks.gpkg")
    words = ["cover", TOWN, "--labels", "oaks.gpkg", "--model", cover_model]
    assert "two classes or more" in refusal("train", *words, "-o", "my.onnx")
    assert "--rename" in refusal("eval", *words)
