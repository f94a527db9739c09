"""`rsgeo classify`."""

from collections import Counter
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
from rsgeo.files import check_distinct, check_writable, staged
from rsgeo.tasks.classify import DEFAULT_MODEL

if TYPE_CHECKING:
    from rsgeo.cli.outputs import Outputs
    from rsgeo.output.preview import Preview
    from rsgeo.raster.mosaic import Imagery
    from rsgeo.tasks.classify.survey import SceneSurvey

_ONLY_FOR_GRIDS = (
    "cell",
    "explain",
    "zones",
    "preview",
    "aoi",
    "layer",
    "out_crs",
    "styles",
    "scheduler",
)


@click.command()
@inputs_and_outputs(
    "What to write: .gpkg, .geojson, .fgb, .shp or .parquet; a .tif of labels; or a .csv of chips.",
    ".tif",
    ".tiff",
    ".csv",
)
@click.option(
    "--cell",
    type=options.POSITIVE,
    metavar="METRES",
    help="The side of a cell.  [default: what suits the model and the raster]",
)
@click.option("--labels", metavar="A,B,C", default="", help="Choose only among these labels.")
@options.land_use
@zones_option("each land use's share")
@options.cog("--explain", "Also write where each cell shows its label (Grad-CAM) as a COG (.tif).")
@options.model("The model to run.", default=DEFAULT_MODEL)
@reading_and_running
@with_console
def classify(
    console: Console,
    cell: float | None,
    labels: str,
    land_use: Path | None,
    explain: Path | None,
    model: str,
    **given: Any,
) -> None:
    """Label each cell of a grid with its kind of scene and its land use.

    `rsgeo models scenes-fast` lists the labels. Several files, a folder, a glob or a list file are
    one mosaic; with a .csv output each is labelled whole, and needs no georeferencing.

    \b
    rsgeo classify city.tif -o scenes.gpkg --preview scenes.png
    rsgeo classify city.tif -o scenes.tif --cell 200 --explain why.tif
    rsgeo classify chips/ -o labels.csv
    """
    order = Order.of(given)
    if order.output and order.output.suffix.lower() == ".csv":
        _label_chips(console, order, order.output, model, labels, land_use)
        return

    from rsgeo.cli.carry_out import carry_out
    from rsgeo.models.catalogue import load_model
    from rsgeo.tasks.classify.legend import read_legend
    from rsgeo.tasks.classify.survey import SceneSurvey

    loaded = load_model(model, "classify")
    legend = read_legend(loaded.card, labels, land_use)

    def run(source: "Imagery", outputs: "Outputs") -> Report:
        predictor = order.compute.start(loaded)
        return _deliver(
            SceneSurvey(source, predictor, legend, cell, order.aoi, order.zones), outputs
        )

    companions = ["zones"] * bool(order.zones)
    task = Task("scenes", companions, {"explain": explain}, [loaded], run, [(land_use, "")])
    carry_out(console, order, task)


def _deliver(survey: "SceneSurvey", outputs: "Outputs") -> Report:
    from rsgeo.output import styles
    from rsgeo.output.cog import write_categories
    from rsgeo.output.colours import group_colours, label_colours
    from rsgeo.output.vector import driver_of

    job, legend = survey.job, survey.legend
    outputs.record(survey.provenance)
    store = outputs.raster("explain", survey.explanation_grid, ["Grad-CAM"], "bilinear")
    with outputs.watching(job) as watch:
        scenes = survey.run(watch, store and partial(store, "Grad-CAM"))
    cells, areas = scenes.layer(), scenes.areas()
    colours = {g: c for g, c in group_colours(legend.groups).items() if g in areas["land_use_km2"]}
    if driver_of(outputs.main):
        outputs.add("scenes", "Polygon", cells, styles.scenes(colours))
    else:
        write_categories(
            outputs.draft(outputs.main),
            job.grid.coarsened(job.card.window),
            scenes.places,
            scenes.ranks["best"][:, 0],
            label_colours(legend.labels, legend.groups, legend.group_of.tolist()),
            outputs.crs or job.source.georeference.crs,
            outputs.metadata,
        )
    outputs.add("zones", None, survey.zones and scenes.zone_layer(survey.zones), styles.zones())

    def draw(picture: "Preview") -> None:
        picture.draw_cells(cells, colours)
        picture.legend = colours

    outputs.draw(job.grid, draw)

    table = []
    for title, km2 in zip(("Label", "Land use"), areas.values(), strict=True):
        rows = [
            [name, f"{area:,.3f}", f"{area / sum(km2.values()):.1%}"] for name, area in km2.items()
        ]
        table += [*Console.table([[title, "km²", "Share"], *rows]), ""]
    summary = f"{len(cells):,} of {survey.cell:g} m"
    record = {"cell_m": survey.cell, "cells": len(cells), **areas}
    return Report(record, f"cells: {summary}", table, {"cells": summary})


def _label_chips(
    console: Console, order: Order, output: Path, model: str, labels: str, land_use: Path | None
) -> None:
    given = click.get_current_context().params
    if unusable := [name for name in _ONLY_FOR_GRIDS if given[name]]:
        option = f"--{unusable[0].replace('_', '-')}"
        raise click.UsageError(f"{option} is for a grid. A .csv has one row for each whole chip.")
    check_distinct([Path(path) for path in (*order.inputs, land_use) if path], [output])
    check_writable(output, overwrite=order.overwrite)

    from rsgeo.output.record import write_sidecar
    from rsgeo.tables import write_table
    from rsgeo.tasks.classify.api import classify_chips

    with console.progress("chips") as progress:
        table = classify_chips(
            order.inputs,
            labels=labels,
            land_use=land_use,
            model=model,
            bands=order.bands,
            nodata=order.nodata,
            stretch=order.stretch,
            tta=order.tta,
            device=order.device,
            workers=order.workers,
            progress=progress,
        )
    with staged(output) as draft:
        write_table(draft, [list(table), *table.astype(object).fillna("").itertuples(index=False)])
        write_sidecar(draft, table.attrs)
    counts = dict(Counter(table["label"].dropna()).most_common())
    facts = {name: table.attrs[f"rsgeo_{name}"] for name in ("model", "device")} | {
        "output": str(output)
    }
    rows = [["Label", "Chips"], *([name, f"{count:,}"] for name, count in counts.items())]
    console.result(
        facts | {"chips": len(table), "counts": counts},
        [*console.table(rows), "", *console.facts(facts)],
    )
