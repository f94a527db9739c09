"""From probability to lines, with drawn roads standing in for a network's output."""

from collections import Counter
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from rsgeo.engine import blocks
from rsgeo.tasks.roads import regions
from rsgeo.tasks.roads.chains import order_chains
from rsgeo.tasks.roads.find import find_roads
from rsgeo.tasks.roads.layers import RoadLines, node_layer, road_layer
from rsgeo.tasks.roads.masks import fill_holes
from tests.support import drawn, mirror_job, on_map, write_raster

SHAPE = (300, 400)
ACROSS = [(-20, 150), (420, 150)]


def roads_of(picture, path="a.tif", max_gap=60, **profile):
    job = mirror_job(write_raster(path, cv2.GaussianBlur(picture, (0, 0), 1.2), **profile))
    found = find_roads(job, 0.5, max_gap=max_gap)
    return road_layer(RoadLines.of(found.regions.graphs(), 0.5), job)


def degrees(roads):
    return sorted(node_layer(roads)["degree"])


@pytest.mark.parametrize("angle", [90, 70, 55])
def test_a_crossroads_is_one_node_where_the_roads_cross(angle):
    reach = 400 * np.array([np.cos(np.radians(angle)), np.sin(np.radians(angle))])
    roads = roads_of(drawn([ACROSS, np.add((200, 150), [-reach, reach])], SHAPE))
    nodes = node_layer(roads)
    assert degrees(roads) == [1, 1, 1, 1, 4]
    assert nodes.geometry[nodes.degree.idxmax()].distance(on_map(shapely.Point(200, 150))) < 1.5


def test_a_t_junction_leaves_the_through_road_straight():
    roads = roads_of(drawn([ACROSS, [(200, 150), (200, 320)]], SHAPE))
    truth = on_map(shapely.MultiLineString([[(0, 150), (400, 150)], [(200, 150), (200, 300)]]))
    assert degrees(roads) == [1, 1, 1, 3]
    assert roads.union_all().hausdorff_distance(truth) < 1


def test_a_slanting_road_is_one_smooth_line_from_edge_to_edge():
    roads = roads_of(drawn([[(-40, 30), (440, 270)]], SHAPE))
    assert roads.length_m.tolist() == pytest.approx([np.hypot(400, 200)], rel=0.01)
    assert shapely.get_num_points(roads.geometry[0]) < 15
    assert roads.total_bounds[[0, 2]] - 500_000 == pytest.approx([0, 400], abs=0.01)


def test_a_road_ends_where_the_imagery_does():
    valid = np.broadcast_to(np.arange(400) < 250, SHAPE)
    roads = roads_of(drawn([ACROSS], SHAPE), mask=valid)
    assert roads.length_m.tolist() == pytest.approx([250], abs=1)


def test_spurs_and_specks_go_and_a_real_dead_end_stays():
    spur, speck, dead_end = [(80, 150), (80, 160)], [(50, 50), (75, 50)], [(300, 150), (300, 210)]
    assert degrees(roads_of(drawn([ACROSS, spur, speck, dead_end], SHAPE))) == [1, 1, 1, 3]


def test_a_ring_is_one_closed_line():
    roads = roads_of(drawn([shapely.Point(200, 150).buffer(80).exterior.coords], SHAPE))
    assert roads.is_closed.tolist() == [True]
    assert roads.length_m[0] == pytest.approx(2 * np.pi * 80, rel=0.02)


def test_a_dual_carriageway_is_two_lines_and_no_ladder():
    picture = np.maximum(
        drawn([ACROSS], SHAPE, width=14, value=80),
        drawn([[(-20, y), (420, y)] for y in (143, 157)], SHAPE),
    )
    assert degrees(roads_of(picture)) == [1, 1, 1, 1]


@pytest.mark.parametrize(("gap", "lines"), [(30, 1), (200, 2)])
def test_only_a_short_faint_stretch_is_bridged(gap, lines):
    picture = drawn([ACROSS], SHAPE)
    picture[:, 100 : 100 + gap] = drawn([ACROSS], SHAPE, value=50)[:, 100 : 100 + gap]
    assert len(roads_of(picture)) == lines


@pytest.mark.parametrize(("gap", "offset", "lines"), [(50, 0, 1), (90, 0, 2), (50, 40, 2)])
def test_dead_ends_that_face_each_other_are_joined_and_the_score_shows_it(gap, offset, lines):
    halves = [[(-20, 150), (150, 150)], [(150 + gap, 150 + offset), (420, 150 + offset)]]
    roads, unbroken = roads_of(drawn(halves, SHAPE)), roads_of(drawn([ACROSS], SHAPE))
    assert len(roads) == lines
    assert (roads.score.min() < 0.92 * unbroken.score[0]) == (lines == 1)


@pytest.mark.parametrize("left", [0, 50])
@pytest.mark.parametrize(
    ("gap", "max_gap", "lines"), [(40, 60, 1), (40, 20, 2), (16, 0, 2), (90, 100, 1)]
)
def test_a_closed_gap_is_no_longer_than_allowed_and_is_reported(gap, max_gap, lines, left):
    picture = drawn([ACROSS], SHAPE)
    picture[:, 150 : 150 + gap] = drawn([ACROSS], SHAPE, value=left)[:, 150 : 150 + gap]
    roads = roads_of(picture, max_gap=max_gap)
    assert len(roads) == lines
    assert roads.inferred_m.sum() == (pytest.approx(gap, abs=8) if lines == 1 else 0)


def test_facing_ends_are_not_joined_over_a_road_between_them():
    halves = [[(-20, 150), (170, 150)], [(226, 150), (420, 150)]]
    roads = roads_of(drawn([*halves, [(198, -20), (198, 320)]], SHAPE))
    assert not any(roads.crosses(line).any() for line in roads.geometry)


def test_a_paler_median_parts_two_carriageways():
    picture = np.maximum(
        drawn([ACROSS], SHAPE, width=14, value=205),
        drawn([[(-20, y), (420, y)] for y in (143, 157)], SHAPE, value=250),
    )
    assert degrees(roads_of(picture)) == [1, 1, 1, 1]


def test_nothing_gives_an_empty_layer():
    roads = roads_of(drawn([], SHAPE))
    assert list(roads) == [
        "from_node",
        "to_node",
        "length_m",
        "score",
        "inferred_m",
        "width_m",
        "component",
        "geometry",
    ]
    assert roads.empty and node_layer(roads).empty


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_any_network_is_clean_and_seams_leave_no_trace(seed):
    picture = drawn(np.random.default_rng(seed).uniform(-50, 450, (6, 3, 2)), (400, 400))
    with TemporaryDirectory() as folder:
        whole = roads_of(picture, f"{folder}/a.tif")
        with patch.object(blocks, "_BLOCK_PIXELS", 96):
            pieced = roads_of(picture, f"{folder}/a.tif")
    assert whole.geometry.normalize().geom_equals_exact(pieced.geometry.normalize(), 1e-6).all()
    assert (whole.length_m >= 3).all()
    places = {}
    for line in whole.itertuples():
        for node, at in ((line.from_node, 0), (line.to_node, -1)):
            assert places.setdefault(node, line.geometry.coords[at]) == line.geometry.coords[at]
    rings = set(whole.from_node[whole.from_node == whole.to_node])
    assert all(n.degree != 2 or n.node in rings for n in node_layer(whole).itertuples())


@settings(max_examples=15)
@given(st.integers(0, 10_000))
def test_the_borders_of_regions_leave_no_trace(seed):
    picture = drawn(np.random.default_rng(seed).uniform(-50, 650, (7, 3, 2)), (600, 600))
    picture[np.indices(picture.shape)[0] % 170 < 25] = 20  # gaps, for bridges across the borders
    with TemporaryDirectory() as folder, patch.object(blocks, "_BLOCK_PIXELS", 192):
        whole = roads_of(picture, f"{folder}/a.tif")
        with patch.multiple(regions, _REGION_M=150.37, _MARGIN_M=200):
            sewn = roads_of(picture, f"{folder}/a.tif")
    assert whole.geometry.normalize().geom_equals_exact(sewn.geometry.normalize(), 1e-6).all()
    fields = ["from_node", "to_node", "length_m", "score", "inferred_m", "component"]
    assert np.allclose(whole[fields], sewn[fields], atol=0.011)
    assert np.isclose(whole.width_m, sewn.width_m, atol=0.3, equal_nan=True).mean() > 0.9


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 12)), max_size=16))
def test_chains_use_each_edge_once_and_stop_only_at_junctions(edges):
    ends = np.array(edges, int).reshape(-1, 2)
    steps, begins = order_chains(ends)
    degree = Counter(ends.ravel().tolist())
    assert sorted(steps // 2) == list(range(len(ends)))
    for chain in np.split(steps, np.flatnonzero(begins))[1:]:
        starts, stops = ends.ravel()[chain], ends.ravel()[chain ^ 1]
        assert (starts[1:] == stops[:-1]).all()
        assert all(degree[node] == 2 for node in starts[1:])
        assert starts[0] == stops[-1] or 2 not in (degree[starts[0]], degree[stops[-1]])


@settings(max_examples=40)
@given(st.integers(1, 8), st.integers(1, 8), st.integers(0, 4), st.integers(2, 60))
def test_a_hole_is_filled_if_it_has_fewer_pixels_than_the_limit(height, width, at, limit):
    mask = np.ones((14, 14), bool)
    mask[at : at + height, at : at + width] = False
    assert np.array_equal(fill_holes(mask, limit), mask | (height * width < limit))
