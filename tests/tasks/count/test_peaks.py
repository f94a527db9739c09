"""From heat to points, density and zones, with drawn Gaussians standing in for a network."""

from dataclasses import replace
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from rsgeo.engine import blocks
from rsgeo.metrics.points import point_overlap
from rsgeo.tasks.count import density
from rsgeo.tasks.count.density import density_grid, density_tiles
from rsgeo.tasks.count.find import find_objects
from rsgeo.tasks.count.peaks import find_peaks
from rsgeo.tasks.count.predict import object_parts, zone_layer
from rsgeo.vector.zones import Zones
from tests.support import CARD, UTM, mirror_job, on_map, write_raster

SIDE, SIGMA = 300, 3.0
THRESHOLDS = {"car": 0.4, "van": 0.4}
COUNTER = replace(
    CARD,
    task="count",
    classes=list(THRESHOLDS),
    thresholds=THRESHOLDS,
    class_settings={name: {"sigma_m": SIGMA, "widest_m": 6 * SIGMA} for name in THRESHOLDS},
)


def object_layer(found):
    return pd.concat(object_parts(found)(), ignore_index=True)


def heat(points, height=240):
    rows, columns = np.mgrid[:SIDE, :SIDE] + 0.5
    bumps = (np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 2 / SIGMA**2) for x, y in points)
    return (8 + height * sum(bumps, np.zeros((SIDE, SIDE)))).clip(max=250).astype(np.uint8)


def counting_job(cars, vans=(), path="a.tif", van_height=240, **profile):
    picture = np.stack([heat(cars), heat(vans, van_height), heat([])])
    return mirror_job(write_raster(path, picture, **profile), COUNTER)


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.sampled_from([2.0, 3.3, 7.0]))
def test_each_object_is_counted_once_and_density_keeps_its_sum(seed, density_pixel):
    on_seams = np.mgrid[16:290:16, 16:290:16].reshape(2, -1).T
    cars = on_seams + np.random.default_rng(seed).uniform(-1, 1, on_seams.shape)
    with TemporaryDirectory() as folder, patch.object(blocks, "_BLOCK_PIXELS", 96):
        job = counting_job(cars, path=f"{folder}/a.tif")
        found = find_objects(job, {"car": 0.4})
    grid = density_grid(job.grid, density_pixel)
    stored, writes = np.zeros(grid.box.shape), np.zeros(grid.box.shape)
    with patch.object(density, "_TILE", 32):
        for box, values in density_tiles(
            found.masses["car"], SIGMA, found.coverage, job.grid, grid
        ):
            stored[box.within(grid.box)] = np.nan_to_num(values)
            writes[box.within(grid.box)] += 1
    assert point_overlap(found.of_class("car"), cars, radius=0.5).f1 == 1
    assert (writes == 1).all()
    assert stored.sum() == pytest.approx(found.integrals["car"], rel=1e-4)
    assert found.integrals["car"] == pytest.approx(len(cars), rel=0.001)


def test_empty_ground_counts_zero():
    found = find_objects(counting_job([]), THRESHOLDS)
    assert object_layer([found]).empty
    assert found.integrals == {"car": 0, "van": 0}


def test_one_spot_is_one_object_of_the_likelier_class():
    job = counting_job([(50, 50)], [(51, 50), (200, 200)], van_height=170)
    objects = object_layer([find_objects(job, THRESHOLDS)])
    assert objects["class"].tolist() == ["car", "van"]
    assert objects.geometry[1].distance(on_map(shapely.Point(200, 200))) < 0.5
    assert object_layer([find_objects(job, {"van": 0.4})])["class"].tolist() == ["van"]


@pytest.mark.parametrize("crs", [UTM, "EPSG:4326", "EPSG:3857"])
def test_zones_are_counted_and_say_how_much_of_them_is_covered(crs):
    valid = np.broadcast_to(np.arange(SIDE) < 200, (SIDE, SIDE))
    job = counting_job([(20, 20), (40, 60), (180, 150)], mask=valid)
    bow_tie = shapely.Polygon([(10, 200), (90, 280), (90, 200), (10, 280)])
    boxes = [shapely.box(*b) for b in ((5, 5, 99, 99), (150, 100, 250, 200), (900, 0, 990, 90))]
    fields = {"name": ["in", "half", "out", "invalid", "none"], "car": [7] * 5}
    shapes = on_map(np.array([*boxes, bow_tie, None]))
    geopandas.GeoDataFrame(fields, geometry=shapes, crs=UTM).to_crs(crs).to_file("zones.gpkg")
    zones = zone_layer([find_objects(job, THRESHOLDS)], Zones("zones.gpkg", job.grid), [])
    assert zones["covered"].tolist() == pytest.approx([1, 0.5, 0, 1, 0], abs=0.005)
    assert zones["n_car"].fillna(-1).tolist() == [2, 1, -1, 0, -1]
    assert zones["car"].tolist() == fields["car"]


def test_a_wide_lumpy_hill_is_one_object_and_close_neighbours_stay_two():
    rows, columns = np.mgrid[:SIDE, :SIDE]
    hill = 200 * np.exp(-((columns - 100) ** 2 + (rows - 100) ** 2) / 2 / 15**2)
    lumpy = (hill * (1 + 0.07 * np.cos(columns * 0.8) * np.cos(rows * 0.8))).astype(np.uint8)
    picture = np.stack([np.maximum(lumpy, heat([(220, 220), (229, 220)])), heat([]), heat([])])
    found = find_objects(mirror_job(write_raster("a.tif", picture), COUNTER), THRESHOLDS)
    assert found.of_class("car") == pytest.approx(
        np.array([[100, 100], [220, 220], [229, 220]]), abs=2
    )


def test_a_doubtful_peak_adds_a_part_of_an_object_to_the_density():
    job = counting_job([(50, 50)], [(200, 200)], van_height=105)
    integrals = find_objects(job, THRESHOLDS).integrals
    assert integrals["car"] == 1 and 0.2 < integrals["van"] < 0.8


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.integers(1, 9))
def test_peaks_do_not_depend_on_where_the_field_starts(seed, shift):
    noise = np.random.default_rng(seed).random((120, 120), np.float32)
    field = np.pad(cv2.GaussianBlur(noise, (0, 0), 2), 30)[None].repeat(2, axis=0)
    here = find_peaks(field, COUNTER, 1, [0.5, np.inf])
    there = find_peaks(field[:, shift:, shift:].copy(), COUNTER, 1, [0.5, np.inf])
    assert len(here.xy) and there.xy + shift == pytest.approx(here.xy, abs=0.01)
