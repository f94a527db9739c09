"""`rsgeo count`."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from rsgeo.cli import options
from rsgeo.cli.console import Console, with_console
from rsgeo.cli.outputs import check_outputs, output_crs
from rsgeo.files import staged
from rsgeo.output.vector import companion_path

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

    from rsgeo.output.preview import Preview


@click.command()
@options.raster_and_layer
@options.classes("What to count; may repeat.  [default: all that the raster is fine enough for]")
@click.option("--zones", metavar="FILE", help="Polygons to count in; adds a `zones` layer or file.")
@options.cog("--density", "Also write objects per pixel as a COG (.tif), one band per class.")
@options.model("The model to run.  [default: the compact model of each class]")
@options.prediction
@with_console
def count(
    console: Console,
    raster: str,
    output: Path,
    layer: str | None,
    classes: Sequence[str],
    zones: str | None,
    density: Path | None,
    preview: Path | None,
    out_crs: str | None,
    overwrite: bool,
    model: str | None,
    threshold: float | None,
    aoi: str | None,
    bands: list[int] | None,
    crs: str | None,
    gsd: float | None,
    device: str,
    workers: int | None,
) -> None:
    """Count vehicles, ships, buildings and trees, and write a point for each.

    The classes are small-vehicle, large-vehicle, ship, building and tree.

    \b
    rsgeo count city.tif -o objects.geojson
    rsgeo count city.tif -o cars.gpkg --class small-vehicle --zones car_parks.gpkg
    rsgeo count city.tif -o trees.gpkg --class tree --density trees.tif --preview trees.png
    """
    from rsgeo.output.cog import cog_writer
    from rsgeo.output.preview import Preview
    from rsgeo.output.vector import Layer, write_layers
    from rsgeo.raster.source import open_source
    from rsgeo.tasks.count.census import Census, object_layer, totals, zone_layer
    from rsgeo.tasks.count.find import DensityOutput
    from rsgeo.tasks.zones import Zones

    source = open_source(raster, bands=bands, crs=crs, gsd=gsd)
    names = [layer, f"{layer}_zones"] if layer and layer != "objects" else ["objects", "zones"]
    zones_path = companion_path(output, "zones") if zones else None
    shares_file = zones_path == output
    if zones_path and not shares_file:
        check_outputs(zones_path, names[1:], [], source, [aoi, zones], overwrite)
    check_outputs(
        output, names[: 1 + shares_file], [density, preview], source, [aoi, zones], overwrite
    )
    target_crs = output_crs(out_crs, output, source)
    census = Census(source, classes, model, threshold, aoi, device, workers)
    areas = Zones(zones, census.grid) if zones else None
    metadata, runtime = census.provenance(), census.jobs[0].predictor.runtime.name

    # Side outputs stay drafts until the layer is written, so a failed run replaces nothing.
    with ExitStack() as drafts:
        with ExitStack() as running:
            field = None
            if density:
                draft, grid = drafts.enter_context(staged(density)), census.density_grid()
                raster_crs = target_crs or source.georeference.crs
                writer = cog_writer(draft, grid, census.classes, raster_crs, metadata, "sum")
                field = DensityOutput(grid, running.enter_context(writer))
            with console.progress("km²", runtime) as progress:
                found = census.run(progress, field)
        objects = object_layer(found)
        layers = [Layer(names[0], "Point", objects)]
        if areas:
            layers.append(Layer(names[1], None, zone_layer(found, areas)))
        if preview:
            picture = Preview(source, census.grid, aoi)
            _draw(picture, objects, census.classes, areas.frame if areas else None)
            picture.save(drafts.enter_context(staged(preview)))
        layer_crs = target_crs or objects.crs
        if zones_path and not shares_file:
            write_layers(
                drafts.enter_context(staged(zones_path)), [layers.pop()], metadata, layer_crs
            )
        write_layers(output, layers, metadata, layer_crs)

    counts = totals(found)
    rows = [["Class", "Count", "Density integral"]]
    rows += [
        [name, f"{n['count']:,}", f"{n['density_integral']:,.1f}"] for name, n in counts.items()
    ]
    skipped = ", ".join(f"{name} (needs {size:g} m)" for name, size in census.skipped.items())
    size = max(source.georeference.pixel_size)
    notes = {"skipped": f"pixels of {size:.2g} m are too coarse for {skipped}"} if skipped else {}
    cards = [job.card for job in census.jobs]
    used = {"model": ", ".join(card.name for card in cards), "device": runtime}
    if restricted := [card.name for card in cards if card.non_commercial]:
        used["terms"] = f"non-commercial data taught {' and '.join(restricted)}; see `rsgeo models`"
    written = {"density": density, "preview": preview, "zones": zones_path, "output": output}
    paths = {name: str(path) for name, path in written.items() if path}
    console.result(
        used | {"counts": counts, "skipped": list(census.skipped)} | paths,
        [*console.table(rows), "", *console.facts(notes | used | paths)],
    )


def _draw(
    picture: "Preview", objects: "GeoDataFrame", classes: list[str], zones: "GeoDataFrame | None"
) -> None:
    from rsgeo.output.drawing import PALETTE, WHITE

    if zones is not None:
        picture.draw_outlines(zones, WHITE)
    for position, name in enumerate(classes):
        points, colour = objects[objects["class"] == name], PALETTE[position % len(PALETTE)]
        picture.draw_points(points, colour)
        picture.legend[f"{name}: {len(points):,}"] = colour
