"""Training, running and scoring an outline model on the example town."""

from dataclasses import replace
from pathlib import Path

import geopandas
import numpy as np
import pytest
import rasterio
import shapely

from rsgeo import count_objects, extract_buildings, train
from rsgeo.models.catalogue import load_model
from tests.support import EXAMPLES, NORTH, TOWN, UTM, WEST, refusal, rsgeo, rsgeo_json

HOUSES, WARDS = EXAMPLES / "town_buildings.geojson", EXAMPLES / "town_wards.geojson"
CORNER = (WEST, NORTH - 200, WEST + 200, NORTH)


def test_the_layer_its_zones_and_its_scores_agree():
    extras = ["--zones", WARDS, "--preview", "p.png"]
    result = rsgeo_json("buildings", TOWN, "-o", "b.gpkg", *extras)
    buildings, zones = (geopandas.read_file("b.gpkg", layer=n) for n in ("buildings", "zones"))
    assert result["buildings"] == len(buildings) and Path("p.png").exists()
    assert buildings.area_m2.tolist() == pytest.approx(buildings.area.tolist(), rel=0.002, abs=0.01)
    inside = buildings.clip(zones.to_crs(buildings.crs).geometry[0])
    assert zones.built_m2[0] == pytest.approx(inside.area.sum(), rel=0.002)

    (of_model,), (of_layer,) = (
        rsgeo_json("eval", "buildings", *data, "--labels", HOUSES)["scores"].values()
        for data in ([TOWN], ["b.gpkg"])
    )
    assert of_model["true"] == 114 and of_model["polygon_f1"] > 0.95
    assert buildings.count_coordinates().median() == 5
    for name in ("counted", "polygon_f1", "pixel_iou"):
        assert of_model[name] == pytest.approx(of_layer[name], abs=0.01)


def test_counting_runs_an_outline_model_and_fine_tunes_one():
    pytest.importorskip("torch")
    words = ["--class", "building", "--density", "d.tif"]
    counts = rsgeo_json("count", TOWN, "-o", "o.gpkg", *words)["counts"]["building"]
    with rasterio.open("d.tif") as density:
        assert np.nansum(density.read()) == pytest.approx(counts["count"], rel=0.001)

    words = ["--labels", EXAMPLES / "town_objects.geojson", "--class", "building", "--steps", 2]
    words += ["--batch-size", 2, "--model", "buildings-fast", "-o", "c.onnx"]
    rsgeo("train", "count", TOWN, *words)
    assert len(count_objects(TOWN, model="c.onnx"))


def test_an_outline_network_becomes_a_counting_one():
    torch = pytest.importorskip("torch")
    from rsgeo.nets.factory import adapt_network

    model = load_model("buildings-best")
    settings = {name: value for name, value in model.card.settings.items() if name != "planes"}
    network = adapt_network(model, replace(model.card, task="count", settings=settings)).eval()
    assert network(torch.zeros(1, 3, 64, 64, dtype=torch.uint8)).shape[1] == 1


@pytest.mark.slow
def test_counting_is_fine_tuned_from_an_outline_model():
    pytest.importorskip("torch")
    settings = {"classes": "building", "model": "buildings-best", "steps": 2, "batch_size": 2}
    roofs = geopandas.read_file(HOUSES)[["geometry"]]
    train("count", TOWN, labels=roofs, output="my.onnx", **settings)
    assert load_model("my.onnx").card.classes == ["building"]
    assert set(count_objects(TOWN, model="my.onnx", aoi=CORNER)["class"]) <= {"building"}


def test_a_counting_model_gives_no_outlines():
    assert "a model for count" in refusal(
        "buildings", TOWN, "-o", "b.gpkg", "--model", "trees-fast"
    )


def test_counting_gives_one_point_on_each_of_the_same_buildings():
    outlines, points = (
        extract_buildings(TOWN, aoi=CORNER),
        count_objects(TOWN, classes="building", aoi=CORNER),
    )
    assert len(points) == len(outlines) and outlines.contains(points).all()


def test_no_outline_reaches_past_the_area_of_interest():
    area = shapely.Point(shapely.box(*CORNER).centroid).buffer(45)
    area = geopandas.GeoSeries([area], crs=UTM)
    outlines = extract_buildings(TOWN, aoi=area)
    assert outlines.intersects(area[0].exterior.buffer(0.01)).any()
    assert outlines.within(area[0].buffer(0.01)).all()


@pytest.mark.slow
def test_fine_tuning_outlines_a_class_of_the_users():
    pytest.importorskip("torch")
    roofs = geopandas.read_file(HOUSES)[["geometry"]]
    settings = {"classes": "roof", "model": "fast", "steps": 2, "batch_size": 2}
    model = train("buildings", TOWN, labels=roofs, output="roofs.onnx", **settings)
    assert extract_buildings(TOWN, model=model, aoi=CORNER).attrs["rsgeo_class"] == "roof"
    assert "roads or buildings" in refusal(
        "buildings", TOWN, "--model", "roofs.onnx", "-o", "a.osm"
    )
