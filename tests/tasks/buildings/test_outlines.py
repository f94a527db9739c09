"""From roofs and cores to polygons, with drawn planes standing in for a network."""

from dataclasses import replace
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import geopandas
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import affinity

from rsgeo.engine import blocks
from rsgeo.metrics.polygons import area_overlap, polygon_overlap
from rsgeo.raster.box import Box
from rsgeo.raster.reader import burn
from rsgeo.tasks.buildings import find
from rsgeo.tasks.buildings.find import find_buildings
from tests.support import CARD, UTM, cut_into_tiles, mirror_job, mirror_run, on_map, write_raster

SIDE = 400
OUTLINER = replace(
    CARD,
    task="buildings",
    classes=["building"],
    thresholds={"building": 0.5},
    settings={"planes": 2},
)
ELL = shapely.box(-20, -15, 20, 15) - shapely.box(0, 0, 20, 15)


def planes(polygons):
    """Blurred, as a network's are."""
    fine = shapely.transform(polygons, lambda xy: xy * 4)
    masks = (
        burn(list(each), Box(0, 0, 4 * SIDE, 4 * SIDE))
        for each in (fine, shapely.buffer(fine, -9), [])
    )
    shrunk = (
        cv2.resize(m * np.uint8(255), (SIDE, SIDE), interpolation=cv2.INTER_AREA) for m in masks
    )
    return np.stack([cv2.GaussianBlur(plane, (0, 0), 0.8) for plane in shrunk])


def outlined(*polygons, block=1400):
    with TemporaryDirectory() as folder, patch.object(blocks, "_BLOCK_PIXELS", block):
        job = mirror_job(write_raster(f"{folder}/a.tif", planes(np.array(polygons))), OUTLINER)
        margin = job.grid.margin
        return shapely.transform(find_buildings(job, 0.5).whole().polygons, lambda xy: xy - margin)


def placed(shape, angle, x=200, y=200):
    return affinity.translate(affinity.rotate(shape, angle, (0, 0)), x, y)


def iou(one, other):
    return (one & other).area / (one | other).area


def corner_angles(ring):
    sides = np.diff(shapely.get_coordinates(ring) @ [1, 1j])
    return np.abs(np.angle(sides / np.roll(sides, 1), deg=True))


@given(st.floats(0, 90), st.floats(10, 60), st.floats(10, 40))
def test_a_plain_house_has_four_square_corners(angle, length, width):
    house = placed(shapely.box(0, 0, length, width), angle)
    (found,) = outlined(house)
    assert corner_angles(found.exterior) == pytest.approx([90] * 4)
    assert iou(found, house) > 0.88


@given(st.floats(0, 360))
def test_a_house_with_a_wing_has_six(angle):
    (found,) = outlined(placed(ELL, angle))
    assert corner_angles(found.exterior) == pytest.approx([90] * 6)
    assert iou(found, placed(ELL, angle)) > 0.92


@given(st.floats(6, 60))
def test_a_round_hut_or_tank_stays_round(radius):
    (found,) = outlined(hut := shapely.Point(200.3, 199.6).buffer(radius))
    assert corner_angles(found.exterior).max() < 30 and iou(found, hut) > 0.92


@given(st.floats(0, 180))
def test_an_oval_pool_stays_oval(angle):
    (found,) = outlined(
        pool := placed(affinity.scale(shapely.Point(0, 0).buffer(1), 24, 16), angle)
    )
    assert iou(found, pool) > 0.95


def test_a_slanted_wall_stays_slanted():
    (found,) = outlined(wedge := placed(shapely.Polygon([(0, 0), (70, 0), (70, 20), (0, 60)]), 17))
    assert len(corner_angles(found.exterior)) == 4 and iou(found, wedge) > 0.96


@given(st.floats(0, 90))
def test_a_terrace_is_parted_into_houses_that_do_not_overlap(angle):
    houses = np.array([placed(shapely.box(x, 0, x + 15, 24), angle) for x in range(-45, 45, 15)])
    found = outlined(*houses)
    assert polygon_overlap(found, houses).f1 == 1 and area_overlap(found, houses).iou > 0.88
    assert shapely.union_all(found).area == pytest.approx(shapely.area(found).sum(), abs=1e-6)
    assert all(corner_angles(house.exterior) == pytest.approx([90] * 4) for house in found)


@settings(max_examples=8)
@given(st.floats(0, 90))
def test_halls_across_many_blocks_come_out_once_and_keep_their_courtyard(angle):
    hall = placed(shapely.box(-120, -120, 120, 60) - shapely.box(-70, -70, 70, 10), angle)
    annex = placed(shapely.box(-120, 60, 120, 110), angle)
    small, large = sorted(outlined(hall, annex, block=96), key=lambda each: each.area)
    assert iou(large, hall) > 0.97 and iou(small, annex) > 0.95
    assert corner_angles(large.boundary.geoms[1]) == pytest.approx([90] * 4)


@settings(max_examples=10)
@given(st.integers(0, 10_000), st.sampled_from([2, 5, 12]))
def test_any_field_gives_valid_polygons_that_do_not_overlap_whatever_the_blocks(seed, blur):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(SIDE, SIDE, 3)), (0, 0), blur)
    values = (110 + 130 * noise / noise.std()).clip(1, 254).astype(np.uint8).transpose(2, 0, 1)
    results = []
    for block, strip in ((1400, 10_000), (96, 10_000), (96, 1)):
        with (
            TemporaryDirectory() as folder,
            patch.object(blocks, "_BLOCK_PIXELS", block),
            patch.object(find, "_STRIP_BUILDINGS", strip),
        ):
            job = mirror_job(write_raster(f"{folder}/a.tif", values), OUTLINER)
            results.append(found := find_buildings(job, 0.5).whole().polygons)
        assert shapely.is_valid(found).all() and {each.geom_type for each in found} == {"Polygon"}
        assert shapely.union_all(found).area == pytest.approx(shapely.area(found).sum(), abs=1e-4)
    assert all(polygon_overlap(results[0], other).f1 > 0.97 for other in results[1:])


def test_empty_ground_has_no_buildings():
    empty = write_raster("a.tif", np.full((3, 99, 99), 9, np.uint8))
    layer = mirror_run("buildings", empty, OUTLINER).layers["buildings"]
    assert layer.empty and list(layer) == ["area_m2", "score", "geometry"]


def test_a_house_across_tiles_and_zones_is_counted_once_and_its_area_is_shared():
    houses = np.array([shapely.box(185, 190, 225, 210), shapely.box(50, 50, 70, 70)])
    tiles = cut_into_tiles(write_raster("a.tif", planes(houses)), "tiles", 200)
    halves = on_map(np.array([shapely.box(0, 0, 200, SIDE), shapely.box(200, 0, SIDE, SIDE)]))
    zones = geopandas.GeoDataFrame(geometry=halves, crs=UTM)
    layers = mirror_run("buildings", tiles, OUTLINER, zones=zones).layers
    assert layers["buildings"].area_m2.tolist() == pytest.approx([400, 800], rel=0.03)
    assert layers["zones"].buildings.tolist() == [1, 1]
    assert layers["zones"].built_m2.tolist() == pytest.approx([700, 500], rel=0.03)


def test_counting_gives_a_point_on_each_of_the_same_buildings():
    ring = shapely.box(250, 250, 330, 330) - shapely.box(265, 265, 315, 315)
    path = write_raster("a.tif", planes(np.array([placed(ELL, 30, 100, 100), ring])))
    polygons = mirror_run("buildings", path, OUTLINER).layers["buildings"]
    points = mirror_run("count", path, OUTLINER).layers["objects"]
    assert len(points) == 2 and polygons.contains(points).all()
