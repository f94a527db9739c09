from itertools import product
from pathlib import Path

import geopandas
import numpy as np
import pytest
import shapely

from rsgeo.data.chips import drawn_area
from rsgeo.data.examples import Example, find_examples
from rsgeo.data.hold_out import hold_out
from rsgeo.data.pack import FOREGROUND, Chip
from rsgeo.raster.ground import ground_grid
from rsgeo.raster.source import open_source
from tests.support import UTM, on_map, write_picture, write_raster


def splits_by_row(names):
    pairs = []
    for row, column in product(names, names[:3]):
        path = Path(f"scene_{row}_{column}.png")
        write_picture(path, np.zeros((3, 64, 64), np.uint8))
        chip = Chip(np.zeros((64, 64, 3), np.uint8), np.full((64, 64), FOREGROUND, np.uint8))
        pairs.append((Example(path, path, Path(), None), chip))
    found = {}
    for example, chip in hold_out(iter(pairs), [example for example, _ in pairs]):
        found.setdefault(int(example.image.stem.split("_")[1]), set()).add(chip.split)
    return [found.get(row) for row in names]


@pytest.mark.parametrize(("step", "left_out"), [(64, 0), (32, 1), (16, 3), (1, 1)])
def test_tiles_without_georeferencing_that_may_overlap_val_are_not_trained_on(step, left_out):
    splits = splits_by_row(range(0, 8 * step, step))
    assert splits == [{"train"}] * (7 - left_out) + [None] * left_out + [{"val"}]


@pytest.mark.parametrize(
    ("tiles", "side", "is_whole"), [(10, 200, True), (3, 200, False), (10, 900, False)]
)
def test_only_the_small_tiles_of_a_data_set_are_labelled_whole(tiles, side, is_whole):
    points = shapely.points([(20, 20), (30, 20), (20, 30)])
    for number in range(tiles):
        write_raster(f"{number}.tif", np.full((side, side), 90, np.uint8))
        geopandas.GeoSeries(on_map(points), crs=UTM).to_file(f"{number}.geojson")
    example = find_examples([Path()], of_objects=True)[0]
    grid = ground_grid(open_source(example.image), 1.0)
    assert (drawn_area(points, grid, example).area == side**2) == is_whole
