import math
import shutil
from pathlib import Path

import cv2
import geopandas
import numpy as np
import pytest
import rasterio
from rasterio.transform import from_origin
from rasterio.vrt import WarpedVRT
from rasterio.warp import transform_bounds

from rsgeo import (
    classify_scenes,
    count_objects,
    evaluate,
    extract_buildings,
    extract_roads,
    map_cover,
)
from rsgeo.metrics.lines import line_overlap
from rsgeo.models.catalogue import load_model
from tests.server import serving
from tests.support import (
    EXAMPLES,
    NORTH,
    TOWN,
    UTM,
    WEST,
    listing,
    many_towns,
    rsgeo,
    town_pixels,
    write_raster,
)

WARDS, STREETS = EXAMPLES / "town_wards.geojson", EXAMPLES / "town_roads.geojson"
HALF_WORLD = math.pi * 6378137
WMTS = """<Capabilities xmlns="http://www.opengis.net/wmts/1.0" version="1.0.0"
 xmlns:ows="http://www.opengis.net/ows/1.1"><Contents><Layer>
<ows:Identifier>town</ows:Identifier><Format>image/png</Format>
<ows:WGS84BoundingBox><ows:LowerCorner>14 47</ows:LowerCorner>
<ows:UpperCorner>16 49</ows:UpperCorner></ows:WGS84BoundingBox>
<Style isDefault="true"><ows:Identifier>default</ows:Identifier></Style>
<TileMatrixSetLink><TileMatrixSet>web</TileMatrixSet></TileMatrixSetLink>
<ResourceURL format="image/png" resourceType="tile"
 template="http://{address}/{{TileMatrix}}/{{TileCol}}/{{TileRow}}.png"/>
</Layer><TileMatrixSet><ows:Identifier>web</ows:Identifier>
<ows:SupportedCRS>EPSG:3857</ows:SupportedCRS><TileMatrix><ows:Identifier>{zoom}</ows:Identifier>
<ScaleDenominator>{scale}</ScaleDenominator><TopLeftCorner>-{edge} {edge}</TopLeftCorner>
<TileWidth>256</TileWidth><TileHeight>256</TileHeight>
<MatrixWidth>{tiles}</MatrixWidth><MatrixHeight>{tiles}</MatrixHeight>
</TileMatrix></TileMatrixSet></Contents></Capabilities>"""


def extent(west, south, east, north):
    return f"{west},{east},{south},{north} [{UTM}]"


def test_each_task_gives_the_features_of_the_command_line(qgis):
    folder = Path("Straßen & Plätze [neu]").resolve()
    folder.mkdir()
    raster, box = (
        shutil.copy(TOWN, folder / "-Städtchen.tif"),
        (WEST, NORTH - 200, WEST + 200, NORTH),
    )
    cases = {
        "roads": ({"AGAINST": STREETS}, extract_roads(TOWN, against=STREETS)),
        "count": (
            {"CLASSES": ["tree", "building"], "EXTENT": extent(*box)},
            count_objects(TOWN, classes=["tree", "building"], aoi=box),
        ),
        "classify": ({"CELL": 200, "MODEL": "scenes-fast"}, classify_scenes(TOWN, cell=200)),
    }
    for task, (parameters, expected) in cases.items():
        results = qgis.run(
            f"rsgeo:{task}", INPUT=raster, OUTPUT=folder / f"{task} ü.gpkg", **parameters
        )
        found = geopandas.read_file(results["OUTPUT"], layer=0)
        assert len(found) and found.geom_equals(expected).all()
        assert found.score.tolist() == expected.score.tolist()


@pytest.mark.parametrize(
    "task",
    ["roads", *(pytest.param(task, marks=pytest.mark.slow) for task in ("count", "classify"))],
)
def test_fine_tuning_gives_a_model_of_the_users_classes(qgis, task):
    pytest.importorskip("torch")
    cells = classify_scenes(TOWN, cell=100)
    cells.assign(kind=["Süd", "Nord"] * (len(cells) // 2) + ["Süd"] * (len(cells) % 2)).to_file(
        "cells.gpkg"
    )
    parameters, classes = {
        "roads": ({"LABELS": STREETS}, ["road"]),
        "count": (
            {"LABELS": EXAMPLES / "town_objects.geojson", "CLASS": "thing", "MODEL": "trees-fast"},
            ["thing"],
        ),
        "classify": (
            {"LABELS": Path("cells.gpkg").resolve(), "CLASS_FIELD": "kind"},
            ["Nord", "Süd"],
        ),
    }[task]
    output = Path("mein Modell.onnx").resolve()
    results = qgis.run(
        f"rsgeo:finetune_{task}", INPUT=TOWN, MINUTES=0.02, OUTPUT=output, **parameters
    )
    assert "After" in results["SUMMARY"] and ("Before" in results["SUMMARY"] or task != "roads")
    assert load_model(output, task).card.classes == classes
    if task == "roads":
        assert "my-roads-1" in qgis.process("help", "rsgeo:roads").stdout
        scored = qgis.run(
            "rsgeo:evaluate_roads",
            INPUT=TOWN,
            LABELS=STREETS,
            MODEL="my-roads-1",
            OUTPUT="TEMPORARY_OUTPUT",
        )
        assert "F1" in scored["SUMMARY"]
        for name, problem in {
            "My-Roads-1": "already",
            "fast": "already",
            "../up": "letters",
        }.items():
            words = [f"INPUT={TOWN}", f"LABELS={STREETS}", f"NAME={name}"]
            assert problem in qgis.process("run", "rsgeo:finetune_roads", "--", *words).stderr


def test_a_users_models_give_the_same_polygons_as_in_python(qgis):
    houses_model, cover_model = (load_model(name).path for name in ("buildings-best", "cover-best"))
    box = (WEST, NORTH - 200, WEST + 200, NORTH)
    cases = {"buildings": (houses_model, extract_buildings), "cover": (cover_model, map_cover)}
    for task, (model, function) in cases.items():
        output = Path(f"{task}.gpkg").resolve()
        results = qgis.run(
            f"rsgeo:{task}", INPUT=TOWN, MODEL_FILE=model, EXTENT=extent(*box), OUTPUT=output
        )
        found = geopandas.read_file(results["OUTPUT"], layer=task)
        assert len(found) and found.geom_equals(function(TOWN, model=model, aoi=box)).all()


def test_evaluating_scores_a_model_or_a_layer_and_maps_the_errors(qgis):
    output = Path("errors.gpkg").resolve()
    results = qgis.run(
        "rsgeo:evaluate_roads", INPUT=TOWN, LABELS=STREETS, MODEL="fast", OUTPUT=output
    )
    (figures,) = evaluate("roads", TOWN, labels=STREETS, model="fast").scores.values()
    assert f"{figures['line_f1']:.3f}" in results["SUMMARY"]
    assert "matched" in set(geopandas.read_file(output, layer="errors").outcome)

    objects, plot = EXAMPLES / "town_objects.geojson", Path("plot.png").resolve()
    geopandas.read_file(objects)[4:].to_file(found := Path("found.gpkg").resolve())
    qgis.run("rsgeo:evaluate_count", RESULT=found, LABELS=objects, OUTPUT=output, PLOT=plot)
    assert (geopandas.read_file(output, layer="errors").outcome == "missed").sum() == 4
    assert plot.exists()


def test_labels_with_other_class_names_are_read_through_a_table(qgis):
    objects = geopandas.read_file(EXAMPLES / "town_objects.geojson")
    trees = objects[objects["class"] == "tree"]
    trees.to_file(found := Path("found.gpkg").resolve())
    trees.assign(**{"class": "oak"}).to_file(labels := Path("oaks.gpkg").resolve())
    given = {"RESULT": found, "LABELS": labels, "OUTPUT": Path("errors.gpkg").resolve()}
    qgis.run("rsgeo:evaluate_count", **given, PLOT=Path("a.png").resolve(), RENAME="oak,tree")
    assert set(geopandas.read_file("errors.gpkg", layer="errors").outcome) == {"matched"}


def test_earlier_imagery_is_compared_with(qgis):
    earlier = shutil.copy(TOWN, Path("earlier.tif").resolve())
    output = Path("roads.gpkg").resolve()
    results = qgis.run("rsgeo:roads", INPUT=TOWN, EARLIER=earlier, MODEL="fast", OUTPUT=output)
    assert "0.00 km new" in results["SUMMARY"] and results["MISSING_OUTPUT"].endswith("=missing")


def test_a_failure_is_told_in_the_cores_own_words(qgis):
    coarse = write_raster("coarse.tif", np.full((50, 50), 90, np.uint8), gsd=10).resolve()
    result = qgis.process("run", "rsgeo:roads", "--", f"INPUT={coarse}", "OUTPUT=TEMPORARY_OUTPUT")
    assert result.returncode and "pixels of 10 m, and 2.5 m or finer" in result.stderr
    assert "Traceback" not in result.stderr


def test_a_message_names_the_dialogs_field_and_that_field_mends_it(qgis):
    bare = write_raster("bare.tif", town_pixels()[:, 400:800, 500:900], 0.4, crs=None).resolve()
    geopandas.read_file(STREETS).to_file(output := Path("mine.gpkg").resolve(), layer="roads")
    words = ["run", "rsgeo:roads", "--", f"INPUT={bare}", f"OUTPUT={output}", "MODEL=fast"]
    assert '"CRS, if the file has none" = EPSG:32633' in qgis.process(*words).stderr
    assert '"Name of the layer to write"' in qgis.process(*words, f"CRS={UTM}").stderr
    results = qgis.run("rsgeo:roads", INPUT=bare, OUTPUT=output, MODEL="fast", CRS=UTM, LAYER="new")
    assert results["OUTPUT"].endswith("|layername=new") and len(
        geopandas.read_file(output, layer="new")
    )


def test_results_load_named_and_styled_with_selected_features_of_a_memory_layer(qgis):
    result = qgis.script("loaded_with_selected_memory_zones", raster=TOWN, zones=WARDS)
    objects, zones, density = (
        result["layers"][name] for name in ("Objects", "Objects by zone", "Density")
    )
    assert (objects["field"], objects["classes"], objects["colours"]) == (
        "class",
        ["tree"],
        ["#5aff5a"],
    )
    assert (zones["renderer"], zones["field"]) == ("graduatedSymbol", "tree")
    assert zones["features"] == 1 and density["renderer"] == "singlebandpseudocolor"
    assert result["progress"][-1] == 100


def test_files_from_the_command_line_carry_their_style(qgis):
    Path("uses.csv").write_text("label,land_use\nsparse_residential,\"Tom's <b> & 'co'\"\n")
    rsgeo("roads", TOWN, "-o", "all.gpkg")
    rsgeo(
        "classify",
        TOWN,
        "-o",
        "all.gpkg",
        "--layer",
        "it's",
        "--land-use",
        "uses.csv",
        "--labels",
        "sparse_residential,cloud",
    )
    rsgeo("classify", TOWN, "-o", "scenes.tif")
    paths = ["all.gpkg|layername=roads", "all.gpkg|layername=it's", "scenes.tif"]
    roads, scenes, labels = qgis.script("dragged_in", paths=paths)
    assert (roads["renderer"], roads["field"]) == ("graduatedSymbol", "score")
    assert scenes["field"] == "land_use" and "Tom's <b> & 'co'" in scenes["classes"]
    assert labels["renderer"] == "paletted" and "forest" in labels["classes"]


def test_an_algorithm_feeds_the_next_in_a_model(qgis):
    model, output = Path("wide.model3").resolve(), Path("wide.gpkg").resolve()
    qgis.run(model, **{qgis.script("save_model", raster=TOWN, path=model): output})
    wide = geopandas.read_file(output)
    assert len(wide) == len(extract_roads(TOWN)) and wide.area.min() > 0


@pytest.mark.parametrize("is_deaf", [False, True])
def test_cancel_stops_the_child_within_a_second(qgis, is_deaf):
    parameters = {
        "INPUT": many_towns("in.tif", 6, 6).resolve(),
        "TTA": True,
        "OUTPUT": Path("o.gpkg").resolve(),
    }
    deaf = Path("deaf").resolve()
    deaf.write_text('#!/bin/sh\n[ "$1" = models ] && exit 1\ntrap "" TERM\nexec sleep 600\n')
    deaf.chmod(0o755)
    program = deaf if is_deaf else None
    result = qgis.script(
        "cancelled", algorithm="rsgeo:roads", parameters=parameters, after=3, program=program
    )
    assert result["seconds"] < 1 and not result["left"] and "o.gpkg" not in listing()


def test_cancel_does_not_wait_for_a_slow_tile_server(qgis):
    parameters = {
        "EXTENT": extent(WEST, NORTH - 480, WEST + 640, NORTH),
        "OUTPUT": "TEMPORARY_OUTPUT",
    }
    with serving(".", delay=60) as address:
        uri = f"type=xyz&url=http://{address}/%7Bz%7D/%7Bx%7D/%7By%7D.png&zmax=17"
        result = qgis.script(
            "cancelled", algorithm="rsgeo:roads", parameters=parameters, after=1, uri=uri
        )
    assert result["seconds"] < 1


def test_a_hostile_environment_does_not_reach_the_child(qgis):
    parameters = {"INPUT": TOWN, "OUTPUT": Path("o.geojson").resolve()}
    assert qgis.script("in_a_hostile_environment", parameters=parameters) == len(
        extract_roads(TOWN)
    )


def test_web_tiles_are_rendered_for_the_extent_up_to_a_limit(qgis):
    zoom, box = 17, (WEST, NORTH - 480, WEST + 640, NORTH)
    side = 2 * HALF_WORLD / 2**zoom
    west, south, east, north = transform_bounds(UTM, "EPSG:3857", *box)
    with rasterio.open(TOWN) as town:
        for x in range(int((west + HALF_WORLD) / side), int((east + HALF_WORLD) / side) + 1):
            for y in range(int((HALF_WORLD - north) / side), int((HALF_WORLD - south) / side) + 1):
                place = from_origin(
                    x * side - HALF_WORLD, HALF_WORLD - y * side, side / 256, side / 256
                )
                with WarpedVRT(
                    town,
                    crs="EPSG:3857",
                    transform=place,
                    width=256,
                    height=256,
                    resampling=2,
                    add_alpha=True,
                ) as tile:
                    Path(f"site/{zoom}/{x}").mkdir(parents=True, exist_ok=True)
                    cv2.imwrite(
                        f"site/{zoom}/{x}/{y}.png", tile.read((3, 2, 1, 4)).transpose(1, 2, 0)
                    )
    output = {"OUTPUT": Path("web.gpkg").resolve()}
    with serving("site") as address:
        uri = f"type=xyz&url=http://{address}/%7Bz%7D/%7Bx%7D/%7By%7D.png&zmin={zoom}&zmax={zoom}"
        path = qgis.script("from_web_layer", uri=uri, parameters=output | {"EXTENT": extent(*box)})
        Path("site/wmts.xml").write_text(
            WMTS.format(
                address=address,
                zoom=zoom,
                tiles=2**zoom,
                scale=side / 256 / 0.00028,
                edge=HALF_WORLD,
            )
        )
        wmts = "crs=EPSG:3857&format=image/png&layers=town&styles=default&tileMatrixSet=web"
        wmts += f"&url=http://{address}/wmts.xml?REQUEST%3DGetCapabilities%26SERVICE%3DWMTS"
        parameters = {"OUTPUT": Path("wmts.gpkg").resolve(), "EXTENT": extent(*box)}
        paths = [path, qgis.script("from_web_layer", uri=wmts, parameters=parameters)]
        assert "Choose the extent" in qgis.script("from_web_layer", uri=uri, parameters=output)
        vast = {"EXTENT": extent(WEST, NORTH, WEST + 30_000, NORTH + 30_000)}
        assert "is 400 km²" in qgis.script("from_web_layer", uri=uri, parameters=output | vast)
    expected = np.asarray(extract_roads(TOWN).geometry)
    for path in paths:
        lines = np.asarray(geopandas.read_file(path, layer=0).geometry)
        assert line_overlap(lines, expected, tolerance=2).f1 > 0.95


def test_a_file_that_only_qgis_reads_is_rendered(qgis):
    closed = Path(shutil.copy(TOWN, "town.ECW")).resolve()  # no test can write a real one
    found = qgis.run("rsgeo:roads", INPUT=closed, MODEL="fast", OUTPUT=Path("a.gpkg").resolve())
    expected = extract_roads(TOWN, model="fast")
    lines = geopandas.read_file(found["OUTPUT"], layer="roads").to_crs(expected.crs)
    assert line_overlap(lines.geometry, expected.geometry, tolerance=2).f1 > 0.95
