"""`rsgeo roads`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rsgeo.cli import options
from rsgeo.cli.console import Console, with_console
from rsgeo.cli.order import (
    Order,
    Report,
    Task,
    inputs_and_outputs,
    reading_and_running,
    zones_option,
)
from rsgeo.tasks.roads import DEFAULT_MAX_GAP_M, DEFAULT_MODEL, DEFAULT_TOLERANCE_M, LONGEST_GAP_M

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

    from rsgeo.cli.outputs import Outputs
    from rsgeo.output.preview import Preview
    from rsgeo.raster.mosaic import Imagery
    from rsgeo.tasks.roads.survey import RoadLayers, RoadSurvey

_JUNCTIONS_SHOWN_UP_TO_M = 1.5


@click.command()
@inputs_and_outputs("The layer to write: .gpkg, .geojson, .fgb, .shp or .parquet.")
@options.cog("--mask", "Also write the road probability as a COG (.tif).")
@click.option(
    "--against",
    metavar="FILE",
    help="The roads you have: mark each line new or known, and add a `missing` layer or file.",
)
@click.option(
    "--tolerance",
    type=options.POSITIVE,
    metavar="METRES",
    default=DEFAULT_TOLERANCE_M,
    show_default=True,
    help="How far a line of --against may lie from its road in the imagery.",
)
@zones_option("the km of road")
@options.model("The model to run.", default=DEFAULT_MODEL)
@options.threshold
@click.option(
    "--max-gap",
    type=click.FloatRange(0, LONGEST_GAP_M),
    metavar="METRES",
    default=DEFAULT_MAX_GAP_M,
    show_default=True,
    help="The longest gap to close where the model sees no road; 0 closes none.",
)
@reading_and_running
@with_console
def roads(
    console: Console,
    mask: Path | None,
    against: str | None,
    tolerance: float,
    model: str,
    threshold: float | None,
    max_gap: float,
    **given: Any,
) -> None:
    """Extract a routable road network from a raster.

    Several files, a folder, a glob or a list file are one mosaic.

    \b
    rsgeo roads city.tif -o roads.gpkg
    rsgeo roads city.tif -o roads.geojson --mask probability.tif --preview roads.png
    rsgeo roads tiles/ -o update.gpkg --against my_roads.gpkg
    rsgeo roads photo.jpg --gsd 0.5 -o roads.gpkg
    """
    order = Order.of(given)
    if not against:
        options.ignored("without --against", "tolerance")

    from rsgeo.cli.carry_out import carry_out
    from rsgeo.models.catalogue import load_model
    from rsgeo.tasks.roads.survey import RoadSurvey

    loaded = load_model(model, "roads")

    def run(source: "Imagery", outputs: "Outputs") -> Report:
        predictor = order.compute.start(loaded)
        survey = RoadSurvey(
            source, predictor, threshold, order.aoi, order.zones, against, tolerance, max_gap
        )
        return _deliver(survey, outputs)

    companions = ["nodes", *["zones"] * bool(order.zones), *["missing"] * bool(against)]
    task = Task("roads", companions, {"mask": mask}, [loaded], run, [(against, "LineString")])
    carry_out(console, order, task)


def _deliver(survey: "RoadSurvey", outputs: "Outputs") -> Report:
    from rsgeo.output import styles
    from rsgeo.tasks.roads.layers import node_layer

    outputs.record(survey.provenance)
    store = outputs.raster("mask", survey.mask_grid, ["road"], "bilinear")
    with outputs.watching(survey.job) as watch:
        layers = survey.run(watch, store and partial(store, "road"))
    lines, nodes = layers.roads, node_layer(layers.roads)
    junctions = nodes[nodes["degree"] > 2]
    style = styles.roads_by_score() if layers.missing is None else styles.roads_by_status()
    outputs.add("roads", "LineString", lines, style)
    outputs.add("nodes", "Point", nodes, styles.nodes())
    outputs.add("zones", None, layers.zones, styles.zones())
    outputs.add("missing", "MultiLineString", layers.missing, styles.missing_roads())
    outputs.draw(survey.job.grid, partial(_draw, layers, junctions))

    km = float(lines["length_m"].sum()) / 1000
    record = {"length_km": round(km, 3), "lines": len(lines), "junctions": len(junctions)}
    record["inferred_km"] = round(float(lines["inferred_m"].sum()) / 1000, 3)
    facts = {"roads": f"{km:,.2f} km in {len(lines):,} lines, with {len(junctions):,} junctions"}
    if layers.missing is not None:
        new = float(lines["length_m"][lines["status"] == "new"].sum()) / 1000
        unseen = float(layers.missing.iloc[:, -1].sum()) / 1000
        parts = {"new": new, "known": km - new, "missing": unseen}
        record |= {f"{name}_km": round(length, 3) for name, length in parts.items()}
        facts["against"] = ", ".join(f"{length:,.2f} km {name}" for name, length in parts.items())
    return Report(record, "; ".join(facts.values()), facts=facts)


def _draw(layers: "RoadLayers", junctions: "GeoDataFrame", picture: "Preview") -> None:
    from rsgeo.output.drawing import RED, YELLOW
    from rsgeo.output.styles import MISSING_COLOUR, STATUS_COLOURS

    if layers.missing is None:
        picture.draw_lines(layers.roads, YELLOW)
        if picture.gsd < _JUNCTIONS_SHOWN_UP_TO_M:
            picture.draw_points(junctions, RED)
        return
    picture.draw_lines(layers.missing, MISSING_COLOUR)
    for status, colour in STATUS_COLOURS.items():
        picture.draw_lines(layers.roads[layers.roads["status"] == status], colour)
    picture.legend = STATUS_COLOURS | {"missing": MISSING_COLOUR}
