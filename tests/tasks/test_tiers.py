"""`--model best` and `--model fast`."""

import pytest

import rsgeo as library
from rsgeo.tasks import long_runs, task_specs
from rsgeo.tasks.count.choose import choose_models
from tests.support import refusal, rsgeo, rsgeo_json, town_pixels, write_raster

TIERS = {name: spec.tiers for name, spec in task_specs().items() if spec.tiers}


@pytest.fixture
def corner():
    return write_raster("a.tif", town_pixels()[:, 300:700, 300:700], gsd=0.4)


@pytest.mark.parametrize("tier", ["best", "fast"])
@pytest.mark.parametrize("task", TIERS)
def test_each_task_runs_each_tier(corner, task, tier):
    result = rsgeo_json(task, corner, "-o", "a.gpkg", "--model", tier)
    assert result["model"] == ", ".join(TIERS[task][tier])


def test_python_takes_a_tier(corner):
    assert library.extract_roads(corner, model="fast").attrs["rsgeo_model"] == "roads-fast"


def test_each_class_is_counted_once():
    classes = [name for choice in choose_models("best", []) for name in choice.classes]
    assert sorted(classes) == ["building", "large-vehicle", "ship", "small-vehicle", "tree"]


def test_a_tier_lists_its_models():
    cards = rsgeo_json("models", "fast")
    assert {card["task"] for card in cards} == set(TIERS)
    assert all("fast" in card["tiers"] for card in cards)


@pytest.mark.parametrize(
    "task", [task for task in TIERS if TIERS[task]["fast"] != TIERS[task]["best"]]
)
def test_only_a_long_run_says_how_long_fast_would_take(corner, monkeypatch, task):
    words = [task, corner, "-o", "a.gpkg", "--overwrite", "--device", "cpu", "--model"]
    assert "will take" not in rsgeo(*words, "best").stderr
    monkeypatch.setattr(long_runs, "LONG_SECONDS", 0)
    assert "The model 'fast' would take" in rsgeo(*words, "best").stderr
    said = rsgeo(*words, "fast").stderr
    assert "will take" in said and "would take" not in said


@pytest.mark.parametrize("gap", ["-1", "900", "nan"])
def test_a_senseless_longest_gap_is_refused(corner, gap):
    assert "200" in refusal("roads", corner, "-o", "a.gpkg", "--max-gap", gap, expect=2)
