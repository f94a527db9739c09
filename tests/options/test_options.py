import ast
import pickle
import re

import numpy as np
import pyproj
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rsgeo
from rsgeo.messages import as_flag, in_dialog, option, shell_words, spelled
from rsgeo.tasks import task_specs
from rsgeo.tasks.roads.spec import RoadOptions, RoadTrainOptions
from tests import support
from tests.support import ROOT, refusal, town_pixels, write_raster

SOURCES = sorted((ROOT / "rsgeo").rglob("*.py"))


def test_an_error_names_an_option_as_the_caller_spells_it():
    write_raster("a.tif", town_pixels()[:, :99, :99], crs=None)
    assert "as in --crs EPSG:32633" in refusal("roads", "a.tif", "-o", "a.gpkg")
    with pytest.raises(rsgeo.RsgeoError, match="as in crs='EPSG:32633'") as caught:
        rsgeo.run("roads", "a.tif")
    assert caught.value.options == pickle.loads(pickle.dumps(caught.value)).options == ("crs",)


def test_so_does_a_warning(caplog):
    path = write_raster("a.tif", town_pixels()[:, :99, :99])
    rsgeo.extract_roads(path, model="fast", tolerance=3)
    assert "tolerance= has no effect without a layer as against=" in caplog.text
    said = support.rsgeo("roads", path, "-o", "a.gpkg", "--model=fast", "--tolerance=3").stderr
    assert "--tolerance has no effect without a layer as --against" in said


@given(st.text(st.characters(exclude_categories=["Cn"])))
def test_a_users_own_text_is_never_taken_for_an_option(text):
    template = f"{text} --crs {{crs}} {option('classes', 'tree')}"
    assert spelled(template) == f"{text} --crs {{crs}} classes='tree'"
    assert spelled(template, as_flag) == f"{text} --crs {{crs}} --class tree"
    labelled = in_dialog({"classes": "Classes"}, template)
    assert labelled.endswith('"Classes" = tree')


def test_every_option_that_a_message_names_exists_and_none_is_written_as_a_flag():
    commands = [
        c for spec in task_specs().values() for c in (spec.predict, spec.train, spec.evaluate)
    ]
    names = {each.name for command in commands for each in command.options.declared()}
    for file in (file for file in SOURCES if file.parent.name != "cli"):
        text = file.read_text("utf-8")
        assert set(re.findall(r"""\boption\(['"](\w+)""", text)) <= names, file
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Raise):
                assert not re.search(r"[ '(]--[a-z]", ast.unparse(node)), file


def test_python_values_and_the_shells_text_give_the_same_options():
    python = {"bands": np.array([3, 2, 1]), "aoi": np.array([0, 1, 2.5, 3]), "crs": 32633, "gsd": 1}
    shell = {"bands": "3,2,1", "aoi": "0.0,1.0,2.5,3.0", "crs": "EPSG:32633", "gsd": "1"}
    assert RoadOptions.parse(python) == RoadOptions.parse(shell)
    assert pyproj.CRS(RoadOptions.parse({"crs": pyproj.CRS(32633)}).crs) == pyproj.CRS(32633)
    options = RoadTrainOptions.parse({"output": "a.onnx", "gsd": {"": 1, "north": 0.5}})
    assert options == RoadTrainOptions.parse({"output": "a.onnx", "gsd": shell_words(options.gsd)})


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"treshold": 0.5}, "Did you mean threshold="),
        ({"threshold": 2}, "threshold=: 2 is not above 0 and below 1"),
        ({"workers": 1.5}, "not a whole number"),
        ({"bands": "rgb"}, "such as 3,2,1"),
        ({"tta": "no"}, "True or False"),
        ({"zones": {"a": 1}}, "a path, a GeoDataFrame or a shapely geometry"),
        ({"output": "roads.txt"}, r"end the name in \.gpkg"),
    ],
)
def test_a_wrong_option_is_refused_with_advice(options, advice):
    with pytest.raises(rsgeo.RsgeoError, match=advice):
        rsgeo.run("roads", "unread.tif", **options)


def test_a_forgotten_task_is_refused_with_the_list_of_tasks():
    with pytest.raises(rsgeo.RsgeoError, match=r"Name one of these first: .*roads"):
        rsgeo.run("city.tif", "roads")


def test_a_dialog_gets_no_advice_about_options_that_it_has_no_field_for():
    advice = f"a.tif is odd. Give {option('crs')}. Or try {option('out_dir')} for one each."
    assert in_dialog({"crs": "CRS"}, advice) == 'a.tif is odd. Give "CRS".'
