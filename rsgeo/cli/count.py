"""`rsgeo count`."""

from collections.abc import Sequence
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

if TYPE_CHECKING:
    from rsgeo.cli.outputs import Outputs
    from rsgeo.output.preview import Preview
    from rsgeo.raster.mosaic import Imagery
    from rsgeo.tasks.count.census import Census


@click.command()
@inputs_and_outputs("The layer to write: .gpkg, .geojson, .fgb, .shp or .parquet.")
@options.classes("What to count; may repeat.  [default: all that the raster is fine enough for]")
@zones_option("the counts")
@options.cog("--density", "Also write objects per pixel as a COG (.tif), one band per class.")
@options.model("The model to run.  [default: fast]")
@options.threshold
@reading_and_running
@with_console
def count(
    console: Console,
    classes: Sequence[str],
    density: Path | None,
    model: str | None,
    threshold: float | None,
    **given: Any,
) -> None:
    """Count vehicles, ships, buildings and trees, and write a point for each.

    The classes are small-vehicle, large-vehicle, ship, building and tree. Several files, a folder,
    a glob or a list file are one mosaic.

    \b
    rsgeo count city.tif -o objects.geojson
    rsgeo count city.tif -o cars.gpkg --class small-vehicle --zones car_parks.gpkg
    rsgeo count city.tif -o trees.gpkg --class tree --density trees.tif --preview trees.png
    """
    order = Order.of(given)

    from rsgeo.cli.carry_out import carry_out
    from rsgeo.tasks.count.census import Census
    from rsgeo.tasks.count.choose import choose_models

    offered = choose_models(model, classes)

    def run(source: "Imagery", outputs: "Outputs") -> Report:
        census = Census(
            source, offered, bool(classes), order.compute, threshold, order.aoi, order.zones
        )
        return _deliver(census, outputs)

    models, companions = [choice.model for choice in offered], ["zones"] * bool(order.zones)
    carry_out(console, order, Task("objects", companions, {"density": density}, models, run))


def _deliver(census: "Census", outputs: "Outputs") -> Report:
    from rsgeo.output import styles
    from rsgeo.output.colours import object_colours
    from rsgeo.tasks.count.census import object_layer, totals, zone_layer
    from rsgeo.tasks.count.find import DensityOutput

    outputs.record(census.provenance)
    grid = census.density_grid()
    store = outputs.raster("density", grid, census.classes, "sum")
    with outputs.watching(census.jobs[0]) as watch:
        found = census.run(watch, DensityOutput(grid, store) if store else None)
    objects, counts, colours = object_layer(found), totals(found), object_colours(census.classes)
    outputs.add("objects", "Point", objects, styles.objects(colours))
    outputs.add("zones", None, census.zones and zone_layer(found, census.zones), styles.zones())
    tallies = {name: f"{name}: {numbers['count']:,}" for name, numbers in counts.items()}

    def draw(picture: "Preview") -> None:
        for name, colour in colours.items():
            picture.draw_points(objects[objects["class"] == name], colour)
            picture.legend[tallies[name]] = colour

    outputs.draw(census.grid, draw)

    rows = [["Class", "Count", "Density integral"]]
    rows += [
        [name, f"{n['count']:,}", f"{n['density_integral']:,.1f}"] for name, n in counts.items()
    ]
    skipped = ", ".join(f"{name} (needs {size:g} m)" for name, size in census.skipped.items())
    size = census.jobs[0].source.coarsest_pixel
    notes = {"skipped": f"pixels of {size:.2g} m are too coarse for {skipped}"} if skipped else {}
    record = {"counts": counts, "skipped": list(census.skipped)}
    return Report(record, ", ".join(tallies.values()), [*Console.table(rows), ""], notes)
