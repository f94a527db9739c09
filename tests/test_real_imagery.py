"""The shipped models on other people's imagery."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio

from rsgeo import classify_scenes, count_objects, extract_roads, map_cover, run
from rsgeo.metrics.points import point_overlap
from tests.support import ROOT, rsgeo_json


@pytest.mark.parametrize(
    ("model", "f1", "apls"),
    [pytest.param("roads-best", 0.87, 0.63, marks=pytest.mark.slow), ("roads-fast", 0.86, 0.64)],
)
def test_massachusetts_keeps_its_figures(real_data, model, f1, apls):
    words = [real_data / "roads/massachusetts", "--gsd", 1, "--model", model]
    scores = rsgeo_json("eval", "roads", *words)["scores"]["massachusetts test"]
    assert scores["line_f1"] >= f1 and scores["apls"] >= apls


@pytest.mark.parametrize(
    ("model", "least"), [("roads-best", 0.9), ("roads-fast", 0.89), ("roads-dbswint", 0.89)]
)
def test_a_city_that_no_model_trained_on(real_data, model, least):
    result = rsgeo_json("eval", "roads", real_data / "roads/vegas", "--gsd", 0.75, "--model", model)
    assert result["scores"]["vegas test"]["line_f1"] >= least


def test_the_streets_of_a_satellite_file_in_degrees(real_data):
    truth = real_data / "rasters/truth/vegas_rgba_4326.roads.geojson"
    result = rsgeo_json(
        "eval", "roads", real_data / "rasters/vegas_rgba_4326.tif", "--labels", truth
    )
    assert result["scores"]["rasters"]["line_precision"] > 0.7


def test_open_sea_has_no_roads_and_no_buildings(real_data):
    sea = real_data / "rasters/guadeloupe_sea_3857.tif"
    assert extract_roads(sea).empty
    assert count_objects(sea, classes="building").empty


def test_buildings_in_an_unseen_place(real_data):
    name = "massachusetts_rgb_nodata255"
    truth = real_data / f"rasters/truth/{name}.buildings.gpkg"
    words = [real_data / f"rasters/{name}.tif", "--labels", truth, "--rename", "1=building"]
    assert rsgeo_json("eval", "count", *words)["scores"]["rasters: building"]["point_f1"] > 0.75


@pytest.mark.parametrize("name", [".jp2", "_paletted.tif", "_rotated30.tif", "_worldfile.png"])
def test_one_scene_in_other_formats_gives_much_the_same_trees(real_data, name):
    paths = ("naip_riverside_rgbn.tif", f"derived/naip_riverside{name}")
    layers = (count_objects(real_data / "rasters" / path, classes="tree") for path in paths)
    assert point_overlap(*(layer.get_coordinates().to_numpy() for layer in layers), 3).f1 > 0.85


@pytest.mark.parametrize(("model", "f1", "iou"), [("best", 0.57, 0.52), ("fast", 0.49, 0.42)])
def test_outlines_in_an_unseen_place(real_data, model, f1, iou):
    name = "massachusetts_rgb_nodata255"
    truth = real_data / f"rasters/truth/{name}.buildings.gpkg"
    words = [real_data / f"rasters/{name}.tif", "--labels", truth, "--model", model]
    (scores,) = rsgeo_json("eval", "buildings", *words)["scores"].values()
    assert scores["polygon_f1"] > f1 and scores["pixel_iou"] > iou


@pytest.mark.parametrize(("model", "least"), [("best", 0.76), ("fast", 0.66)])
def test_land_cover_at_model_labelled_points(real_data, model, least):
    table = pd.read_csv(ROOT / "recipes/cover/points.csv")
    are_right = []
    for name, rows in table[
        table.raster.str.startswith(("naip_riv", "naip_long", "vegas"))
    ].groupby("raster"):
        cover = map_cover(real_data / "rasters" / name, model=model)
        places = geopandas.points_from_xy(rows.longitude, rows.latitude, crs=4326)
        joined = geopandas.GeoDataFrame(rows, geometry=places).to_crs(cover.crs).sjoin(cover)
        are_right += (joined.class_left == joined.class_right).tolist()
    assert len(are_right) > 45 and np.mean(are_right) > least


def test_open_sea_is_water_and_paddies_are_not(real_data):
    for name, low, high in (("guadeloupe_sea_3857", 0.95, 1), ("bali_pix4d_rgba", 0, 0.02)):
        shares = run("cover", real_data / f"rasters/{name}.tif").summary["shares"]
        assert low <= shares["water"] <= high


def test_the_rim_of_the_imagery_is_not_water(real_data):
    cover = map_cover(real_data / "rasters/manila_jpeg_3395.tif")
    rim = cover.union_all().boundary.buffer(1)
    wet = cover[cover["class"] == "water"].intersection(rim).area.sum()
    assert wet < 0.1 * cover.intersection(rim).area.sum()


def test_closed_canopy_is_mentioned_in_woods_and_not_in_a_suburb(real_data, caplog):
    suburb = count_objects(real_data / "rasters/naip_riverside_rgbn.tif", classes="tree")
    assert suburb.attrs["closed_canopy"] == 0 and "closed canopy" not in caplog.text
    woods = count_objects(real_data / "rasters/massachusetts_rgb_nodata255.tif", classes="tree")
    assert woods.attrs["closed_canopy"] > 0.15 and "closed canopy" in caplog.text


def test_trees_are_found_in_a_wood(real_data):
    assert len(count_objects(real_data / "rasters/duluth_odm_rgba.tif", classes="tree")) > 55


@pytest.mark.parametrize("model", ["vehicles-fast", "count-swincounter"])
def test_a_busy_car_park_has_many_cars_and_open_desert_few(real_data, model):
    raster = real_data / "rasters/vegas_rgba_4326.tif"
    cars = count_objects(raster, classes="small-vehicle", model=model)
    with rasterio.open(raster) as dataset:
        bounds = dataset.bounds
    is_in_desert = cars.geometry.y > bounds.top - 0.25 * (bounds.top - bounds.bottom)
    assert (~is_in_desert).sum() > 150 and is_in_desert.sum() < 10


@pytest.mark.parametrize("model", ["scenes-fast", "scenes-stmsf"])
def test_a_suburb_is_residential(real_data, model):
    cells = classify_scenes(real_data / "rasters/naip_riverside_rgbn.tif", model=model)
    assert cells.land_use[cells.covered.idxmax()] == "residential"


def test_a_dense_town_that_no_model_trained_on_is_residential(real_data):
    cells = classify_scenes(real_data / "buildings/openaerialmap/test/banepa_east_0.tif")
    assert np.average(cells.land_use == "residential", weights=cells.covered) > 0.8
