"""Files that GDAL opens without complaint, and that would give a wrong result or none."""

import os
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pytest
import rasterio
from hypothesis import given, settings
from hypothesis import strategies as st
from rasterio.transform import from_origin

from rsgeo.errors import RasterError
from rsgeo.raster.land import as_cells, land_pixels
from rsgeo.raster.mosaic import open_imagery
from rsgeo.raster.source import open_source
from rsgeo.raster.stretch import Stretch, fit_stretch
from rsgeo.vector.aoi import open_reader
from tests.support import UTM, cut_into_tiles, refusal, rsgeo, rsgeo_json, town_pixels, write_raster

TOWN = town_pixels()[:, ::2, ::2][:, :480, :480]
COUNTS = 250 + (TOWN / 255) ** 1.5 * 2600 + np.random.default_rng(0).normal(0, 4, TOWN.shape)


def read(path, pixel_m=1.0, **options):
    with open_reader(open_imagery(path, **options), pixel_m) as reader:
        return reader.read(reader.grid.box)


def stretched(values):
    return fit_stretch(as_cells(values, np.ones(values.shape[1:], bool))).apply(COUNTS).astype(int)


@settings(max_examples=40)
@given(
    st.sampled_from(
        [
            (9000, 400),
            (7000, 900),
            (200, 20),
            (4500, 150),
            (280, 5),
            (65535, 0),
            (4095, 0),
            (-5555, 0),
            (1, 0),
        ]
    ),
    st.integers(5, 1100) | st.just(20 * COUNTS.shape[1]),
    st.integers(0, 99),
)
def test_cloud_snow_sea_and_fill_leave_the_stretch_of_the_land_alone(cover, rows, seed):
    other = np.random.default_rng(seed).normal(*cover, (1, rows, 480)).repeat(3, axis=0)
    difference = stretched(np.concatenate([COUNTS, other], axis=1)) - stretched(COUNTS)
    assert np.abs(difference).mean() < 3


def test_rippled_shallows_as_bright_as_the_land_do_not_pass_for_it():
    sea = np.random.default_rng(0).normal(1200, 160, (1, 20 * COUNTS.shape[1], 480)).repeat(3, 0)
    cells = as_cells(values := np.concatenate([COUNTS, sea], axis=1), values[0] > 0)
    assert land_pixels(cells).min() < np.percentile(COUNTS, 1)


@pytest.mark.parametrize("value", [-32768, -1e6, 65535])
def test_stripes_of_fill_or_saturation_leave_the_stretch_alone(value):
    striped = COUNTS.copy()
    striped[:, ::12] = value
    assert np.abs(stretched(striped) - stretched(COUNTS)).mean() < 3


@pytest.mark.parametrize("fill", [-999, -9999, 0, -3.4e38])
def test_an_undeclared_fill_anywhere_is_no_imagery(fill):
    values = (COUNTS / 1e4).astype(np.float32)
    clean = read(write_raster("clean.tif", values))
    values[:, 200:260, 100:180] = fill
    holed = read(write_raster("a.tif", values))
    assert np.array_equal(holed.valid, values[0] != np.float32(fill))
    assert np.abs(holed.rgb.astype(int) - clean.rgb)[:, holed.valid].mean() < 2


def test_nodata_and_stretch_can_be_given_and_info_shows_them():
    values = COUNTS.astype(np.uint16)
    values[:, 200:260, 100:180] = 777
    pixels = read(write_raster("a.tif", values), nodata=777, stretch=(0, 2550))
    assert not pixels.valid[200:260, 100:180].any()
    assert np.abs(pixels.rgb[:, :100] - values[:, :100].clip(max=2550) / 10).max() <= 0.51
    shown = rsgeo(
        "info", "a.tif", "--nodata", 777, "--stretch", "0,2550", "--model", "trees-fast"
    ).stdout
    assert "your nodata 777" in shown and "0 to 2550" in shown
    assert "--stretch" in refusal("info", "a.tif", "--stretch", "9,3")


@pytest.mark.parametrize(
    "others",
    [{"hillshade": TOWN[0]}, {"last_year": TOWN[:, ::-1]}],
    ids=["grey", "another picture"],
)
def test_rasters_of_the_same_ground_are_no_mosaic(others):
    for name, values in ({"ortho": TOWN} | others).items():
        write_raster(f"survey/{name}.tif", values)
    with pytest.raises(RasterError, match=next(iter(others))):
        open_imagery("survey")


def test_a_file_for_each_band_is_no_mosaic():
    for name, band in zip("rgb", TOWN, strict=True):
        write_raster(f"bands/{name}.tif", band)
    with pytest.raises(RasterError, match="not tiles of one picture"):
        open_imagery("bands")


def test_a_copy_and_neighbours_in_one_frame_are_a_mosaic():
    left = np.arange(480) < 240
    for name, values in {"a": TOWN * left, "b": TOWN * ~left, "c": TOWN * left}.items():
        write_raster(f"tiles/{name}.tif", values, nodata=0)
    assert read("tiles").valid.all()


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (("Blue (450-510 nm)", "Green band", "Band 3 - RED", "NIR"), (3, 2, 1)),
        (("B02", "B03", "B04", "B08"), (3, 2, 1)),
        (("RedEdge", "B", "G", "R"), (4, 3, 2)),
        (("B2", "B3", "B4"), (3, 2, 1)),
        (("blueband", "560 nm", "630-690 nm"), (3, 2, 1)),
        (("coastal_2021_1", "coastal_2021_2", "coastal_2021_3"), (1, 2, 3)),
        (("B8", "B4", "B3"), r"bands=\[2, 3, 3"),
        (("Band 1", "Band 2", "Band 3"), (1, 2, 3)),
        (("NIR", "Red", "Green"), r"bands=\[2, 3, 3"),
        (("green", "red", "near infrared"), r"bands=\[2, 1, 1"),
    ],
)
def test_band_descriptions_are_read_as_people_write_them(names, expected):
    path = write_raster("a.tif", np.concatenate([TOWN, TOWN])[: len(names), :64, :64])
    with rasterio.open(path, "r+") as dataset:
        dataset.descriptions = names
    if isinstance(expected, tuple):
        assert open_imagery(path).bands.indexes == expected
    else:
        with pytest.raises(RasterError, match=f"{names[0]}.*{expected}"):
            open_imagery(path)


@pytest.mark.parametrize(("name", "driver"), [("a.img", "ENVI"), ("a.bil", "EHdr")])
def test_a_truncated_raw_file_is_refused(name, driver):
    assert read(write_raster(name, TOWN, driver=driver)).valid.all()
    os.truncate(name, TOWN.size * 9 // 10)
    with pytest.raises(RasterError, match="truncated"):
        open_imagery(name)


def test_a_kmz_overlay_and_a_zip_open():
    cv2.imwrite("a.png", TOWN.transpose(1, 2, 0))
    sides = "<west>15</west><south>47</south><east>15.006</east><north>47.004</north>"
    overlay = f"<Icon><href>a.png</href></Icon><LatLonBox>{sides}</LatLonBox>"
    with zipfile.ZipFile("a.kmz", "w") as kmz:
        kmz.writestr("doc.kml", f"<kml><GroundOverlay>{overlay}</GroundOverlay></kml>")
        kmz.write("a.png")
    assert read("a.kmz").valid.mean() > 0.9
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write(write_raster("a.tif", TOWN), "product/a.tif")
        archive.write("a.png")
    assert np.array_equal(read("a.zip").rgb, TOWN)
    assert Path("a.zip").absolute() in open_imagery("a.zip").files


@pytest.mark.parametrize("name", ["a.ecw", "a.sid"])
def test_a_closed_format_says_how_to_convert_it(name):
    Path(name).write_bytes(b"e\x02" * 99)
    assert "GeoTIFF" in refusal("info", name)


def test_a_picture_of_the_world_is_too_coarse():
    write_raster("a.tif", TOWN[:, :180, :360], crs=4326, transform=from_origin(-180, 90, 1, 1))
    assert "too coarse" in refusal("info", "a.tif")


def test_a_raster_past_the_limits_runs_within_an_area():
    write_raster("a.tif", TOWN)
    bands = "".join(
        f"""<VRTRasterBand dataType="Byte" band="{n}"><SimpleSource>
        <SourceFilename>a.tif</SourceFilename>
        <SourceBand>{n}</SourceBand><SrcRect xOff="0" yOff="0" xSize="480"
        ySize="480"/><DstRect xOff="20000000" yOff="20000000" xSize="480" ySize="480"/>
        </SimpleSource></VRTRasterBand>"""
        for n in (1, 2, 3)
    )
    Path("world.vrt").write_text(
        f"""<VRTDataset rasterXSize="40000000" rasterYSize="40000000"><SRS>EPSG:3857</SRS>
        <GeoTransform>-2e7, 1, 0, 2e7, 0, -1</GeoTransform>{bands}</VRTDataset>"""
    )
    words = ["roads", "world.vrt", "-o", "r.gpkg", "--model", "fast"]
    assert "--aoi" in refusal(*words)
    assert rsgeo_json(*words, "--aoi", "0,-480,480,0")["length_km"] > 1


def test_crs_and_gsd_are_used_if_the_file_places_nothing_and_else_mentioned():
    write_raster("site.tif", TOWN, crs='LOCAL_CS["site",UNIT["metre",1]]')
    write_raster("wrong.tif", TOWN, crs=4326)
    for name in ("site.tif", "wrong.tif"):
        assert open_imagery(name, crs=UTM).georeference.crs == UTM
    write_raster("a.tif", TOWN)
    words = ["info", "a.tif", "--model", "trees-fast"]
    assert "--crs has no effect" in rsgeo(*words, "--crs", "EPSG:32634").stderr
    assert "--gsd has no effect" in rsgeo(*words, "--gsd", 0.3).stderr
    assert not rsgeo(*words, "--crs", UTM, "--gsd", 1).stderr


def test_a_nodata_value_that_cannot_occur_is_mentioned(caplog):
    path = write_raster("a.tif", town_pixels()[:, :50, :50])
    open_source(path, nodata=255)
    assert not caplog.text
    open_source(path, nodata=-9999)
    assert "nodata= has no effect" in caplog.text


def test_a_coarse_satellites_raw_bytes_are_stretched_and_a_finished_picture_is_not():
    raw = (TOWN * 0.3 + np.array([25, 38, 55])[:, None, None]).astype(np.uint8)
    landsat = write_raster("landsat.tif", raw, gsd=30)
    for imagery in (landsat, cut_into_tiles(landsat, "tiles", 240)):
        shown = read(imagery, 30).rgb
        assert np.ptp(np.percentile(shown, (1, 99), axis=(1, 2)), axis=0).min() > 120
    finished, dull = write_raster("a.tif", TOWN, gsd=30), write_raster("b.tif", raw, gsd=1)
    assert open_imagery(finished).stretch == Stretch()
    assert open_imagery(dull).stretch.black == (0,)  # one for all bands, so its colours stay
