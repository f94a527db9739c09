"""The same town, saved as users save it, gives the same features."""

from pathlib import Path

import cv2
import geopandas
import numpy as np
import pytest
import rasterio
import rasterio.shutil
import rasterio.warp
import shapely
from affine import Affine
from pyproj import Transformer
from rasterio.vrt import WarpedVRT

from rsgeo import classify_scenes, count_objects, extract_roads
from rsgeo.metrics.lines import line_overlap
from rsgeo.metrics.points import point_overlap
from tests.support import NORTH, TOWN, UTM, WEST, rsgeo, town_pixels, write_raster

FEET = "+proj=tmerc +lon_0=15.1 +lat_0=47 +ellps=GRS80 +units=us-ft"


@pytest.fixture(scope="module")
def clean():
    return extract_roads(TOWN)


@pytest.fixture(scope="module")
def clean_trees():
    return count_objects(TOWN, classes="tree").get_coordinates().to_numpy()


def warped(crs, **options):
    with (
        rasterio.open(TOWN) as town,
        WarpedVRT(town, crs=crs, nodata=0, resampling=1, **options) as vrt,
    ):
        return write_raster("a.tif", vrt.read(), crs=crs, transform=vrt.transform, nodata=0)


def rotated():
    transform = Affine.translation(WEST + 320, NORTH - 240) @ Affine.rotation(30)
    transform @= Affine.scale(0.5, -0.5) @ Affine.translation(-800, -800)
    return warped(UTM, transform=transform, width=1600, height=1600)


def finer_with_overviews():
    values = np.stack([cv2.resize(band, None, fx=3, fy=3) for band in town_pixels()])
    with rasterio.open(write_raster("a.tif", values, 0.4 / 3, tiled=True), "r+") as dataset:
        dataset.build_overviews([2, 4, 8])
    return "a.tif"


def collared(fill):
    values = np.pad(town_pixels(), ((0, 0), (200, 200), (200, 200)), constant_values=fill)
    return write_raster("a.tif", values, transform=Affine(0.4, 0, WEST - 80, 0, -0.4, NORTH + 80))


def copied(name, **profile):
    rasterio.shutil.copy(TOWN, name, **profile)
    return name


SAVED_AS = {
    "degrees": lambda: warped("EPSG:4326"),
    "web mercator": lambda: warped("EPSG:3857"),
    "feet without a code": lambda: warped(FEET),
    "next utm zone": lambda: warped("EPSG:32632"),
    "rotated": rotated,
    "south up": lambda: write_raster(
        "a.tif", town_pixels()[:, ::-1], transform=Affine(0.4, 0, WEST, 0, 0.4, NORTH - 480)
    ),
    "finer": finer_with_overviews,
    "11 bits": lambda: write_raster("a.tif", town_pixels().astype(np.uint16) * 8, 0.4),
    "reflectance": lambda: write_raster("a.tif", town_pixels() / np.float32(700), 0.4),
    "black collar": lambda: collared(0),
    "white collar": lambda: collared(255),
    "signed": lambda: write_raster(
        "a.tif", (town_pixels() * np.int32(257) - 32768).astype(np.int16), 0.4
    ),
    "oblong": lambda: write_raster(
        "a.tif", town_pixels().repeat(2, axis=2), transform=Affine(0.2, 0, WEST, 0, -0.4, NORTH)
    ),
    "cog": lambda: copied("a.tif", driver="COG", compress="jpeg", quality=95),
    "jpeg 2000": lambda: copied("a.jp2", driver="JP2OpenJPEG", quality=50),
    "vrt": lambda: copied("a.vrt", driver="VRT"),
    "jpeg with a world file": lambda: copied("a.jpg", driver="JPEG", quality=95, worldfile=True),
    "png": lambda: write_raster("a.png", town_pixels(), 0.4),
}


@pytest.mark.parametrize("variant", SAVED_AS)
def test_the_same_scene_gives_the_same_roads_and_trees(variant, clean, clean_trees):
    path = SAVED_AS[variant]()
    roads = extract_roads(path)
    with rasterio.open(path) as dataset:
        assert roads.crs.equals(dataset.crs)
    lines = np.asarray(roads.to_crs(UTM).geometry)
    assert line_overlap(lines, np.asarray(clean.geometry), tolerance=2).f1 > 0.96
    assert roads.length_m.sum() == pytest.approx(shapely.length(lines).sum(), rel=0.005)
    trees = count_objects(path, classes="tree").to_crs(UTM).get_coordinates().to_numpy()
    assert point_overlap(trees, clean_trees, 3).f1 > 0.89


@pytest.mark.parametrize("variant", ["degrees", "rotated", "11 bits", "white collar"])
def test_the_same_scene_gives_the_same_cells(variant):
    cells, expected = classify_scenes(SAVED_AS[variant]()).to_crs(UTM), classify_scenes(TOWN)
    cells = cells[cells.covered > 0.02]
    assert cells.bounds.to_numpy() == pytest.approx(expected.bounds.to_numpy(), abs=0.01)
    is_sure = expected.score.to_numpy() > 0.6
    assert cells.label[is_sure].tolist() == expected.label[is_sure].tolist()


def test_one_grey_band_still_shows_the_roads(clean):
    roads = extract_roads(write_raster("a.tif", town_pixels().mean(axis=0).astype(np.uint8), 0.4))
    assert line_overlap(np.asarray(roads.geometry), np.asarray(clean.geometry)).recall > 0.95


def test_a_scene_across_the_antimeridian_stays_in_one_piece(clean):
    east, south = 0.4 / 111_320 / np.cos(np.radians(17)), 0.4 / 110_680
    transform = Affine(east, 0, 180 - 800 * east, 0, -south, -17)
    roads = extract_roads(
        write_raster("a.tif", town_pixels(), crs="EPSG:4326", transform=transform)
    )
    assert roads.length_m.sum() == pytest.approx(clean.length_m.sum(), rel=0.03)
    assert roads.total_bounds[[0, 2]] == pytest.approx([180, 180], abs=0.004)
    rsgeo("roads", "a.tif", "-o", "r.gpkg", "--mask", "m.tif")
    with rasterio.open("m.tif") as mask:
        middles = shapely.line_interpolate_point(np.asarray(roads.geometry), 0.5, normalized=True)
        assert mask.bounds.right - mask.bounds.left < 0.01
        assert np.percentile(list(mask.sample(shapely.get_coordinates(middles))), 20) > 0.5


@pytest.mark.parametrize(
    "words",
    [["r.gpkg", "--out-crs", "EPSG:4326"], ["r.fgb", "--out-crs", "EPSG:3857"], ["r.geojson"]],
)
def test_no_line_spans_the_world_when_it_is_reprojected_across_the_antimeridian(words):
    (x,), (y,) = rasterio.warp.transform("EPSG:4326", "EPSG:32760", [180], [-17])
    transform = Affine(0.4, 0, x - 250, 0, -0.4, y)
    write_raster("a.tif", town_pixels(), crs="EPSG:32760", transform=transform)
    rsgeo("roads", "a.tif", "--model", "fast", "-o", *words)
    lines = geopandas.read_file(words[0], layer=0).explode()
    world = 360 if lines.crs.is_geographic else 4e7
    assert len(lines) > 10 and (lines.bounds.maxx - lines.bounds.minx).max() < world / 1000


def test_an_open_dataset_works_and_stays_open(clean):
    with rasterio.open(TOWN) as town, WarpedVRT(town) as virtual:
        assert extract_roads(town).equals(clean)
        assert len(extract_roads(virtual)) == len(clean)
        assert not town.closed


def test_an_area_of_interest_bounds_the_roads(clean):
    area = shapely.box(WEST + 200, NORTH - 400, WEST + 450, NORTH - 150)
    to_degrees = Transformer.from_crs(UTM, 4326, always_xy=True).transform
    in_degrees = shapely.transform(area, to_degrees, interleaved=False)
    Path("area.geojson").write_text(shapely.to_geojson(in_degrees))
    for aoi in (area.bounds, "area.geojson"):
        roads = extract_roads(TOWN, aoi=aoi)
        assert roads.within(area.buffer(2)).all()
        assert roads.length.sum() == pytest.approx(clean.clip(area).length.sum(), rel=0.03)
