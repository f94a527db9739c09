import numpy as np
import pytest
import shapely
from affine import Affine
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod, Transformer
from rasterio.io import MemoryFile

from rsgeo.raster.box import Box
from rsgeo.raster.ground import ground_grid
from rsgeo.raster.reader import GridReader
from rsgeo.raster.source import open_source
from tests.support import UTM, write_raster


@given(
    longitude=st.floats(-180, 180),
    latitude=st.floats(-75, 75),
    crs=st.sampled_from(["EPSG:4326", "EPSG:3857", "EPSG:6933"]),
    degrees=st.sampled_from([0, 30, 90, 200]),
    oblong=st.sampled_from([1, 1.5, -1]),
)
def test_grid_has_true_metres_and_covers_the_source(longitude, latitude, crs, degrees, oblong):
    x, y = Transformer.from_crs(4326, crs, always_xy=True).transform(longitude * 0.999, latitude)
    size = 6e-6 if crs == "EPSG:4326" else 0.7
    transform = (
        Affine.translation(x, y) @ Affine.rotation(degrees) @ Affine.scale(size, -size * oblong)
    )
    profile = {"width": 90, "height": 70, "count": 1, "dtype": "uint8", "crs": crs}
    with MemoryFile() as file, file.open(driver="GTiff", transform=transform, **profile) as dataset:
        dataset.write(np.full((1, 70, 90), 100, np.uint8))
        source = open_source(dataset)
        grid = ground_grid(source, 1.0)
        valid = GridReader(source, grid).read(grid.box).valid
    to_degrees = Transformer.from_crs(grid.crs, 4326, always_xy=True)
    for end in ((100, 0), (0, 100)):
        ends = [to_degrees.transform(*(grid.transform @ at)) for at in ((0, 0), end)]
        assert Geod(ellps="WGS84").inv(*ends[0], *ends[1])[2] == pytest.approx(100, rel=0.02)
    corners = transform @ (np.array([0, 90, 90, 0]), np.array([0, 0, 70, 70]))
    corners = Transformer.from_crs(crs, 4326, always_xy=True).transform(*corners)
    area = abs(Geod(ellps="WGS84").polygon_area_perimeter(*corners)[0])
    assert valid.sum() == pytest.approx(area, rel=0.06)


def test_pixels_that_fit_are_read_unchanged():
    values = np.random.default_rng(0).integers(10, 245, (3, 70, 90), np.uint8)
    source = open_source(write_raster("a.tif", values))
    grid = ground_grid(source, 1.0)
    assert grid.crs == UTM
    assert (GridReader(source, grid).read(grid.box).rgb == values).all()


@pytest.mark.parametrize("gsd", [0.13, 0.6, 2.2])
def test_a_pixel_does_not_depend_on_the_box_that_reads_it(gsd):
    values = np.random.default_rng(0).integers(10, 245, (3, 700, 700), np.uint8)
    source = open_source(write_raster("a.tif", values, gsd))
    reader = GridReader(source, ground_grid(source, 1.0))
    whole, part = Box(-5, -5, 100, 100), Box(33, 41, 80, 90)
    difference = reader.read(whole).rgb[:, *part.within(whole)] - reader.read(part).rgb.astype(int)
    assert np.abs(difference).max() <= 1


@pytest.mark.parametrize("gsd", [0.05, 0.3, 0.6, 2.0])
def test_resampling_moves_nothing(gsd):
    side = round(60 / gsd)
    values = np.full((side, side), 20, np.uint8)
    values[round(18 / gsd) : round(24 / gsd), round(36 / gsd) : round(42 / gsd)] = 220
    source = open_source(write_raster("a.tif", values, gsd))
    grid = ground_grid(source, 1.0)
    rows, columns = np.nonzero(GridReader(source, grid).read(grid.box).rgb[0] > 120)
    assert (
        shapely.Point(columns.mean() + 0.5, rows.mean() + 0.5).distance(shapely.Point(39, 21)) < 0.3
    )
