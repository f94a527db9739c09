"""A layer with many features is written in parts, and comes out the same."""

import pickle

import cv2
import geopandas
import pytest
from geopandas.testing import assert_geodataframe_equal

import rsgeo
from rsgeo.engine import blocks
from rsgeo.tasks import base
from rsgeo.tasks.buildings import find
from rsgeo.tasks.count import predict
from tests.support import EXAMPLES, TOWN


def written(task, name, **options):
    zones = EXAMPLES / "town_wards.geojson"
    result = rsgeo.run(task, TOWN, model="fast", zones=zones, output=f"{name}.gpkg", **options)
    result.write(f"{name}.geojson", preview=f"{name}.png")
    result.write(f"{name}.parquet")
    files = [geopandas.read_file(f"{name}.gpkg", layer=layer) for layer in pickled(result).layers]
    files += [geopandas.read_file(f"{name}.geojson"), geopandas.read_parquet(f"{name}.parquet")]
    return [*files, *pickled(result).layers.values()], cv2.imread(f"{name}.png")


def pickled(result):
    return pickle.loads(pickle.dumps(result))


@pytest.mark.parametrize(("task", "options"), [("buildings", {}), ("count", {"classes": "tree"})])
def test_streamed_and_held_layers_agree(task, options, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_PIXELS", 300)
    monkeypatch.setattr(find, "_STRIP_BUILDINGS", 20)
    held, held_picture = written(task, "held", **options)
    monkeypatch.setattr(base, "_MOST_HELD_FEATURES", 10)
    monkeypatch.setattr(predict, "_PART_POINTS", 30)
    streamed, picture = written(task, "streamed", **options)
    assert len(held[0]) > 100 and (picture != held_picture).mean() < 0.002
    for one, other in zip(held, streamed, strict=True):
        assert_geodataframe_equal(one, other)


def test_streamed_buildings_reach_openstreetmap(monkeypatch, tmp_path):
    monkeypatch.setattr(base, "_MOST_HELD_FEATURES", 10)
    result = rsgeo.run("buildings", TOWN, model="fast", output=tmp_path / "new.osm")
    assert (tmp_path / "new.osm").read_text().count('k="building"') == result.summary["buildings"]
