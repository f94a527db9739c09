import numpy as np
import pytest
import rasterio

from rsgeo.errors import RasterError
from rsgeo.raster.source import open_source
from rsgeo.vector.aoi import open_reader
from tests.support import town_pixels, write_raster

PICTURE = np.random.default_rng(0).integers(5, 250, (3, 80, 80), np.uint8)
LEFT = np.broadcast_to(np.arange(80) < 30, (80, 80))


def read(path, **options):
    with open_reader(open_source(path, **options), 1.0) as reader:
        return reader.read(reader.grid.box)


def test_three_untagged_bands_are_rgb_and_one_is_grey():
    assert (read(write_raster("a.tif", PICTURE, photometric="minisblack")).rgb == PICTURE).all()
    assert (read(write_raster("b.tif", PICTURE[0])).rgb == PICTURE[0]).all()


def test_colour_tags_give_the_order():
    path = write_raster("a.tif", PICTURE[::-1], colours=["blue", "green", "red"])
    assert (read(path).rgb == PICTURE).all()


def test_a_palette_is_looked_up():
    path = write_raster("a.tif", LEFT.astype(np.uint8))
    with rasterio.open(path, "r+") as dataset:
        dataset.write_colormap(1, {0: (10, 20, 30, 255), 1: (200, 100, 50, 255)})
    assert read(path).rgb[:, 0, [0, -1]].T.tolist() == [[200, 100, 50], [10, 20, 30]]


def test_untagged_multispectral_bands_need_the_option():
    path = write_raster("a.tif", np.concatenate([PICTURE, PICTURE, PICTURE[:2]]).astype(np.uint16))
    with pytest.raises(RasterError, match=r"bands=.*5,3,2"):
        read(path)
    with pytest.raises(RasterError, match="from 1 to 8"):
        read(path, bands=[9, 3, 2])
    assert (read(path, bands=[4, 2, 3]).rgb == PICTURE).all()


def test_true_alpha_masks_and_infrared_does_not():
    colours = ["red", "green", "blue", "alpha"]
    alpha = np.where(LEFT, 0, 255).astype(np.uint8)
    infrared = np.where(LEFT, 0, PICTURE[1])
    for name, fourth, expected in (("a.tif", alpha, ~LEFT), ("b.tif", infrared, True)):
        path = write_raster(name, np.concatenate([PICTURE, [fourth]]), colours=colours)
        assert (read(path).valid == expected).all()


@pytest.mark.parametrize(
    ("values", "profile"),
    [
        (np.where(LEFT, 77, PICTURE), {"nodata": 77}),
        (PICTURE, {"mask": ~LEFT}),
        (np.where(LEFT, np.nan, PICTURE / 255), {}),
        (np.where(LEFT, 0, PICTURE), {}),
        (np.where(LEFT, 255, PICTURE), {}),
    ],
    ids=["nodata", "mask band", "NaN", "black collar", "white collar"],
)
def test_empty_pixels_are_found(values, profile):
    assert (read(write_raster("a.tif", values, **profile)).valid == ~LEFT).all()


def test_a_white_roof_is_ground_even_beside_a_white_collar():
    values = np.where(LEFT, 255, PICTURE)
    values[:, 20:50, 45:70] = 255
    assert (read(write_raster("a.tif", values)).valid == ~LEFT).all()


def test_nodata_in_one_band_or_a_speck_is_still_ground():
    values = PICTURE.copy()
    values[0, 20:60, 20:60] = values[:, 5:7, 5:9] = 255
    assert read(write_raster("a.tif", values, nodata=255)).valid.all()


@pytest.mark.parametrize(
    "values",
    [PICTURE.astype(np.uint16) * 8, PICTURE.astype(np.int16) * 40 - 300, PICTURE / np.float32(900)],
    ids=["11 bits", "signed", "reflectance"],
)
def test_deep_imagery_is_stretched_to_the_same_picture(values):
    assert np.abs(read(write_raster("a.tif", values)).rgb - PICTURE.astype(int)).max() <= 8


def test_a_flat_scene_is_not_stretched_into_noise():
    sea = np.random.default_rng(0).normal(400, 4, (3, 80, 80)).astype(np.uint16)
    assert read(write_raster("a.tif", sea)).rgb.std() < 6


@pytest.mark.parametrize(("dtype", "scale"), [(np.uint8, 1), (np.int16, 1), (np.uint16, 257)])
def test_haze_is_taken_out(dtype, scale):
    clear = town_pixels()[:, :300, :300]
    path = write_raster("a.tif", (clear // 2 + 110).astype(dtype) * scale)
    found = read(path).rgb
    assert np.percentile(found.min(axis=0), 0.1) < 45 and found.std() > 0.75 * clear.std()


def test_haze_stays_if_asked_for_or_if_a_part_is_clear():
    hazy = PICTURE // 2 + 110
    assert (read(write_raster("a.tif", hazy), stretch=[0, 255]).rgb == hazy).all()
    partly = np.where(LEFT, PICTURE, hazy)
    assert (read(write_raster("b.tif", partly)).rgb == partly).all()


@pytest.mark.parametrize("level", [190, 40], ids=["pale sand", "dark water"])
def test_flat_ground_is_not_taken_for_haze_or_poor_light(level):
    flat = np.random.default_rng(0).normal(level, 5, (3, 80, 80)).astype(np.uint8)
    assert (read(write_raster("a.tif", flat)).rgb == flat).all()


@pytest.mark.parametrize(("dtype", "scale"), [(np.uint8, 1), (np.uint16, 257)])
def test_an_underexposed_picture_is_brightened(dtype, scale):
    clear = town_pixels()
    found = read(write_raster("a.tif", (clear // 2).astype(dtype) * scale)).rgb
    assert found.mean() == pytest.approx(clear.mean(), rel=0.16)


def test_darkness_stays_if_asked_for_or_if_a_part_is_bright():
    dark = PICTURE // 2
    assert (read(write_raster("a.tif", dark), stretch=[0, 255]).rgb == dark).all()
    partly = np.where(LEFT, PICTURE, dark)
    assert (read(write_raster("b.tif", partly)).rgb == partly).all()


def test_an_elevation_model_is_refused_unless_its_band_is_named():
    rows, columns = np.mgrid[:200, :200]
    path = write_raster("a.tif", (300 + 20 * np.sin(rows / 40) + columns / 9).astype(np.float32))
    with pytest.raises(RasterError, match="elevation"):
        read(path)
    assert read(path, bands=[1]).valid.all()
    assert read(write_raster("b.tif", town_pixels()[1] / np.float32(255))).valid.all()


def test_a_white_collar_inside_a_thin_masked_rim_is_found():
    rim = np.pad(np.ones((78, 78), bool), 1)
    valid = read(write_raster("a.tif", np.where(LEFT, 255, PICTURE), mask=rim)).valid
    assert not valid[LEFT].any() and valid[5:-5, 35:-5].all()
