"""`rsgeo roads`."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click

from rsgeo.cli import options
from rsgeo.cli.console import Console, with_console
from rsgeo.cli.outputs import check_outputs, output_crs
from rsgeo.files import staged

_JUNCTIONS_SHOWN_UP_TO_M = 1.5


@click.command()
@options.raster_and_layer
@options.cog("--mask", "Also write the road probability as a COG (.tif).")
@options.model("The model to run.", default="roads-fast")
@options.prediction
@with_console
def roads(
    console: Console,
    raster: str,
    output: Path,
    layer: str | None,
    mask: Path | None,
    preview: Path | None,
    out_crs: str | None,
    overwrite: bool,
    model: str,
    threshold: float | None,
    aoi: str | None,
    bands: list[int] | None,
    crs: str | None,
    gsd: float | None,
    device: str,
    workers: int | None,
) -> None:
    """Extract a routable road network from a raster.

    \b
    rsgeo roads city.tif -o roads.gpkg
    rsgeo roads city.tif -o roads.geojson --mask probability.tif --preview roads.png
    rsgeo roads photo.jpg --gsd 0.5 -o roads.gpkg
    """
    from rsgeo.models.catalogue import load_model
    from rsgeo.output.cog import cog_writer
    from rsgeo.output.drawing import RED, YELLOW
    from rsgeo.output.preview import Preview
    from rsgeo.output.vector import Layer, write_layers
    from rsgeo.raster.source import open_source
    from rsgeo.tasks.job import Job, Predictor, provenance
    from rsgeo.tasks.roads.api import find_roads
    from rsgeo.tasks.roads.layers import node_layer, road_layer

    source = open_source(raster, bands=bands, crs=crs, gsd=gsd)
    names = ["roads", "nodes"] if layer in (None, "roads") else [str(layer), f"{layer}_nodes"]
    check_outputs(output, names, [mask, preview], source, [aoi], overwrite)
    target_crs = output_crs(out_crs, output, source)
    job = Job(source, Predictor.start(load_model(model, "roads"), device, workers), aoi)
    threshold = job.predictor.threshold("road", threshold)
    metadata = provenance([job], threshold=threshold)

    # Side outputs stay drafts until the layer is written, so a failed run replaces nothing.
    with ExitStack() as drafts:
        with ExitStack() as running:
            store = None
            if mask:
                draft = drafts.enter_context(staged(mask))
                mask_crs = target_crs or source.georeference.crs
                writer = cog_writer(draft, job.grid, ["road"], mask_crs, metadata, "bilinear")
                store = partial(running.enter_context(writer), "road")
            with console.progress("km²", job.predictor.runtime.name) as progress:
                lines = road_layer(find_roads(job, threshold, progress, store), job)
        nodes = node_layer(lines)
        junctions = nodes[nodes["degree"] > 2]
        if preview:
            picture = Preview(source, job.grid, aoi)
            picture.draw_lines(lines, YELLOW)
            if picture.gsd < _JUNCTIONS_SHOWN_UP_TO_M:
                picture.draw_points(junctions, RED)
            picture.save(drafts.enter_context(staged(preview)))
        layers = [Layer(names[0], "LineString", lines), Layer(names[1], "Point", nodes)]
        write_layers(output, layers, metadata, target_crs)

    km = float(lines["length_m"].sum()) / 1000
    written = {"mask": mask, "preview": preview, "output": output}
    paths = {name: str(path) for name, path in written.items() if path}
    used = {"model": job.card.name, "device": job.predictor.runtime.name}
    found = f"{km:,.2f} km in {len(lines):,} lines, with {len(junctions):,} junctions"
    console.result(
        used
        | {"length_km": round(km, 3), "lines": len(lines), "junctions": len(junctions)}
        | paths,
        console.facts(used | {"roads": found} | paths),
    )
